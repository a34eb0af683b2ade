"""Running totals that keep a few numbers for each trial, and never the trial."""

import math
from array import array
from collections.abc import Iterable, Sequence

from tooltrial.eval_functions.statistics.intervals import percentile, rate_interval
from tooltrial.records.trial import ToolCall
from tooltrial.records.usage import Spend
from tooltrial.report.summary.measures import call_failed
from tooltrial.report.summary.model import Rate, Seconds, ToolUse, Total


def floats() -> "array[float]":
    return array("d")


def ratio(part: float | None, whole: float) -> float | None:
    return None if part is None or not whole else part / whole


def mean(values: Sequence[float]) -> float | None:
    return ratio(math.fsum(values), len(values))


def seconds(values: Sequence[float]) -> Seconds | None:
    if not values:
        return None
    ordered = sorted(values)
    return Seconds(mean=math.fsum(values) / len(values), p50=percentile(ordered, 0.5), p95=percentile(ordered, 0.95))


class Units:
    """Totals and their sizes by unit: a cluster, or a task that names none. In order of first appearance."""

    def __init__(self) -> None:
        self.totals, self.sizes = floats(), floats()
        self._places: dict[str, int] = {}

    def add(self, cluster: str | None, total: float, size: int = 1) -> None:
        place = len(self.totals) if cluster is None else self._places.setdefault(cluster, len(self.totals))
        if place == len(self.totals):
            self.totals.append(total)
            self.sizes.append(size)
        else:
            self.totals[place] += total
            self.sizes[place] += size

    def means(self) -> list[float]:
        return [total / size for total, size in zip(self.totals, self.sizes, strict=True)]


class RateTally:
    def __init__(self) -> None:
        self.total = 0.0
        self.trials = 0
        self.unscored = 0
        self._units = Units()

    def add_task(self, cluster: str | None, values: Sequence[float], unscored: int = 0) -> None:
        self.unscored += unscored
        if values:
            self.total += sum(values)
            self.trials += len(values)
            self._units.add(cluster, sum(values), len(values))

    def rate(self, *, anytime: bool) -> Rate:
        if not self.trials:
            return Rate(mean=None, ci=None, trials=0, unscored=self.unscored)
        rate = self.total / self.trials
        if anytime:
            from tooltrial.eval_functions.statistics.sequential import anytime_rate_interval

            low, high = anytime_rate_interval(self._units.means())  # in which a large cluster counts only once
            ci = (min(low, rate), max(high, rate))
        else:
            ci = rate_interval(self._units.totals, self._units.sizes)
        return Rate(mean=rate, ci=ci, trials=self.trials, unscored=self.unscored)


class SpendTally:
    def __init__(self) -> None:
        self.requests = 0
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.tokens_complete = self.cost_complete = True
        self._costs = floats()

    def add(self, spends: Iterable[Spend]) -> None:
        for spend in spends:
            self.requests += 1
            if spend.usage is None:
                self.tokens_complete = False
            else:
                self.input_tokens = (self.input_tokens or 0) + spend.usage.input_tokens
                self.output_tokens = (self.output_tokens or 0) + spend.usage.output_tokens
            if spend.cost_usd is None:
                self.cost_complete = False
            else:
                self._costs.append(spend.cost_usd)

    def add_unknown(self) -> None:
        """For a trial that told nothing of its requests."""
        self.tokens_complete = self.cost_complete = False

    def total(self) -> Total:
        return Total(
            requests=self.requests,
            tokens=None if self.input_tokens is None else self.input_tokens + (self.output_tokens or 0),
            tokens_complete=self.tokens_complete,
            cost_usd=math.fsum(self._costs) if self._costs else None,
            cost_complete=self.cost_complete,
        )


class CallTally:
    def __init__(self) -> None:
        self.calls = self.failures = self._trials = 0
        self._seconds = floats()

    def add_trial(self, calls: Sequence[ToolCall], *, timed: bool) -> None:
        self._trials += 1
        self.calls += len(calls)
        self.failures += sum(map(call_failed, calls))
        if timed:
            self._seconds.extend(call.seconds for call in calls if call.seconds is not None)

    def use(self, server: str, tool: str | None, trials: int) -> ToolUse:
        return ToolUse(
            server=server,
            tool=tool,
            calls=self.calls,
            adoption=ratio(self._trials, trials),
            failures=self.failures,
            failure_rate=ratio(self.failures, self.calls),
            latency=seconds(self._seconds),
        )

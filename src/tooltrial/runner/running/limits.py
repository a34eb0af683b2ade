"""Reasons to stop a run before its last trial. Trials in flight still finish."""

from collections import Counter
from collections.abc import Iterable

from tooltrial.records.experiment import Experiment
from tooltrial.records.score import ScoreSheet
from tooltrial.records.trial import LOST_ENDS, Trial
from tooltrial.records.usage import Spend

MAX_LOST_IN_A_ROW = 25


class Limits:
    def __init__(self, experiment: Experiment) -> None:
        self.reason: str | None = None
        self._experiment = experiment
        self._cost = 0.0
        self._tokens = 0
        self._lost_in_a_row: Counter[str] = Counter()

    def add_trial(self, trial: Trial) -> None:
        self.add_spends(trial.spends)
        has_budget = self._experiment.max_cost or self._experiment.max_tokens
        if has_budget and trial.end == "answered" and trial.usage is None:
            self.stop(f"The arm '{trial.arm}' reports no token usage, so --max-cost and --max-tokens cannot be kept.")
        if any(call.status == "in_flight" for call in trial.calls):
            return  # one crash takes many trials with it; a server that stays down turns the next ones away
        self._lost_in_a_row[trial.arm] = self._lost_in_a_row[trial.arm] + 1 if trial.end in LOST_ENDS else 0
        if self._lost_in_a_row[trial.arm] >= MAX_LOST_IN_A_ROW:
            self.stop(f"The arm '{trial.arm}' lost {MAX_LOST_IN_A_ROW} trials in a row. The last: {trial.error}")

    def add_sheet(self, sheet: ScoreSheet) -> None:
        self.add_spends(spend for score in sheet.scores.values() for spend in score.spends)

    def add_spends(self, spends: Iterable[Spend]) -> None:
        for spend in spends:
            self._cost += spend.cost_usd or 0.0
            self._tokens += spend.usage.total_tokens if spend.usage else 0
        max_cost, max_tokens = self._experiment.max_cost, self._experiment.max_tokens
        if max_cost is not None and self._cost >= max_cost:
            self.stop(f"The run reached --max-cost {max_cost:g}.")
        if max_tokens is not None and self._tokens >= max_tokens:
            self.stop(f"The run reached --max-tokens {max_tokens}.")

    def stop(self, reason: str | None) -> None:
        self.reason = self.reason or reason

"""When `--until-decided` may stop."""

import math
from collections.abc import Iterable
from typing import get_args

from tooltrial.eval_functions.statistics.verdicts import Case, decide
from tooltrial.records.run_folder import Result
from tooltrial.records.run_info import RunInfo
from tooltrial.report.summary.comparisons import Row, row_of
from tooltrial.report.summary.measures import ACCURACY, by_arm, is_refused, task_means
from tooltrial.report.summary.pairs import pairs_of
from tooltrial.report.summary.requests import RequestTally


class Stopping:
    """Feed it whole tasks in the order of tasks.jsonl, never as they finish: quick tasks are no random sample.

    A cluster's tasks must come together. The summary retraces the same steps, and so reaches the same verdicts.
    """

    def __init__(self, info: RunInfo) -> None:
        self._pairs = [_Pair(RequestTally(pair, info), info.experiment.margin / 100) for pair in pairs_of(info)]
        self._stopped = info.stopped is not None
        self._cluster: str | None = None
        self.decided = False

    def add(self, results: Iterable[Result]) -> None:
        """Every trial of one task: all arms, all repeats."""
        arms = by_arm(results)
        means = {arm: task_means(of_arm, stopped=self._stopped) for arm, of_arm in arms.items()}
        before, self._cluster = self._cluster, next(iter(arms.values()))[0].task.cluster
        for pair in self._pairs:
            if before != self._cluster:
                pair.end_unit()
            pair.requests.add_task(arms)
            ours, theirs = means.get(pair.requests.pair.arm), means.get(pair.requests.pair.baseline)
            if ours and theirs and ACCURACY in ours.values and ACCURACY in theirs.values:
                pair.rows.append(row_of(ACCURACY, ours, theirs))
            if self._cluster is None:
                pair.end_unit()
        # While an arm is refused on task after task, the run must go on until that is seen for the accident it is.
        refused = any(all(map(is_refused, of_arm)) for of_arm in arms.values())
        self.decided = self.decided or (not refused and self._all_decided())

    def _all_decided(self) -> bool:
        """Twins whose requests have not differed do not hold a run open, unless nothing else is compared."""
        decisions = decide([{case: test.reading for case, test in pair.tests.items()} for pair in self._pairs])
        awaited = [found for pair, found in zip(self._pairs, decisions, strict=True) if not pair.requests.are_twins]
        return bool(decisions) and all(found.verdict != "undecided" for found in awaited or decisions)


class _Pair:
    def __init__(self, requests: RequestTally, margin: float) -> None:
        from tooltrial.eval_functions.statistics.sequential import AnytimeTest

        self.requests = requests
        self.tests: dict[Case, AnytimeTest] = {case: AnytimeTest(margin) for case in get_args(Case)}
        self.rows: list[Row] = []
        """Those of the cluster that is still coming in."""

    def end_unit(self) -> None:
        for case, test in self.tests.items():
            if known := [value for row in self.rows if not math.isnan(value := getattr(row, case))]:
                test.add(sum(known) / len(known))
        self.rows.clear()

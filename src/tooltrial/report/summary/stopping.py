"""When `--until-decided` may stop."""

from collections.abc import Iterable, Sequence

from tooltrial.eval_functions.statistics.significance import holm
from tooltrial.eval_functions.statistics.verdicts import verdict
from tooltrial.records.run_folder import Result
from tooltrial.records.run_info import RunInfo
from tooltrial.report.summary.measures import by_arm, task_means
from tooltrial.report.summary.model import Pair
from tooltrial.report.summary.pairs import pairs_of


def awaited(pairs: Sequence[Pair]) -> list[Pair]:
    """Arms with identical requests do not hold a run open, unless nothing else is compared."""
    return [pair for pair in pairs if not pair.identical_requests] or list(pairs)


class Stopping:
    """Feed it whole tasks in the order of tasks.jsonl, never as they finish: quick tasks are no random sample.

    The summary retraces the same steps from the run folder, and so reaches the same verdicts.
    """

    def __init__(self, info: RunInfo) -> None:
        from tooltrial.eval_functions.statistics.sequential import AnytimeTest

        pairs = pairs_of(info)
        self._tests = {(pair.arm, pair.baseline): AnytimeTest(info.experiment.margin / 100) for pair in pairs}
        self._awaited = [(pair.arm, pair.baseline) for pair in awaited(pairs)]
        self.decided = False

    def add(self, results: Iterable[Result]) -> None:
        """Every trial of one task: all arms, all repeats."""
        accuracy = {arm: task_means(of_arm).accuracy for arm, of_arm in by_arm(results).items()}
        for (arm, baseline), test in self._tests.items():
            ours, theirs = accuracy.get(arm), accuracy.get(baseline)
            if ours is not None and theirs is not None:
                test.add(ours - theirs)
        self.decided = self.decided or self._all_decided()

    def _all_decided(self) -> bool:
        adjusted = holm([test.p_value for test in self._tests.values()])
        verdicts = {
            pair: verdict(test.difference, p_adjusted, inside_margin=test.inside_margin)
            for (pair, test), p_adjusted in zip(self._tests.items(), adjusted, strict=True)
        }
        return bool(self._awaited) and all(verdicts[pair] != "undecided" for pair in self._awaited)

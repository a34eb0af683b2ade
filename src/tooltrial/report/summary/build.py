"""A run folder into its summary, in time that is linear in the trials."""

import math
from collections.abc import Iterator, Mapping, Sequence

from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.trial import Trial
from tooltrial.report import numbers
from tooltrial.report.summary.arm_tally import ArmTally
from tooltrial.report.summary.comparisons import PairTally, compare
from tooltrial.report.summary.measures import ACCURACY, TaskMeans, by_task, task_means
from tooltrial.report.summary.model import ArmSummary, Comparison, Pair, Rank, RunSpend, Summary
from tooltrial.report.summary.pairs import arms_to_rank, pairs_of
from tooltrial.report.summary.stopping import awaited
from tooltrial.report.summary.tallies import SpendTally

__all__ = ["Summary", "summarise"]

_HARNESS_SHARE = 0.2
_HARNESS_SECONDS = 0.01
_TOOLS_BY_TASK = "tools on offer for some tasks"


def summarise(folder: RunFolder) -> Summary:
    info, experiment = folder.info, folder.info.experiment
    tallies = {arm.arm.name: ArmTally(arm, experiment.repeats) for arm in info.arms}
    pairs = pairs_of(info)
    pair_tallies = [PairTally(pair.arm, pair.baseline) for pair in pairs]
    rankings = [_Ranking(names) for names in arms_to_rank(info)]
    counted: set[str] = set()
    for results in by_task(folder.results()):
        means = {arm: task_means(of_arm) for arm, of_arm in results.items()}
        for arm, of_arm in results.items():
            tallies[arm].add_task(of_arm)
            counted.update(result.trial.id for result in of_arm)
        for pair, tally in zip(pairs, pair_tallies, strict=True):
            if pair.arm in results and pair.baseline in results:
                tally.add_task(means[pair.arm], means[pair.baseline])
                _check_tools_on_offer(pair, results[pair.arm][0], results[pair.baseline][0])
        for ranking in rankings:
            ranking.add_task(means)

    anytime, margin = experiment.until_decided, experiment.margin / 100
    planned_tasks = 0 if info.planned_trials is None else len(folder.tasks)
    arms = {name: tally.summary(planned_tasks, anytime=anytime) for name, tally in tallies.items()}
    comparisons = compare(pair_tallies, margin=margin, anytime=anytime)
    unfinished = any(arm.unfinished_tasks for arm in arms.values())
    return Summary(
        env=info.env,
        tasks=len(folder.tasks),
        repeats=experiment.repeats,
        trials=sum(arm.trials for arm in arms.values()),
        planned_trials=info.planned_trials,
        stopped=info.stopped,
        control=info.control,
        margin=margin,
        anytime_valid=anytime,
        decided_early=anytime and unfinished and _all_decided(pairs, comparisons),
        arms=arms,
        pairs=pairs,
        comparisons=comparisons,
        rankings=[ranks for ranking in rankings if (ranks := ranking.ranks())],
        spend=_run_spend(folder, counted),
        warnings=[*info.warnings, *_harness_warning(arms)],
    )


class _Ranking:
    """On the tasks that all its arms have whole, so that an outage costs no place."""

    def __init__(self, arms: Sequence[str]) -> None:
        self._totals = dict.fromkeys(arms, 0.0)
        self._tasks = 0

    def add_task(self, means: Mapping[str, TaskMeans]) -> None:
        known = {arm: value for arm in self._totals if arm in means and (value := means[arm].accuracy) is not None}
        if len(known) == len(self._totals):
            self._tasks += 1
            for arm, value in known.items():
                self._totals[arm] += value

    def ranks(self) -> list[Rank]:
        if not self._tasks:
            return []
        ranks = []
        for arm, total in self._totals.items():
            ahead = sum(other > total and not math.isclose(other, total) for other in self._totals.values())
            ranks.append(Rank(arm=arm, rank=ahead + 1, accuracy=total / self._tasks, tasks=self._tasks))
        return sorted(ranks, key=lambda rank: rank.rank)


def _check_tools_on_offer(pair: Pair, arm: Result, baseline: Result) -> None:
    """Where tools vary by task, only the trials can show that two arms were offered the same."""
    ours, theirs = arm.trial.tools, baseline.trial.tools
    if pair.identical_requests and ours is not None and theirs is not None and ours != theirs:
        pair.identical_requests = False
        pair.differences.append(_TOOLS_BY_TASK)


def _all_decided(pairs: Sequence[Pair], comparisons: Sequence[Comparison]) -> bool:
    decided = {(c.arm, c.baseline) for c in comparisons if c.metric == ACCURACY and c.verdict != "undecided"}
    return bool(pairs) and all((pair.arm, pair.baseline) in decided for pair in awaited(pairs))


def _run_spend(folder: RunFolder, counted: set[str]) -> RunSpend:
    total, judge, superseded, recorded = SpendTally(), SpendTally(), SpendTally(), SpendTally()
    live_tools = folder.info.experiment.live == "tools"
    for trial in _paid_attempts(folder):
        spent = trial.spends
        if trial.replayed:
            recorded.add(trial.turns if live_tools else trial.spends)
            spent = trial.inner_spends if live_tools else []
        elif not trial.turns:
            total.add_unknown()
        total.add(spent)
        if trial.id not in counted:
            superseded.add(spent)
    for sheet in folder.score_sheets():
        for score in sheet.scores.values():
            judge.add(score.spends)
            total.add(score.spends)
    return RunSpend(total=total.total(), judge=judge.total(), superseded=superseded.total(), recorded=recorded.total())


def _paid_attempts(folder: RunFolder) -> Iterator[Trial]:
    """A watched trial is written again when a late span changes it. That is the same spend, and no new attempt."""
    watched = {info.arm.name for info in folder.info.arms if info.arm.agent == "traced"}
    yield from (trial for trial in folder.attempts() if trial.arm not in watched)
    if watched:
        yield from (result.trial for result in folder.results() if result.trial.arm in watched)


def _harness_warning(arms: Mapping[str, ArmSummary]) -> Iterator[str]:
    shares = {
        name: arm.time["harness"].p50 / arm.latency_p50
        for name, arm in arms.items()
        if "harness" in arm.time and arm.latency_p50 and arm.time["harness"].p50 >= _HARNESS_SECONDS
    }
    if shares and max(shares.values()) > _HARNESS_SHARE:
        worst = max(shares, key=shares.__getitem__)
        yield (
            f"The harness is the bottleneck: its own time is {numbers.percent(shares[worst])} of the median latency "
            f"in {worst}. Lower --concurrency before you read the latencies."
        )

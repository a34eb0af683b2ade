"""How often the 95% intervals cover the truth, and how often equal arms are called better or worse.

    python benchmarks/coverage.py [rates] [methods] [latency] [losses] [--simulations N] [--seed N]

Each task has its own chance of success, drawn from a beta distribution, so that its repeats are correlated.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from unittest.mock import patch

import numpy as np
from scipy import stats

from tooltrial.eval_functions.statistics import intervals
from tooltrial.eval_functions.statistics.verdicts import decide, weigh
from tooltrial.report.summary.comparisons import PairTally, compare
from tooltrial.report.summary.measures import ACCURACY, LATENCY, TaskMeans

ACCURACIES = (0.5, 0.8, 0.9, 0.95)
SIZES = (22, 100, 500)
KINDS = ("right or wrong", "graded", "clusters")
CONCENTRATION = 2
"""Two trials of one task correlate by 1 / (1 + CONCENTRATION)."""
CRITERIA = 4
"""A graded score is the share of these that a trial meets."""
LARGEST_CLUSTER = 5
DROP, MARGIN, TIMEOUT = 0.1, 0.05, 300.0


@dataclass(frozen=True)
class Figures:
    rate_coverage: float
    difference_coverage: float
    """Between equal arms."""
    drop_coverage: float
    """Where one arm is ten points lower, a little on every task."""
    break_coverage: float
    """Where it is ten points lower because some tasks always fail."""
    false_verdicts: float
    equal_called_equivalent: float
    drops_caught: float
    equal_pass_max_drop: float
    """Equal arms whose interval rules out a ten-point drop."""
    drops_pass_max_drop: float


def draw(random, kind, tasks, repeats, accuracy):
    """Each unit's tasks, and its mean score in a baseline, an equal arm, a lower one and a broken one."""
    sizes = np.ones(tasks, dtype=int)
    if kind == "clusters":
        sizes = np.bincount(np.repeat(np.arange(tasks), random.integers(1, LARGEST_CLUSTER + 1, tasks))[:tasks])
    chances = random.beta(CONCENTRATION * accuracy, CONCENTRATION * (1 - accuracy), len(sizes))
    unbroken = random.random(len(sizes)) > DROP / accuracy
    arms = np.array([chances, chances, chances * (1 - DROP / accuracy), chances * unbroken])
    if kind == "clusters":  # an arm's luck with one question is shared by its near copies
        arms = random.beta(arms + 1e-9, 1 - arms + 1e-9)
    tries = sizes * repeats * (CRITERIA if kind == "graded" else 1)
    return sizes, random.binomial(tries, arms) / tries


@lru_cache(maxsize=10_000)
def weigh_sorted(differences):
    return weigh(differences)


def verdict_of(evidence):
    return decide([{"seen": evidence.reading(MARGIN)}])[0].verdict


def covers(interval, truth):
    return bool(interval[0] <= truth <= interval[1])


def simulate(tasks, repeats, accuracies, simulations, seed, kind=KINDS[0]):
    random = np.random.default_rng([seed, tasks, repeats])
    tally = Counter()
    for accuracy in np.repeat(accuracies, simulations):
        sizes, (baseline, *others) = draw(random, kind, tasks, repeats, accuracy)
        equal, lower, broken = (tuple(np.sort(arm - baseline).tolist()) for arm in others)
        same, drop = weigh_sorted(equal), weigh_sorted(lower)
        tally["rate_coverage"] += covers(intervals.rate_interval((baseline * sizes).tolist(), sizes.tolist()), accuracy)
        tally["difference_coverage"] += covers(same.ci, 0)
        tally["drop_coverage"] += covers(drop.ci, -DROP)
        tally["break_coverage"] += covers(intervals.difference_interval(broken), -DROP)
        tally["false_verdicts"] += verdict_of(same) in ("better", "worse")
        tally["equal_called_equivalent"] += verdict_of(same) == "equivalent"
        tally["drops_caught"] += verdict_of(drop) == "worse"
        tally["equal_pass_max_drop"] += same.ci[0] >= -DROP
        tally["drops_pass_max_drop"] += drop.ci[0] >= -DROP
    return Figures(**{name: count / (simulations * len(accuracies)) for name, count in tally.items()})


def padded_student(differences):
    """With half a made-up task at +1, and half a one at -1."""
    count = len(differences) + 1
    centre = sum(differences) / count
    variance = (np.dot(differences, differences) + 1 - count * centre**2) / (count - 1)
    half = stats.t.ppf(0.975, count - 1) * np.sqrt(variance / count)
    return centre - half, centre + half


def with_unseen_spread(spread):
    def interval(differences):
        with patch.object(intervals, "_UNSEEN_SPREAD", spread):
            return intervals.difference_interval(differences)

    return interval


METHODS = {
    "Student": intervals.student,
    "Student, padded": padded_student,
    "Tango at n": with_unseen_spread(1e12),
    **{f"Tango at the effective n, {spread}": with_unseen_spread(spread) for spread in (0.1, 0.25, 0.5)},
}


def method_coverage(interval, repeats, simulations, seed):
    """Of no difference, of a drop and of a break, at the size where methods differ most."""
    random, hits = np.random.default_rng([seed, repeats]), []
    for accuracy in np.repeat(ACCURACIES, simulations):
        _, (baseline, *others) = draw(random, KINDS[0], SIZES[0], repeats, accuracy)
        found = (interval((arm - baseline).tolist()) for arm in others)
        hits.append(list(map(covers, found, (0, -DROP, -DROP))))
    return np.mean(hits, axis=0)


def compared(metric, arm, baseline):
    """Through the reports' own function. None is a lost trial."""
    tally = PairTally("arm", "baseline")
    for values in zip(arm, baseline, strict=True):
        tally.add_task(*(TaskMeans({metric: value}, lost=value is None) for value in values))
    return compare([tally], margin=MARGIN, timeout=TIMEOUT)[0]


def latency_coverage(tasks, timeout_share, simulations, seed):
    """Of the median, of the mean, and of the mean by Student's interval. One arm is 50 ms slower, and may time out."""
    random = np.random.default_rng([seed, tasks])

    def latencies(size):
        baseline, arm = random.lognormal(0, 0.5, size) * random.lognormal(0, 1, (2, size))
        return np.where(random.random(size) < timeout_share, TIMEOUT, arm + 0.05), baseline

    many, hits = np.subtract(*latencies(2_000_000)), []
    median, mean = np.median(many), many.mean()
    for _ in range(simulations):
        arm, baseline = latencies(tasks)
        found, plain = compared(LATENCY, arm.tolist(), baseline.tolist()), intervals.student((arm - baseline).tolist())
        hits.append([covers(found.median_ci, median), covers(found.ci, mean), covers(plain, mean)])
    return np.mean(hits, axis=0)


def verdicts_with_losses(tasks, drop, lost_if_right, lost_if_wrong, simulations, seed):
    """How often an arm at 70% less `drop` is called better or worse; and how often with lost tasks just left out."""
    random, called = np.random.default_rng([seed, tasks]), []
    for _ in range(simulations):
        chances = random.beta(CONCENTRATION * 0.7, CONCENTRATION * 0.3, tasks)
        arm, baseline = random.binomial(1, [chances * (1 - drop / 0.7), chances])
        lost = random.random(tasks) < np.where(arm, lost_if_right, lost_if_wrong)
        found = compared(ACCURACY, np.where(lost, None, arm).tolist(), baseline.tolist())
        left_out = verdict_of(weigh((arm - baseline)[~lost].tolist()))
        called.append([verdict in ("better", "worse") for verdict in (found.verdict, left_out)])
    return np.mean(called, axis=0)


def show(*labels, shares=()):
    print("|", " | ".join([*map(str, labels), *(f"{share:.1%}" for share in shares)]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["rates", "methods", "latency", "losses"])
    parser.add_argument("--simulations", type=int, default=1000, help="for each line, or each accuracy in it")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    effort = options.simulations, options.seed
    if "rates" in options.tables:
        show("scores", "tasks", "repeats", *(name.replace("_", " ") for name in Figures.__annotations__))
        for kind, tasks, repeats in ((kind, n, repeats) for kind in KINDS for n in SIZES for repeats in (1, 3, 5)):
            show(kind, tasks, repeats, shares=vars(simulate(tasks, repeats, ACCURACIES, *effort, kind)).values())
    if "methods" in options.tables:
        show("method", *(f"{truth}, {repeats}" for repeats in (1, 5) for truth in ("equal", "drop", "break")))
        for name, interval in METHODS.items():
            show(name, shares=np.concatenate([method_coverage(interval, repeats, *effort) for repeats in (1, 5)]))
    if "latency" in options.tables:
        show("tasks", "timeouts", "median", "mean", "mean, by Student")
        for tasks, share in ((tasks, share) for tasks in SIZES for share in (0, 0.03, 0.1)):
            show(tasks, f"{share:.0%}", shares=latency_coverage(tasks, share, *effort))
    if "losses" in options.tables:
        show("tasks", "drop", "lost if right", "lost if wrong", "better or worse", "with lost tasks just left out")
        for case in ((500, 0, 0, 0.3), (500, 0, 0.02, 0.02), (500, 0.1, 0.02, 0.02), (100, 0.2, 0.02, 0.02)):
            show(*case, shares=verdicts_with_losses(*case, *effort))


if __name__ == "__main__":
    main()

"""How often the 95% intervals cover the truth, and how often equal arms are called better or worse.

    python benchmarks/coverage.py [--simulations N] [--seed N]

Each task has its own chance of success, drawn from a beta distribution, so that its repeats are correlated.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from tooltrial.eval_functions.statistics.intervals import ALPHA, wilson
from tooltrial.eval_functions.statistics.verdicts import weigh

ACCURACIES = (0.5, 0.8, 0.9, 0.95)
CONCENTRATION = 2
"""Two trials of one task correlate by 1 / (1 + CONCENTRATION)."""
DROP = 0.1


@dataclass(frozen=True)
class Figures:
    rate_coverage: float
    difference_coverage: float
    """Between equal arms."""
    drop_coverage: float
    """Where one arm is ten points lower."""
    false_verdicts: float
    drops_caught: float
    equal_pass_max_drop: float
    """Equal arms whose interval rules out a ten-point drop."""
    drops_pass_max_drop: float


@cache
def weigh_counts(counts, repeats):
    """`counts` is how many tasks differ by -repeats, ..., +repeats right trials. Many simulations share one."""
    return weigh([(step - repeats) / repeats for step, tasks in enumerate(counts) for _ in range(tasks)])


def weigh_arms(arm, baseline, repeats):
    return weigh_counts(tuple(np.bincount(arm - baseline + repeats, minlength=2 * repeats + 1).tolist()), repeats)


def simulate(tasks, repeats, accuracies, simulations, seed):
    random = np.random.default_rng([seed, tasks, repeats])
    tally = Counter()
    for accuracy in accuracies:
        for _ in range(simulations):
            chances = random.beta(CONCENTRATION * accuracy, CONCENTRATION * (1 - accuracy), tasks)
            baseline, equal = random.binomial(repeats, chances, (2, tasks))
            lower = random.binomial(repeats, chances * (1 - DROP / accuracy))
            low, high = wilson(baseline.mean() / repeats, tasks)
            same, drop = weigh_arms(equal, baseline, repeats), weigh_arms(lower, baseline, repeats)
            tally["rate_coverage"] += int(low <= accuracy <= high)
            tally["difference_coverage"] += same.ci[0] <= 0 <= same.ci[1]
            tally["drop_coverage"] += drop.ci[0] <= -DROP <= drop.ci[1]
            tally["false_verdicts"] += same.p_value < ALPHA
            tally["drops_caught"] += drop.p_value < ALPHA and drop.difference < 0
            tally["equal_pass_max_drop"] += same.ci[0] >= -DROP
            tally["drops_pass_max_drop"] += drop.ci[0] >= -DROP
    return Figures(**{name: count / (simulations * len(accuracies)) for name, count in tally.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=2000, help="for each accuracy")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    names = list(Figures.__annotations__)
    print("| tasks | repeats |", " | ".join(name.replace("_", " ") for name in names), "|")
    for repeats in (1, 3):
        for tasks in (22, 100, 500):
            figures = simulate(tasks, repeats, ACCURACIES, options.simulations, options.seed)
            print(f"| {tasks} | {repeats} |", " | ".join(f"{getattr(figures, name):.1%}" for name in names), "|")


if __name__ == "__main__":
    main()

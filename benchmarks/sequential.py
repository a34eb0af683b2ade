"""What --until-decided costs and saves: false verdicts between equal arms, and where a real difference stops a run.

python benchmarks/sequential.py [--simulations N] [--seed N]
"""

import argparse
from functools import cache

import numpy as np

from tooltrial.eval_functions.statistics.intervals import ALPHA
from tooltrial.eval_functions.statistics.sequential import AnytimeTest
from tooltrial.eval_functions.statistics.significance import holm, sign_flip
from tooltrial.eval_functions.statistics.verdicts import verdict

TASKS = 500
MARGIN = 0.05
DIFFERENCES = [1.0] * 18 + [-1.0] * 55 + [0.0] * 427


def run(differences, comparisons=1, margin=MARGIN):
    """The tasks used, the verdict and the test. The further comparisons never show anything, which costs the most."""
    test = AnytimeTest(margin)
    for tasks, difference in enumerate(differences, start=1):
        test.add(float(difference))
        p_adjusted = holm([test.p_value, *[1.0] * (comparisons - 1)])[0]
        found = verdict(test.difference, p_adjusted, inside_margin=test.inside_margin)
        if found != "undecided":
            return tasks, found, test
    return len(differences), "undecided", test


def equal_arms(random, accuracy, repeats):
    arm, baseline = random.binomial(repeats, accuracy, (2, TASKS))
    return (arm - baseline) / repeats


def false_verdicts(random, simulations, accuracy, repeats=1):
    """With no margin, so that a verdict of `equivalent` never ends the looking early."""
    verdicts = [run(equal_arms(random, accuracy, repeats), margin=0.0)[1] for _ in range(simulations)]
    return np.mean([found in ("better", "worse") for found in verdicts])


def false_verdicts_by_peeking(random, simulations, accuracy):
    """The ordinary test, read after every task."""
    significant = cache(lambda gains, losses: sign_flip([1] * gains + [-1] * losses) < ALPHA)

    def fooled(differences):
        return any(map(significant, np.cumsum(differences > 0).tolist(), np.cumsum(differences < 0).tolist()))

    return np.mean([fooled(equal_arms(random, accuracy, 1)) for _ in range(simulations)])


def stops(random, simulations, comparisons):
    """The median stop, the share called worse, and how often the interval at the stop covers the truth."""
    runs = [run(random.permutation(DIFFERENCES), comparisons) for _ in range(simulations)]
    intervals = [test.evidence().ci for _, _, test in runs]
    return (
        np.median([tasks for tasks, _, _ in runs]),
        np.mean([found == "worse" for _, found, _ in runs]),
        np.mean([low <= np.mean(DIFFERENCES) <= high for low, high in intervals]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random, simulations = np.random.default_rng(options.seed), options.simulations
    for accuracy, repeats in ((0.5, 1), (0.9, 1), (0.5, 3)):
        line = f"equal arms at {accuracy}, {repeats} repeat(s): "
        line += f"{false_verdicts(random, simulations, accuracy, repeats):.1%} false verdicts"
        if repeats == 1:
            line += f"; {false_verdicts_by_peeking(random, simulations, accuracy):.1%} by peeking at the ordinary test"
        print(line, flush=True)
    for comparisons in (1, 2):
        median, worse, covered = stops(random, simulations, comparisons)
        print(
            f"18 against 55 of {TASKS}, {comparisons} comparison(s): median stop at {median:.0f} tasks; "
            f"{worse:.1%} called worse; the interval covers {covered:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()

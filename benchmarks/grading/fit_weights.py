"""Fits the weights by which the reader picks one number from prose, and prints them for commitment.py.

    python -m benchmarks.grading.fit_weights DATA_FOLDER

It sees the tests' cases, which must all come out right, and the `tune` half of the data. A linear program makes the
right number outweigh each other one, moving today's weights as little as will do.
"""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from benchmarks.grading.measure import all_sets, judged, read_lines
from tests.scorers import test_number_answers, test_wording
from tooltrial.eval_functions.answers.matching import layout_of, sort_labels
from tooltrial.eval_functions.answers.reading import commitment
from tooltrial.eval_functions.answers.reading.number_labels import accepts
from tooltrial.eval_functions.answers.reading.question import read_question

MARGIN, TEST_COST, DATA_COST, MOVE_COST = 2, 20, 1, 6


def tested():
    overdue = test_wording.OVERDUE
    yield from ((question, label, answer) for question, label, answer, _ in test_number_answers.PROSE)
    yield from ((question, label, answer) for question, label, answer, right in test_wording.CASES if right)
    yield from ((overdue, 17, answer) for answer in test_wording.ANSWERS_OF_17)
    for working, wording, trailer in itertools.product(
        test_wording.WORKING, test_wording.WORDINGS[:-1], test_wording.TRAILERS
    ):
        yield from ((overdue, value, working + wording.format(value) + trailer.format(9)) for value in (17, 4))


def from_data(data):
    yield from (row for _, rows in all_sets(data) for row in rows if row.verdict)
    for row in read_lines(data / "gsm8k/test.jsonl"):
        steps, label = re.sub("<<.*?>>", "", row["answer"]).strip().split("\n####")
        yield from (judged(row["question"], label.strip(), text, True) for text in (steps, steps.splitlines()[-1]))


def choices(row):
    """The roles of the right numbers in an answer, and of the wrong ones."""
    question, labels = read_question(row.task.question), sort_labels(row.task)[0]
    sides = {True: set(), False: set()}
    for mention in filter(commitment.is_candidate, commitment.read_mentions(layout_of(row.answer), question)[0]):
        is_right = any(
            accepts(label, mention.quantity, question, row.task.tolerance, mention.roles) for label in labels
        )
        sides[is_right].add(frozenset(mention.roles))
    return sorted(sides[True], key=sorted), sorted(sides[False], key=sorted)


def fit(cases, weights):
    """Each answer pays for its worst shortfall, and each weight for moving. Of right numbers, the heaviest counts."""
    roles, start = list(commitment.WEIGHTS), np.array(list(commitment.WEIGHTS.values()))
    gaps, owners = [], []
    for owner, (right, wrong, _) in enumerate(cases):
        best = max(right, key=lambda one: weigh(one, weights))
        gaps += [[(role in other) - (role in best) for role in roles] for other in wrong]
        owners += [owner] * len(wrong)
    gaps, slack = np.array(gaps), sparse.coo_array((-np.ones(len(owners)), (range(len(owners)), owners)))
    limits = sparse.hstack([sparse.coo_array(gaps), sparse.coo_array(-gaps), slack])
    costs = [MOVE_COST] * 2 * len(roles) + [cost for *_, cost in cases]
    moves = linprog(costs, limits, -MARGIN - gaps @ start).x
    return dict(zip(roles, map(round, start + moves[: len(roles)] - moves[len(roles) : 2 * len(roles)]), strict=True))


def weigh(roles, weights):
    return sum(weights.get(role, 0) for role in roles)


def main():
    rows = [(judged(*case, True), TEST_COST) for case in tested()]
    rows += [(row, DATA_COST) for row in from_data(Path(sys.argv[1])) if row.half == "tune"]
    named = [(row, (*choices(row), cost)) for row, cost in rows]
    named = [(row, case) for row, case in named if all(case)]
    weights = commitment.WEIGHTS
    for _ in range(3):
        weights = fit([case for _, case in named], weights)
    for row, (*sides, cost) in named:
        right, wrong = (max(weigh(one, weights) for one in side) for side in sides)
        if right <= wrong:
            print("test" if cost == TEST_COST else "data", right, wrong, row.task.expected, repr(row.answer[-170:]))
    print(dict(sorted(weights.items(), key=lambda item: -item[1])))


if __name__ == "__main__":
    main()

"""Quick, seeded versions of the simulations in benchmarks/."""

import runpy

import numpy as np
import pytest

from tests.support.fixtures import ROOT

coverage = runpy.run_path(str(ROOT / "benchmarks" / "coverage.py"))
sequential = runpy.run_path(str(ROOT / "benchmarks" / "sequential.py"))


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("tasks", [22, 100, 500])
def test_intervals_cover_and_equal_arms_are_seldom_told_apart(tasks, repeats):
    figures = coverage["simulate"](tasks, repeats, coverage["ACCURACIES"], simulations=250, seed=0)
    assert min(figures.rate_coverage, figures.difference_coverage, figures.drop_coverage) >= 0.93
    assert figures.false_verdicts <= 0.05 + 2 * (0.05 * 0.95 / 1000) ** 0.5


def test_looking_after_every_task_fools_the_ordinary_test_and_not_the_anytime_one():
    random = np.random.default_rng(0)
    assert sequential["false_verdicts"](random, 200, 0.5) <= 0.05 + 2 * (0.05 * 0.95 / 200) ** 0.5
    assert sequential["false_verdicts_by_peeking"](random, 200, 0.5) > 0.15


def test_a_real_difference_stops_a_run_before_half_its_tasks():
    median, called_worse, covered = sequential["stops"](np.random.default_rng(0), 100, comparisons=1)
    assert median <= 250
    assert min(called_worse, covered) >= 0.95


@pytest.mark.parametrize(
    ("kind", "tasks", "repeats"),
    [("right or wrong", 22, 5), ("right or wrong", 100, 3), ("graded", 100, 1), ("clusters", 100, 3)],
)
def test_intervals_are_no_wider_than_they_need_be(kind, tasks, repeats):
    figures = coverage["simulate"](tasks, repeats, coverage["ACCURACIES"], 250, 0, kind)
    assert all(0.935 <= share <= 0.98 for name, share in vars(figures).items() if name.endswith("coverage"))


def test_latency_intervals_hold_where_students_fails():
    median, mean, by_student = coverage["latency_coverage"](22, 0.03, 500, 0)
    assert min(median, mean) >= 0.935
    assert by_student < 0.7


def test_losing_the_wrong_trials_of_one_arm_gives_no_verdict():
    called, if_left_out = coverage["verdicts_with_losses"](500, 0, 0, 0.3, 60, 0)
    assert called <= 0.05 < 0.2 < if_left_out

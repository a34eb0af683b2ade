from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tooltrial.eval_functions.statistics import significance
from tooltrial.eval_functions.statistics.significance import holm, sign_flip
from tooltrial.eval_functions.statistics.verdicts import is_inside, tasks_needed, verdict, weigh
from tooltrial.report.summary.measures import pass_at_k, pass_hat_k


@given(st.integers(0, 400), st.integers(1, 400), st.integers(0, 20))
def test_at_one_repeat_it_is_exact_mcnemar(gains, losses, ties):
    expected = stats.binomtest(gains, gains + losses).pvalue
    assert sign_flip([1] * gains + [-1] * losses + [0] * ties) == pytest.approx(expected, rel=1e-9)


@given(st.data(), st.sampled_from([2, 3, 7, 10]))
def test_with_repeats_it_equals_trying_every_sign(data, repeats):
    rights = data.draw(st.lists(st.tuples(*[st.integers(0, repeats)] * 2), min_size=1, max_size=9))
    steps = [arm - baseline for arm, baseline in rights]
    extreme = [abs(np.dot(signs, steps)) >= abs(sum(steps)) for signs in product((1, -1), repeat=len(steps))]
    differences = [arm / repeats - baseline / repeats for arm, baseline in rights]
    assert sign_flip(differences) == pytest.approx(np.mean(extreme))


def test_scores_with_no_common_step_agree_with_scipy():
    differences = np.random.default_rng(1).uniform(-0.5, 0.8, 13)
    expected = stats.permutation_test([differences], np.sum, permutation_type="samples", n_resamples=np.inf).pvalue
    assert sign_flip(differences.tolist()) == pytest.approx(expected, rel=0.03)


def test_the_curve_for_large_runs_is_close_to_the_count(monkeypatch):
    differences = np.random.default_rng(2).uniform(-0.9, 1, 500).tolist()
    approximate = sign_flip(differences)
    monkeypatch.setattr(significance, "_MAX_EXACT_STEPS", 10**12)
    assert approximate != sign_flip(differences)
    assert approximate == pytest.approx(sign_flip(differences), rel=0.02)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1.0, 1.0]


@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("right", range(6))
def test_pass_rates_equal_drawing_every_subset(right, k):
    draws = list(combinations([True] * right + [False] * (5 - right), k))
    assert pass_at_k(right, 5, k) == pytest.approx(np.mean([any(draw) for draw in draws]))
    assert pass_hat_k(right, 5, k) == pytest.approx(np.mean([all(draw) for draw in draws]))


def decide(differences):
    found = weigh(differences)
    return verdict(found.difference, found.p_value, inside_margin=is_inside(found.ci, 0.05))


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([1] * 5, "undecided"),
        ([1] * 6, "better"),
        ([-1] * 6, "worse"),
        ([0] * 72, "undecided"),
        ([0] * 73, "equivalent"),
        ([1] * 10 + [0] * 990, "better"),
    ],
)
def test_verdicts(differences, expected):
    assert decide(differences) == expected


def test_tasks_needed_where_the_answer_is_certain():
    assert tasks_needed([1] * 3, 0.05) == 6
    assert tasks_needed([0] * 10, 0.05) == 73
    assert tasks_needed([1, -1], 0) is None


@pytest.mark.parametrize("pilot", [[1] * 4 + [-1] + [0] * 17, [1, -1] + [0] * 20])
def test_that_many_tasks_usually_decide(pilot):
    random, needed = np.random.default_rng(0), tasks_needed(pilot, 0.05)
    assert 0.7 < np.mean([decide(random.choice(pilot, needed).tolist()) != "undecided" for _ in range(300)]) < 0.93

import math
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln

from tooltrial.eval_functions.statistics.sequential import AnytimeTest, anytime_rate_interval, weigh_anytime

differences = st.lists(st.sampled_from([-1, -0.5, 0, 0, 0, 1 / 3, 1]), min_size=1, max_size=80)


def fed(values, margin=0.05):
    test = AnytimeTest(margin)
    for value in values:
        test.add(value)
    return test


@pytest.mark.parametrize(("gains", "losses"), [(18, 55), (9, 0), (300, 420)])
def test_at_one_repeat_it_is_the_beta_mixture(gains, losses):
    evidence = math.exp((gains + losses) * math.log(2) + betaln(gains + 1, losses + 1))
    assert weigh_anytime([1] * gains + [-1] * losses + [0] * 30).p_value == pytest.approx(1 / evidence, rel=1e-3)


def test_over_every_path_of_a_fair_coin_few_ever_look_significant():
    paths = list(product((1, -1), repeat=10))
    fooled = [min(fed(path[:n]).p_value for n in range(4, 11)) < 0.25 for path in paths if path[0] == 1]
    assert 0 < sum(fooled) / len(fooled) <= 0.25


@given(differences)
def test_the_interval_holds_the_estimate_and_agrees_with_the_test(values):
    test = fed(values, margin=0.3)
    evidence = test.evidence()
    low, high = evidence.ci
    assert -1 <= low <= evidence.difference <= high <= 1
    if evidence.p_value < 0.05:
        assert low >= 0 or high <= 0
    if test.inside_margin and abs(evidence.difference) < 0.3:
        assert -0.3 < low <= high < 0.3


def test_later_tasks_do_not_take_a_verdict_back():
    test = fed([1] * 8 + [-1] * 2)
    assert weigh_anytime([1] * 8 + [-1] * 2).p_value > 0.05
    assert test.p_value < 0.05
    assert test.evidence().ci[0] > 0


def test_a_perfect_rate_keeps_a_width():
    low, high = anytime_rate_interval([1.0] * 20)
    assert (0.6 < low < 0.8, high) == (True, 1.0)

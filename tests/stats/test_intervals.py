import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from tooltrial.eval_functions.statistics.intervals import Z, percentile, student, tango, wilson

counts = st.integers(0, 300)


@given(counts, counts)
def test_wilson_agrees_with_scipy(right, wrong):
    tasks = right + wrong + 1
    for successes in (right, right + 1):
        expected = stats.binomtest(successes, tasks).proportion_ci(method="wilson")
        assert wilson(successes / tasks, tasks) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(("gains", "losses", "tasks"), [(18, 55, 500), (3, 1, 22), (7.5, 2.25, 40), (40, 41, 100)])
def test_tango_ends_where_the_score_statistic_is_1_96(gains, losses, tasks):
    """With the constrained estimate found by a numerical search, and not by the closed form."""

    def score(difference):
        def misfit(loss):
            gain = loss + difference
            ties = tasks - gains - losses
            return -(gains * math.log(gain) + losses * math.log(loss) + ties * math.log(1 - gain - loss))

        bounds = (max(0, -difference) + 1e-12, (1 - difference) / 2 - 1e-12)
        loss = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-12}).x
        return (gains - losses - tasks * difference) / math.sqrt(tasks * (2 * loss + difference - difference**2))

    assert [score(end) for end in tango(gains, losses, tasks)] == pytest.approx([Z, -Z], abs=1e-5)


def test_tango_keeps_a_width_when_the_arms_always_agree():
    assert tango(0, 0, 22) == pytest.approx((-(Z**2) / (22 + Z**2), Z**2 / (22 + Z**2)))


@given(counts, counts, counts)
def test_tango_holds_the_estimate_and_mirrors(gains, losses, ties):
    tasks = max(1, gains + losses + ties)
    low, high = tango(gains, losses, tasks)
    assert -1 <= low <= (gains - losses) / tasks <= high <= 1
    assert low < high
    assert tango(losses, gains, tasks) == pytest.approx((-high, -low), abs=1e-7)


@pytest.mark.parametrize("size", [2, 3, 4, 5, 22, 200, 201, 202, 5000])
def test_student_agrees_with_scipy(size):
    values = np.random.default_rng(size).lognormal(size=size)
    assert student(values.tolist()) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_one_value_has_no_interval():
    assert student([3.0]) is None


@given(st.lists(st.floats(0, 1000), min_size=1), st.sampled_from([0.5, 0.95]))
def test_percentile_agrees_with_numpy(values, share):
    assert percentile(sorted(values), share) == pytest.approx(np.quantile(values, share))

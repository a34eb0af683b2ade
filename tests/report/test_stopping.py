import random

import pytest

from tests.report.runs import comparison, make_run, paired, printed
from tooltrial.records.experiment import Experiment
from tooltrial.report.gates.thresholds import check_gates
from tooltrial.report.summary.build import summarise
from tooltrial.report.summary.measures import by_task
from tooltrial.report.summary.stopping import Stopping


def stop_of(outcomes, **settings):
    folder = make_run(outcomes, "whole", until_decided=True, **settings)
    stopping = Stopping(folder.info)
    for tasks, results in enumerate(by_task(folder.results()), start=1):
        stopping.add([result for of_arm in results.values() for result in of_arm])
        if stopping.decided:
            return tasks
    return None


def summary_after(tasks, outcomes):
    cut = {arm: trials[:tasks].ljust(len(trials), ".") for arm, trials in outcomes.items()}
    return summarise(make_run(cut, f"after-{tasks}", until_decided=True))


@pytest.mark.parametrize("counts", [(194, 18, 55, 233), (490, 2, 2, 6)], ids=["worse", "equivalent"])
def test_the_summary_is_decided_from_the_task_at_which_the_run_stops(counts, request):
    tasks = list(zip(*paired(*counts), strict=True))
    random.Random(0).shuffle(tasks)
    outcomes = dict(zip(("mcp", "none"), map("".join, zip(*tasks, strict=True)), strict=True))
    stop = stop_of(outcomes)
    before, at, later = (summary_after(stop + extra, outcomes) for extra in (-1, 0, 30))
    assert [comparison(summary).verdict for summary in (before, at, later)] == [
        "undecided",
        *[request.node.callspec.id] * 2,
    ]
    assert "anytime-valid 95% interval" in printed(at)
    assert f"Decided after {2 * stop} of 1,000 trials" in printed(at)
    gate = Experiment(fail_under={"accuracy": 0.1})
    assert [check_gates(summary, gate)[0].passed for summary in (before, at)] == [False, True]


def test_arms_with_identical_requests_do_not_hold_the_run_open():
    outcomes = {"native": "R" * 40, "mcp": "R" * 40, "none": "W" * 40}
    assert stop_of(outcomes) == 9  # 2^9 / 10 is the first stake over 40, which two comparisons need
    assert summary_after(9, outcomes).decided_early


def test_any_other_comparison_does():
    assert stop_of({"other": "R" * 40, "mcp": "R" * 40, "none": "W" * 40}) is None


def test_identical_arms_alone_run_until_they_are_equivalent():
    assert 73 < stop_of({"native": "R" * 300, "mcp": "R" * 300}) < 200


def test_outages_and_repeats_add_no_evidence():
    assert stop_of({"mcp": "RRRRRO" * 20, "none": "W" * 120}, repeats=3) == 15

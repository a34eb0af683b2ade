"""A verdict that rests on lost, missing or doubtful results is withheld."""

import csv
import random
from pathlib import Path

import pytest

from tests.report.runs import OUTSIDE, arm, comparison, make_run, paired, printed
from tests.report.test_stopping import stop_of
from tooltrial.records.experiment import Experiment
from tooltrial.records.score import Score
from tooltrial.report.changes.runs import compare_runs
from tooltrial.report.gates.assertions import assert_no_worse_than
from tooltrial.report.gates.changes import check_change_gates
from tooltrial.report.gates.thresholds import check_gates
from tooltrial.report.outputs import apply_gates, write_reports
from tooltrial.report.summary.build import summarise

REFUSED = {"right": False, "end": "model_error"}
DOUBTED = {"right": Score(value=False, doubtful=True, read_from="prose")}
WAYS = {"native": 0, "mcp": 1, "none": -1}


def found_in(ours, theirs, stopped=None, **settings):
    folder = make_run({"mcp": ours, "none": theirs}, **settings)
    folder.info.stopped = stopped
    return comparison(summarise(folder))


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict", "withheld"),
    [
        ("R" * 30 + "OO", "W" * 30 + "RR", "better", False),
        ("W" * 30 + "HU", "R" * 30 + "WW", "worse", False),
        ("R" * 8 + "O" * 8, "W" * 8 + "R" * 8, "undecided", True),
        ("W" * 16, "R" * 8 + "U" * 8, "worse", False),
        ("W" * 8 + "R" * 8, "R" * 8 + "U" * 8, "undecided", True),
        ("W" * 8 + "O" * 8, "R" * 8 + "O" * 8, "undecided", True),
        ("R" * 8 + "." * 8, "W" * 8 + "." * 8, "undecided", True),
        ("R" * 200 + "OO", "R" * 202, "equivalent", False),
        ("R" * 100 + "O" * 10, "R" * 110, "undecided", True),
        ("RW" * 5 + "O", "WR" * 5 + "R", "undecided", False),
        ("RW" + "O" * 20, "WR" + "R" * 20, "undecided", True),
        ("OO", "RR", "undecided", True),
    ],
    ids=lambda value: value[-3:] if isinstance(value, str) else "",
)
def test_a_verdict_must_survive_the_unknown_results(ours, theirs, verdict, withheld):
    found = found_in(ours, theirs)
    assert (found.verdict, found.withheld is not None) == (verdict, withheld)


def test_the_known_repeats_of_a_lost_task_still_speak():
    assert found_in("RRR" * 8 + "RRO" * 20, "WWW" * 28, repeats=3).verdict == "better"
    assert found_in("RRR" * 8 + "OOO" * 20, "WWW" * 8 + "RRW" * 20, repeats=3, path="other").withheld


def test_no_filling_in_of_the_lost_trials_overturns_a_verdict():
    chance, given = random.Random(0), 0
    for number in range(14):
        ours, theirs = ("".join(chance.choices("RWO", weights, k=24)) for weights in ((16, 3, 1), (6, 13, 1)))
        if found_in(ours, theirs, path=f"lost{number}").verdict == "better":
            given += 1
            filled = ["".join(chance.choice("RW") if one == "O" else one for one in side) for side in (ours, theirs)]
            assert found_in(*filled, path=f"filled{number}").verdict == "better"
    assert given > 5


def test_the_refusals_that_stopped_a_run_give_no_verdict():
    ours, theirs = [REFUSED] * 20 + ["."], "R" * 20 + "."
    assert found_in(ours, theirs, path="going").verdict == "worse"
    assert found_in(ours, theirs, "The provider refused.").withheld
    assert found_in("W" * 20 + ".", theirs, "The budget was reached.", path="budget").verdict == "worse"


def test_a_further_scorer_is_withheld_too():
    def trials(score, lost):
        return [{"right": OUTSIDE, "scores": {"polite": score}}] * 8 + [{"right": OUTSIDE, "end": "outage"}] * lost

    found = [
        comparison(summarise(make_run({"mcp": trials(1.0, n), "none": trials(0.0, n)}, f"run{n}")), "polite")
        for n in (0, 4)
    ]
    assert [(one.verdict, one.left_out, bool(one.withheld)) for one in found] == [
        ("better", 0, False),
        ("undecided", 4, True),
    ]


def test_every_view_gives_the_reason():
    folder = make_run({"mcp": "R" * 8 + "O" * 8, "none": "W" * 8 + "R" * 8})
    summary = write_reports(folder)
    apply_gates(folder, summary, Experiment(junit="gates.xml", markdown="summary.md"))
    files = ["gates.xml", "summary.md", "run/report.html", "run/benchmark_summary.txt", "run/summary.json"]
    for text in [printed(summary), *(Path(name).read_text() for name in files)]:
        assert "it could change with the 8 tasks that a fault" in text


def test_a_withheld_verdict_passes_no_gate():
    old, new = make_run({"mcp": "R" * 200}, "old"), make_run({"mcp": "R" * 192 + "O" * 8}, "new")
    gates = check_change_gates(compare_runs(old, new), fail_if_worse=True, max_drop=50)
    assert [(gate.passed, "withheld" in gate.message) for gate in gates] == [(False, True)] * 2
    with pytest.raises(AssertionError, match="withheld"):
        assert_no_worse_than(new, old)
    assert_no_worse_than(make_run({"mcp": "R" * 199 + "O"}, "few"), old, max_drop=5)


def test_max_drop_allows_for_what_was_lost():
    changes = compare_runs(make_run({"mcp": "R" * 40}, "old"), make_run({"mcp": "R" * 39 + "O"}, "new"))
    assert comparison(changes).ci[0] > -0.1
    assert [check_change_gates(changes, max_drop=points)[0].passed for points in (10, 15)] == [False, True]


@pytest.mark.parametrize(
    ("last", "gate", "passes"),
    [
        ("O", {"fail_under": {"valid_accuracy": 0.9}}, True),
        ("O", {"fail_under": {"valid_accuracy": 0.92}}, False),
        (".", {"fail_under": {"accuracy": 0.92}}, False),
        ("U", {"fail_over": {"accuracy": 0.92}}, False),
        ("W", {"fail_over": {"accuracy": 0.92}}, True),
    ],
)
def test_a_threshold_must_hold_whatever_the_unknown_trials_were(last, gate, passes):
    (result,) = check_gates(summarise(make_run({"mcp": "R" * 18 + "W" + last})), Experiment(**gate))
    assert (result.passed, "could change the outcome" in result.message) == (passes, not passes)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("OR" * 30, "RW" * 30), ([REFUSED] * 60, "R" * 60), ([DOUBTED] * 60, "R" * 60)],
    ids=["losses", "refusals", "doubt"],
)
def test_until_decided_does_not_stop_on_an_accident(ours, theirs):
    assert stop_of({"mcp": ours, "none": theirs}) is None


def test_a_verdict_that_rests_on_doubtful_grades_names_the_cure():
    folder = make_run({"mcp": [DOUBTED] * 10 + ["R"] * 30, "none": "R" * 40})
    summary = write_reports(folder)
    assert (comparison(summary).verdict, summary.arms["mcp"].doubtful_share) == ("undecided", 0.25)
    for words in ("25.0% (10 of 40)", "without the 10 tasks", "--answer-line, --judge-model-id or `tooltrial review"):
        assert words in printed(summary)
    assert "doubtful grades" in Path("run/report.html").read_text()
    with Path("run/results.csv").open() as file:
        assert [(row["doubtful"], row["read_from"]) for row in csv.DictReader(file)][:2] == [
            ("True", "prose"),
            ("False", ""),
        ]


def test_doubt_withholds_nothing_else():
    assert found_in([DOUBTED] * 10 + ["W"] * 10, "R" * 20).verdict == "worse"
    assert found_in([DOUBTED] * 100, "W" * 100, path="equal").verdict == "equivalent"


def test_arms_and_runs_that_differ_in_the_answer_line_are_warned_of():
    asked = arm("mcp", answer_line=True)
    mixed = make_run({"mcp": "R", "none": "R"}, "mixed", arms=[asked])
    plain = make_run({"mcp": "R", "none": "R"}, "plain")
    assert "Warning: Only mcp asked for a closing `Answer:` line" in printed(summarise(mixed))
    assert summarise(plain).warnings == list(compare_runs(mixed, mixed).notes()) == []
    (note,) = compare_runs(plain, mixed).notes()
    assert "Only new mcp asked" in note


@pytest.mark.parametrize("until_decided", [False, True])
def test_no_verdict_stands_beside_an_interval_that_holds_zero(until_decided):
    chance, verdicts = random.Random(1), set()
    for number, size in enumerate([0.01, 0.05, 0.4] * 2):
        scores = {name: [0.5 + way * size * chance.random() for _ in range(12)] for name, way in WAYS.items()}
        outcomes = {
            name: [{"right": chance.random() < 0.5 + 0.45 * WAYS[name], "scores": {"polite": one}} for one in of_arm]
            for name, of_arm in scores.items()
        }
        for found in summarise(make_run(outcomes, f"run{number}", until_decided=until_decided)).comparisons:
            verdicts.add(found.verdict)
            assert found.verdict != "better" or found.ci[0] > 0
            assert found.verdict != "worse" or found.ci[1] < 0
    assert verdicts >= {"better", "undecided"}


def test_with_repeats_sentences_count_whole_tasks():
    ours, theirs = paired(4, 0, 0, 2)
    summary = summarise(make_run({"mcp": ours + "RWRWRR", "none": theirs + "WRWWWR"}, repeats=2))
    assert "always right in both: 2; mcp ahead: 2; none ahead: 0; level: 1; never right: 1." in printed(summary)
    assert (comparison(summary).both, comparison(summary).neither) == (3, 2)

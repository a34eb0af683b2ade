from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.report.runs import make_run, turn
from tooltrial.records.experiment import Experiment
from tooltrial.records.task import Task
from tooltrial.report.gates.assertions import assert_at_least, assert_at_most
from tooltrial.report.gates.thresholds import check_gates, validate_gates
from tooltrial.report.outputs import apply_gates
from tooltrial.report.summary.build import summarise
from tooltrial.system.errors import InputError


def outcomes_of(folder, **settings):
    return {gate.name: gate.passed for gate in check_gates(summarise(folder), Experiment(**settings))}


def test_a_gate_holds_for_every_arm_but_the_control():
    folder = make_run({"native": "R" * 9 + "W", "mcp": "R" * 8 + "WW", "none": "W" * 10})
    assert outcomes_of(folder, fail_under={"accuracy": 0.9}, fail_over={"latency_p95": 1, "none.cost_usd": 0.001}) == {
        "native.accuracy >= 0.9": True,
        "mcp.accuracy >= 0.9": False,
        "native.latency_p95 <= 1": True,
        "mcp.latency_p95 <= 1": True,
        "none.cost_usd <= 0.001": False,
    }


def test_an_arm_is_split_off_at_the_last_dot():
    folder = make_run({"mcp@gpt-4.1": "R", "mcp@b": "W", "none@b": "W"})
    assert outcomes_of(folder, fail_under={"mcp@gpt-4.1.accuracy": 1}) == {"mcp@gpt-4.1.accuracy >= 1": True}
    assert list(outcomes_of(folder, fail_under={"mcp.accuracy": 1}).values()) == [True, False]
    assert list(outcomes_of(folder, fail_under={"accuracy": 1}).values()) == [True, False]


@pytest.mark.parametrize(
    ("trials", "passes"),
    [("R" * 19 + "O", True), ("R" * 18 + "OU", False), ("R" * 18 + "..", False), ("R" * 18 + "TT", True), (".", False)],
)
def test_no_gate_passes_with_over_a_twentieth_left_out(trials, passes):
    found = outcomes_of(make_run({"mcp": trials}), fail_under={"valid_accuracy": 0.5}, fail_over={"latency_mean": 9})
    assert list(found.values()) == [passes, passes]


@pytest.mark.parametrize("target", ["acuracy", "ghost.accuracy", "tool_selection_accuracy", "cost_usd", "input_tokens"])
def test_an_unknown_or_empty_or_partial_metric_never_passes(target):
    folder = make_run({"mcp": [{"turns": [turn(cost=None), turn(None, None)]}]})
    limit = 1 if "acy" in target else 10**6
    assert list(outcomes_of(folder, fail_under={target: 0}, fail_over={target: limit}).values()) == [False, False]


def test_thresholds_of_the_chosen_collections_are_gates():
    scored = [{"scores": {"mcp_use": 0.8, "polite": 0.1, "flaky": value}} for value in (1.0, None)]
    collections = {
        "release": {"mcp_use": 0.7, "my.scorers.py:polite": 0.5, "flaky": 0.5, "shown": None},
        "unused": {"mcp_use": 1},
    }
    assert outcomes_of(make_run({"mcp": scored}), metrics=["release"], collections=collections) == {
        "mcp.mcp_use >= 0.7": True,
        "mcp.polite >= 0.5": False,
        "mcp.flaky >= 0.5": False,
    }


@pytest.mark.parametrize(
    ("arms", "target", "limit", "told"),
    [
        (["mcp"], "acuracy", 0.9, "Did you mean 'accuracy'"),
        (["mcp"], "mpc.accuracy", 0.9, "no arm 'mpc'"),
        (["mcp"], "accuracy", 90, "90% is 0.9"),
        (["mcp"], "mcp_use", 5, "from 0 to 1"),
        (["mcp"], "pass_hat_k", 0.5, "--repeats"),
        (["none"], "accuracy", 0.9, r"none\.accuracy"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_beforehand(arms, target, limit, told):
    validate_gates(Experiment(fail_under={f"{arms[0]}.mcp_use": 0.5}), arms, ["mcp_use"], "none")
    with pytest.raises(InputError, match=told):
        validate_gates(Experiment(fail_under={target: limit}), arms, ["mcp_use"], "none")


def test_junit_fails_exactly_the_gates_that_failed():
    task = Task(id="t", question="<b>&]]> \x00\x1b\uffff", expected=1)
    folder = make_run({"native": "R", "mcp": "W"}, tasks=[task])
    apply_gates(folder, summarise(folder), Experiment(fail_under={"accuracy": 1}, junit="ci/junit.xml"))
    suite = ElementTree.parse("ci/junit.xml").find("testsuite")
    failures = {case.get("name"): case.find("failure") for case in suite.iter("testcase")}
    assert (suite.get("tests"), suite.get("failures"), failures["native.accuracy >= 1"]) == ("2", "1", None)
    assert "<b>&]]> \\x00" in failures["mcp.accuracy >= 1"].text


def test_markdown_keeps_text_as_text():
    hostile = "a|b <img src=x> [x](http://e.test) *y* _z_ `c` @someone #12 www.e.test"
    tasks = [Task(id=f"t{n}", question="?", expected=1, group=f"{hostile}{n}") for n in range(2)]
    folder = make_run({"mcp": "RW", "none": "WW"}, tasks=tasks)
    apply_gates(folder, summarise(folder), Experiment(fail_under={"accuracy": 1}, markdown="pr.md"))
    page = MarkdownIt("commonmark").enable("table").render(Path("pr.md").read_text())
    assert "1 of 1 gates failed" in page
    assert hostile.replace("<", "&lt;").replace(">", "&gt;") in page.replace("\u200b", "")
    assert not [markup for markup in ("<img", "<a ", "<em>", "<code>", "@someone", "#12") if markup in page]
    assert {row.count("<td") for row in page.partition("<tbody>")[2].split("<tr>")[1:]} == {3}


def test_an_assertion_names_the_figure_and_the_tasks():
    folder = make_run({"mcp": ["R", {"right": False, "answer": "It is 7"}], "none": "WW"})
    assert_at_least(folder, "accuracy", 0.5)
    assert_at_most(folder, "cost_usd", 0.002)
    with pytest.raises(AssertionError) as failure:
        assert_at_least(folder, "accuracy", 0.9)
    assert "mcp.accuracy >= 0.9: it is 0.5 (1 of 2)" in str(failure.value)
    assert "t1 (no call): What is 1 + 1? | expected 2 | answered It is 7" in str(failure.value)
    with pytest.raises(AssertionError, match="Did you mean 'cost_usd'"):
        assert_at_most(folder, "cost", 1)

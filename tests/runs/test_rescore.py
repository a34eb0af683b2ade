"""The judge in a run, and `tooltrial score`."""

from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import lines_of, run_on, tasks_of, write
from tests.support.scripts import http_error

AGREES = '{"reason": "Same.", "verdict": "correct"}'


def judged_by(reply):
    return lambda request: reply if request.body["model"] == "gpt-4o" else "six times seven"


def test_identical_questions_reach_the_judge_once_and_its_cost_stays_apart(openai_server):
    openai_server.script = judged_by(AGREES)
    run = run_on(openai_server, tasks_of("q"), arms=["native", "none"], repeats=3, judge_model_id="gpt-4o")
    assert sum(request.body["model"] == "gpt-4o" for request in openai_server.requests) == 1
    assert [(arm.right, arm.input_tokens, arm.total_input_tokens) for arm in run.summary.arms.values()] == [
        (3, 100, 300)
    ] * 2
    spends = [
        spend
        for sheet in lines_of(run.path / "scores.jsonl")
        for score in sheet["scores"].values()
        for spend in score["spends"]
    ]
    assert len(spends) == 1


@pytest.mark.parametrize("reply", ["", "That is not true.", http_error(401)])
def test_a_judge_without_a_verdict_leaves_the_trial_unscored(openai_server, reply):
    openai_server.script = judged_by(reply)
    arm = run_on(openai_server, tasks_of("a", "b"), arms=["none"], judge_model_id="gpt-4o").summary.arms["none"]
    assert (arm.right, arm.unscored) == (0, 2)


def test_score_regrades_without_the_agent_and_keeps_earlier_scores(cli, openai_server):
    openai_server.script = judged_by(http_error(401))
    run_on(openai_server, tasks_of("q"), arms=["none"], run_dir="run")
    first = Path("run/scores.jsonl").read_text()
    assert "keeps its scores" in cli("score", "run", "--judge-model-id", "gpt-4o", status=3).stderr
    assert Path("run/scores.jsonl").read_text() == first

    openai_server.script = judged_by(AGREES)
    assert "correct_ans changed in 1" in cli("score", "run", "--judge-model-id", "gpt-4o").stderr
    write("mine.py", "def is_short(task, trial):\n    return len(trial.answer) < 5")
    cli("score", "run", "--metrics", "mine.py:is_short", "--fail-under", "none.is_short=1", status=1)
    (result,) = tooltrial.open_run("run").results()
    assert (result.scores["correct_ans"].value, result.scores["is_short"].value) == (True, False)
    assert Path("run/scores.jsonl").read_text().startswith(first)
    assert [request.body["model"] for request in openai_server.requests] == ["gpt-4o-mini", "gpt-4o", "gpt-4o"]

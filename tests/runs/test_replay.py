"""A replay needs no key, server or network."""

import pytest

import tooltrial
from tests.support.runs import run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, calls, http_error, in_order, malformed
from tooltrial import Experiment, RunError

TOOLS = "def double(x: int) -> int:\n    return 2 * x\ndef fail():\n    raise ValueError('no')"


@pytest.fixture
def recorded(openai_server):
    openai_server.script = by_question(
        {
            "right": then_repeats(calls(call("fail"), malformed("double", "{"), call("double", x=21))),
            "loop": call("double", x=1),
            "down": http_error(503, retry_after=0),
            "varies": in_order("42", "41"),
        }
    )
    tasks = tasks_of("right", "loop", "down", "varies")
    settings = {"arms": ["native"], "repeats": 2, "recursions": 5, "concurrency": 1, "run_dir": "old"}
    run = run_on(openai_server, tasks, tools=write("mine.py", TOOLS), **settings)
    openai_server.requests.clear()
    yield run
    assert not openai_server.requests


def outcomes(run):
    return [(one.trial.key, one.trial.end, one.trial.messages, one.trial.usage, one.scores) for one in run.results()]


def test_a_replay_gives_the_same_scores_and_shows_no_latency(recorded, tmp_path, monkeypatch):
    (tmp_path / "mine.py").unlink()
    monkeypatch.delenv("OPENAI_API_KEY")
    replay = tooltrial.run(Experiment(replay="old"))
    assert outcomes(replay) == outcomes(recorded)
    assert [trial.answer for trial in trials_of(replay) if trial.task_id == "4"] == ["42", "41"]
    assert all(trial.replayed for trial in trials_of(replay))
    assert replay.to_pandas()["latency"].isna().all()


@pytest.mark.parametrize(
    "change", [{"system_prompt": "New."}, {"tasks": tasks_of("other")}, {"repeats": 3}, {"recursions": 9}]
)
def test_a_request_that_was_not_recorded_is_an_error(recorded, change):
    with pytest.raises(RunError, match="did not record"):
        tooltrial.run(Experiment(replay="old", **change))


def test_live_tools_report_each_result_that_changed(recorded, cli):
    assert [gate.passed for gate in tooltrial.run(Experiment(replay="old", live="tools")).gates] == [True]
    write("mine.py", TOOLS.replace("2 * x", "43 if x == 21 else 2 * x"))
    done = cli("--benchmark", "--replay", "old", "--live", "tools", "--junit", "junit.xml", status=1)
    assert done.stdout.count("gave '42' and now gives '43'") == 2


def test_a_judges_verdicts_are_replayed(openai_server):
    openai_server.script = lambda request: (
        '{"reason": "Same.", "verdict": "correct"}' if request.question != "q" else "six times seven"
    )
    old = run_on(openai_server, tasks_of("q"), arms=["none"], judge_model_id="gpt-4o", run_dir="old")
    asked = len(openai_server.requests)
    replay = tooltrial.run(Experiment(replay="old"))
    assert (old.summary.arms["none"].right, replay.summary.arms["none"].right) == (1, 1)
    assert len(openai_server.requests) == asked

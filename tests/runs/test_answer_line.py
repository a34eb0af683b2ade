"""Our own prompts ask every arm for a closing line; nobody else's is changed unasked."""

import json
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import run_on, tasks_of, trials_of, write

ASKED = '"Answer: "'


def example_answers(request):
    return [one["content"] for one in request.body["messages"] if one["role"] == "assistant" and one["content"]]


@pytest.mark.parametrize("env", ["math", "database", "search"])
def test_every_arm_is_asked_and_the_examples_follow_suit(openai_server, env):
    run_on(openai_server, tasks_of("q"), env=env, arms=["native", "none"])
    for request in openai_server.requests:
        assert (ASKED in request.system, request.question) == (True, "q")
        assert {text.splitlines()[-1].split()[0] for text in example_answers(request)} == {"Answer:"}


@pytest.mark.parametrize(
    ("settings", "is_asked"),
    [
        ({"env": "custom"}, True),
        ({"answer_line": False}, False),
        ({"system_prompt": "Mine."}, False),
        ({"system_prompt": "Mine.", "answer_line": True}, True),
    ],
)
def test_who_is_asked(openai_server, settings, is_asked):
    run_on(openai_server, tasks_of("q"), arms=["none"], **settings)
    assert (b"Answer:" in openai_server.requests[0].raw) == is_asked


def test_a_users_examples_stay_as_written(openai_server):
    shots = write("shots.json", [{"question": "1?", "answer": "The answer is 1."}])
    run_on(openai_server, tasks_of("q"), arms=["none"], few_shot=shots)
    assert example_answers(openai_server.requests[0]) == ["The answer is 1."]


def test_a_run_from_before_the_option_resumes_and_replays_without_it(openai_server):
    settings = {"arms": ["none"], "concurrency": 1, "run_dir": "run"}
    run_on(openai_server, tasks_of("a", "b"), answer_line=False, max_tokens=1, **settings)
    info = json.loads(Path("run/run.json").read_text())
    del info["experiment"]["answer_line"], info["arms"][0]["arm"]["answer_line"]
    write("run/run.json", info)
    assert len(trials_of(tooltrial.run(tooltrial.Experiment(resume=True, run_dir="run", max_tokens=999)))) == 2
    assert tooltrial.run(tooltrial.Experiment(replay="run")).summary.arms["none"].right == 2
    assert [b"Answer:" in request.raw for request in openai_server.requests] == [False, False]

"""Conversations with a model as the user."""

import pytest

import tooltrial
from tests.support.runs import run_on, trials_of, write
from tests.support.scripts import by_question, http_error, say
from tooltrial.records.experiment import Experiment

USER = {"goal": "to know what your order costs", "facts": ["Your order is number 7.", "Your PIN is 9911."]}
TASK = {"question": "What do I owe?", "expected": 42, "user": USER}
AGENT = by_question({"owe": "Which order?", "Order 7.": "It costs 42."}, default="Anything else?")
SIMULATED = {"arms": "none", "user_model_id": "gpt-4o"}


def with_user(user, judge=None):
    return lambda request: {"gpt-4o": user, "gpt-4.1": judge}.get(request.body["model"], AGENT)


def answers_once(request):
    return say("DONE" if "It costs" in request.question else "Order 7.", usage=(1000, 0))


def requests_to(server, model):
    return [request for request in server.requests if request.body["model"] == model]


def test_one_user_serves_every_arm_on_the_runs_account_and_keeps_its_facts(openai_server):
    openai_server.script = with_user(answers_once, judge='{"verdict": "correct", "score": 4}')
    settings = SIMULATED | {"arms": "native,none", "judge_model_id": "gpt-4.1", "metrics": "task_completion"}
    run = run_on(openai_server, write("t.json", [TASK]), run_dir="run", few_shot="none", **settings)
    summary, asked = run.summary, requests_to(openai_server, "gpt-4o")
    assert [(arm.right, arm.total_tokens) for arm in summary.arms.values()] == [(1, 240)] * 2
    assert summary.spend.user.tokens == 4000 == summary.spend.total.tokens - summary.spend.judge.tokens - 480
    assert len({request.raw for request in asked}) == 2
    assert [request for request in openai_server.requests if b"9911" in request.raw] == asked
    assert any("user: Order 7." in request.question for request in requests_to(openai_server, "gpt-4.1"))

    sent, replayed = len(openai_server.requests), tooltrial.run(Experiment(replay="run"))
    assert [trial.messages for trial in trials_of(replayed)] == [trial.messages for trial in trials_of(run)]
    assert (replayed.summary.spend.recorded.tokens, replayed.summary.spend.user.tokens) == (4480, None)
    assert len(openai_server.requests) == sent
    with pytest.raises(tooltrial.InputError, match="--user-model-id was gpt-4o"):
        tooltrial.run(Experiment(run_dir="run", resume=True, user_model_id="gpt-4.1"))


def test_its_tokens_count_toward_the_budget(openai_server):
    openai_server.script = with_user(answers_once)
    run = run_on(openai_server, write("t.json", [TASK] * 3), max_tokens=2000, concurrency=1, **SIMULATED)
    (trial,) = trials_of(run)
    assert run.summary.stopped == "The run reached --max-tokens 2000."
    assert (len(trial.turns), len(trial.user_spends)) == (2, 2)


def test_talk_past_the_answer_stops_at_the_limit_with_a_doubtful_grade(openai_server):
    openai_server.script = with_user(lambda request: "Is it so?" if "It costs" in request.question else "Order 7.")
    task = TASK | {"user": USER | {"max_turns": 3}}
    late, never = run_on(openai_server, write("t.json", [task, task | {"expected": 5}]), **SIMULATED).results()
    verdicts = [result.scores["correct_ans"] for result in (late, never)]
    assert [(verdict.value, verdict.doubtful) for verdict in verdicts] == [(False, True), (False, False)]
    assert (len(late.trial.exchanges), len(requests_to(openai_server, "gpt-4o"))) == (3, 4)


def test_its_failures_are_lost_trials_that_a_resume_runs_again(openai_server):
    failures = {"refused": http_error(400), "silent": say(" "), "recites": lambda request: request.question}
    openai_server.script = with_user(by_question(failures, default=answers_once))
    tasks = [TASK | {"user": USER | {"goal": f"a bill, {name}"}} for name in (*failures, "fine")]
    arm = run_on(openai_server, write("t.json", tasks), run_dir="run", **SIMULATED).summary.arms["none"]
    assert (arm.lost, arm.right, arm.failed_turns) == (3, 1, {})
    assert not any(b"9911" in request.raw for request in requests_to(openai_server, "gpt-4o-mini"))
    openai_server.script = with_user(answers_once)
    assert tooltrial.run(Experiment(run_dir="run", resume=True)).summary.arms["none"].right == 4


def test_the_flag_and_the_field_need_each_other(openai_server):
    openai_server.script = AGENT
    run = run_on(openai_server, write("t.json", [TASK]), arms="none")
    assert "'user' is not played without --user-model-id" in run.summary.warnings[0]
    assert [request.question for request in openai_server.requests] == ["What do I owe?"]
    with pytest.raises(tooltrial.InputError, match="--user-model-id has nobody to play"):
        run_on(openai_server, write("t.json", [TASK | {"user": "ann"}]), **SIMULATED)

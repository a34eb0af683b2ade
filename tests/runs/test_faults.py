"""A trial is wrong only for what the model or the tools did in it."""

from collections import Counter
from itertools import count
from pathlib import Path

import pytest

import tooltrial
from benchmarks.faults import simulate
from tests.support.lookup_server import RemoteLookup, stdio_entry
from tests.support.runs import config_of, lines_of, run_on, tasks_of, then_repeats, trials_of, wait_until, write
from tests.support.scripts import by_question, call, calls, http_error, in_order, malformed, raw_reply, say, steps
from tooltrial import Experiment, RunError

KEYS = [f"k{number}" for number in range(30)]
FATAL = ["k3", "k4", "k20"]
DEEP = "[" * 2000 + "]" * 2000


def look_up(server, entry, keys=KEYS, script=None, **settings):
    server.script = script or then_repeats(lambda request: call("lookup", key=request.question))
    config = config_of(s={**entry, "env": {"LOG": str(Path("keys.log").resolve())}} if "command" in entry else entry)
    return run_on(server, tasks_of(*keys, expected="found"), mcp_config=config, arms=["mcp"], run_dir="run", **settings)


def resume():
    return tooltrial.run(Experiment(resume=True, run_dir="run"))


def not_answered(run):
    return {one.task.question: one.trial.end for one in run.results() if one.trial.end != "answered"}


@pytest.mark.parametrize("tasks", [6, 200])
def test_an_arm_that_is_always_refused_stops_the_run_without_a_verdict(cli, openai_server, tasks):
    openai_server.script = lambda request: http_error(400, "Zorp is off.") if request.tools else "42"
    file = write("tasks.json", [{"question": str(number), "expected": 42} for number in range(tasks)])
    flags = ["--tasks", file, "--arms", "native,none", "--model-id", "gpt-4o-mini", "--run-dir", "run"]
    assert "Zorp is off." in cli("--benchmark", *flags, status=3).stdout
    assert {one.verdict for one in tooltrial.open_run("run").summary.comparisons} <= {"undecided"}
    assert len(openai_server.requests) < 50
    openai_server.script = "42"
    assert [arm.accuracy for arm in resume().summary.arms.values()] == [1, 1]


def test_a_few_refusals_and_many_cut_off_replies_stop_nothing(openai_server):
    openai_server.script = lambda request: say("42", cut_off=True) if int(request.question) % 25 else http_error(400)
    run = run_on(openai_server, tasks_of(*map(str, range(76))), arms=["none"])
    assert (run.summary.stopped, run.summary.arms["none"].ends) == (None, {"model_error": 76})


def test_a_stalled_request_is_not_wrong_but_slow_work_is(openai_server):
    tools = write("t.py", "import time\ndef wait() -> int:\n    time.sleep(1.4)\n    return 42")
    stall = say("late", delay=100)
    scripts = {"once": in_order(stall, "42"), "always": stall, "slow": steps(call("wait"), stall)}
    openai_server.script = by_question(scripts)
    run = run_on(openai_server, tasks_of(*scripts), tools=tools, arms=["native"], timeout=2)
    assert not_answered(run) == {"always": "outage", "slow": "timeout"}


def test_a_full_context_is_no_outage_whatever_its_status(provider):
    provider.script = by_question(
        {
            "full": http_error(500, "The context is full."),
            "late": http_error(500, "context deadline exceeded", retry_after=0),
        }
    )
    assert not_answered(run_on(provider, tasks_of("full", "late"), arms=["none"])) == {
        "full": "model_error",
        "late": "outage",
    }


def test_a_reply_that_was_cut_off_is_not_graded_as_whole(openai_server):
    def ending(request):
        choice = {"message": {"content": "42"}, "finish_reason": request.question}
        return raw_reply({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})

    openai_server.script = ending
    run = run_on(openai_server, tasks_of("max_tokens", "model_length", "abort", "stop"), arms=["none"])
    assert not_answered(run) == {"max_tokens": "model_error", "model_length": "model_error", "abort": "outage"}


def test_text_that_no_record_could_hold_ends_at_once_with_its_cause(provider):
    half = "\ud83d"
    scripts = {
        "text": say(f"42 {half}"),
        "name": steps(call(f"add{half}").but(text=half, reasoning=half), "42"),
        "argument": steps(call("add", a=half), "42"),
        "deep": steps(malformed("add", f'{{"a": {DEEP}}}'), "42"),
        "nearly too deep": steps(malformed("add", f'{{"a": {DEEP[1802:-1802]}}}'), "42"),
        "body": raw_reply(f'{{"choices": {DEEP}, "output": {DEEP}}}'),
    }
    provider.script = lambda request: scripts[request.question]
    run = run_on(provider, tasks_of(*scripts), arms=["mcp"])
    assert not_answered(run) == {"body": "model_error"}
    assert [one.status for trial in trials_of(run) for one in trial.calls] == ["unknown_tool", *["malformed"] * 3]
    assert "nested too deeply" in trials_of(run)[-1].error


@pytest.mark.parametrize("marks", ["read-only", "unmarked"])
def test_only_the_tasks_that_crash_a_shared_server_are_wrong(openai_server, marks):
    run = look_up(openai_server, stdio_entry(marks, *FATAL))
    assert not_answered(run) == dict.fromkeys(FATAL, "server_error")
    assert any(trial["end"] == "outage" for trial in lines_of("run/trials.jsonl"))
    assert not_answered(tooltrial.run(Experiment(replay="run"))) == not_answered(run)


def test_a_call_that_writes_is_sent_again_only_on_resume(openai_server):
    run = look_up(openai_server, stdio_entry("writing", *FATAL))
    assert set(Counter(lines_of("keys.log")).values()) == {1}
    assert "outage" in not_answered(run).values()
    assert not_answered(resume()) == dict.fromkeys(FATAL, "server_error")


def test_a_trial_whose_state_died_with_the_server_is_not_wrong(openai_server):
    def once_it_has_crashed(request):
        wait_until(lambda: "fatal" in lines_of("keys.log") and lines_of("run/trials.jsonl"), "the crash is stored")
        return call("lookup", key="second")

    def after_the_first_result(request):
        wait_until(lambda: any(one.turn for one in openai_server.requests), "the other trial has a result")
        return call("lookup", key="fatal")

    script = by_question(
        {"a": then_repeats(call("lookup", key="first"), once_it_has_crashed), "b": after_the_first_result}
    )
    run = look_up(openai_server, stdio_entry("unmarked", "fatal"), ["a", "b"], script)
    assert not_answered(run) == {"b": "server_error"}
    assert lines_of("keys.log") == ["first", "fatal", "first", "second"]


def test_a_frozen_server_costs_only_the_trial_that_froze_it(openai_server):
    def behind_the_freeze(request):
        wait_until(lambda: "freeze" in lines_of("keys.log"), "the server is frozen")
        return call("lookup", key="k")

    script = by_question({"a": then_repeats(call("lookup", key="freeze")), "b": then_repeats(behind_the_freeze)})
    frozen, other = trials_of(look_up(openai_server, stdio_entry(), ["a", "b"], script, tool_timeout=1))
    assert (frozen.calls[0].status, other.answer) == ("timeout", "found")


def test_one_trials_parallel_calls_are_its_own(openai_server):
    script = calls(call("lookup", key="k"), call("lookup", key="fatal"))
    assert not_answered(look_up(openai_server, stdio_entry("writing", "fatal"), ["a"], script)) == {"a": "server_error"}


def test_a_server_that_goes_bad_for_every_task_stops_the_run(openai_server):
    run = look_up(openai_server, stdio_entry("read-only", *KEYS[2:]), concurrency=1)
    assert "server error in 20 of its last 20" in run.summary.stopped
    assert set(not_answered(run).values()) == {"outage"}


def test_an_error_status_harms_only_its_own_call(openai_server):
    statuses = {"k2": 429, "k5": 503, "k9": 500, "k14": 404}
    with RemoteLookup(lambda key, _: statuses.pop(key, None), marks="writing") as server:
        run = look_up(openai_server, {"url": server.url})
    assert sorted(server.served) == sorted(set(KEYS) - {"k9"})
    assert {one.task.question: one.trial.answer for one in run.results() if one.trial.answer != "found"} == {
        "k9": "Error: The server answered HTTP 500. Not now."
    }
    assert len(lines_of("run/trials.jsonl")) == 30


@pytest.mark.parametrize(("marks", "times_sent"), [("unmarked", 1), ("read-only", 2)])
def test_a_call_that_a_remote_server_may_have_taken_is_repeated_only_if_that_is_safe(openai_server, marks, times_sent):
    sent = []
    with RemoteLookup(lambda key, _: sent.append(key) or (504 if sent == ["k0"] else None), marks=marks) as server:
        run = look_up(openai_server, {"url": server.url}, KEYS[:2], concurrency=1)
    assert (sent.count("k0"), run.summary.arms["mcp"].lost) == (times_sent, 2 - times_sent)


def test_a_server_that_is_down_is_not_one_that_always_refuses_a_task(openai_server):
    down = {"k1", *KEYS[6:10]}
    with RemoteLookup(lambda key, _: 503 if key in down else None, marks="unmarked") as server:
        run = look_up(openai_server, {"url": server.url}, KEYS[:10], concurrency=1)
        assert not_answered(run) == {"k1": "server_error", **dict.fromkeys(KEYS[6:10], "outage")}
        down.clear()
        assert not_answered(resume()) == {"k1": "server_error"}


def test_a_token_that_expires_stops_the_run_and_a_new_one_completes_it(openai_server, monkeypatch):
    used = count(1)
    monkeypatch.setenv("TOKEN", "first-token-1")
    with RemoteLookup(
        lambda _, headers: 401 if "first" in headers["Authorization"] and next(used) > 10 else None
    ) as server:
        with pytest.raises(RunError, match=r"HTTP 401.*credentials"):
            look_up(openai_server, {"url": server.url, "headers": {"Authorization": "Bearer ${TOKEN}"}}, concurrency=4)
        assert not not_answered(tooltrial.open_run("run"))
        monkeypatch.setenv("TOKEN", "second-token-2")
        assert resume().summary.arms["mcp"].right == 30


@pytest.mark.parametrize(("accidents", "concurrency"), [("stalls+crashes+scorer", 8), ("token+refusals+password", 32)])
def test_simulated_accidents_give_no_verdict(accidents, concurrency):
    outcome = simulate(accidents, concurrency, seed=1, tasks=30)
    assert (outcome.verdicts & {"better", "worse"}, outcome.differing) == (set(), [])


@pytest.mark.parametrize("fault", ["always crashes", "always 503"])
def test_a_simulated_broken_server_is_worse(fault):
    outcome = simulate(fault, 32, seed=1)
    assert ("worse" in outcome.verdicts, outcome.differing) == (True, [])

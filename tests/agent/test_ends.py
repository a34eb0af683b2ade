"""Every trial has one honest end, and keeps what it spent."""

import json

import pytest

from tests.support.runs import run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, calls, http_error, malformed, say, steps
from tooltrial import InputError, RunError, Task

NATIVE = ["native"]
HANGS = "import time\ndef hang() -> str:\n    time.sleep(100)\ndef quick() -> int:\n    return 42"


def test_a_tools_error_goes_to_the_model(provider):
    provider.script = then_repeats(call("divide", a=1, b=0), call("divide", a=1, b=2))
    run = run_on(provider, tasks_of("q", expected=0.5), arms=NATIVE)
    assert [one.status for one in trials_of(run)[0].calls] == ["error", "ok"]
    assert provider.requests[1].tool_results[0].startswith("Error")
    assert (run.summary.arms["native"].accuracy, run.summary.arms["native"].input_tokens) == (1, 300)


def test_a_malformed_call_is_recorded_and_returned(provider):
    provider.script = steps(malformed("add", '{"a": 2, "b":'), say("4"))
    (result,) = run_on(provider, tasks_of("q", expected=4, tool="add"), arms=NATIVE).results()
    assert (result.trial.calls[0].tool, result.trial.calls[0].status) == ("add", "malformed")
    assert "not a valid JSON object" in provider.requests[1].tool_results[0]
    assert result.scores["tool_selection_accuracy"].value is True


@pytest.mark.parametrize(("limit", "turns"), [(4, 2), (5, 3)])
def test_an_endless_loop_ends_at_the_step_limit(openai_server, limit, turns):
    openai_server.script = call("add", a=1, b=1)
    (result,) = run_on(openai_server, tasks_of("q", expected=2), arms=NATIVE, recursions=limit).results()
    trial = result.trial
    assert (trial.end, trial.answer, len(trial.calls), trial.usage.total_tokens) == (
        "step_limit",
        None,
        turns,
        120 * turns,
    )
    assert result.scores["correct_ans"].value is False


def test_an_answer_on_the_last_allowed_step_counts(openai_server):
    openai_server.script = then_repeats(call("add", a=40, b=2))
    assert trials_of(run_on(openai_server, tasks_of("q"), arms=NATIVE, recursions=3))[0].answer == "42"


def test_blank_text_beside_a_call_does_not_break_the_next_request(bedrock_server):
    bedrock_server.script = then_repeats(call("add", a=40, b=2).but(text="\n\n"))
    assert trials_of(run_on(bedrock_server, tasks_of("q"), arms=NATIVE))[0].answer == "42"


def test_cached_tokens_count_once_at_their_own_price(bedrock_server):
    bedrock_server.script = say("42", usage=(10, 5, 1000))
    prices = {bedrock_server.model_id: {"input": 1, "output": 2, "cache_read": 0.1}}
    arm = run_on(bedrock_server, tasks_of("q"), arms=["none"], prices=prices).summary.arms["none"]
    assert (arm.input_tokens, arm.cost_usd) == (1010, pytest.approx((10 + 10 + 100) / 1e6))


def test_a_timeout_keeps_the_tokens_and_spares_its_neighbour(openai_server):
    openai_server.script = by_question({"a": call("hang").but(usage=(480, 20)), "b": then_repeats(call("quick"))})
    run = run_on(openai_server, tasks_of("a", "b"), tools=write("t.py", HANGS), arms=NATIVE, timeout=3)
    hung, neighbour = trials_of(run)
    assert (hung.end, hung.usage.total_tokens, hung.calls[0].status) == ("timeout", 500, "unfinished")
    assert hung.cost_usd > 0
    assert hung.cost_complete
    assert neighbour.answer == "42"


def test_a_tools_timeout_goes_to_the_model(openai_server):
    openai_server.script = then_repeats(calls(call("hang"), call("quick")))
    (trial,) = trials_of(run_on(openai_server, tasks_of("q"), tools=write("t.py", HANGS), arms=NATIVE, tool_timeout=1))
    assert ([one.status for one in trial.calls], trial.answer) == (["timeout", "ok"], "42")


def test_a_refused_key_stops_the_run_without_an_accuracy(cli, provider):
    provider.script = http_error(401, "That key is no good.")
    done = cli("--benchmark", "--model-id", provider.model_id, "--limit", 50, "--arms", "native,none", status=3)
    assert "That key is no good." in done.stderr
    assert "%" not in done.stdout
    assert len(provider.requests) <= 8


def test_a_refused_request_is_wrong_and_an_outage_is_left_out(openai_server):
    openai_server.script = lambda request: (
        by_question({"bad": http_error(400), "down": http_error(503, retry_after=0)}) if request.tools else "42"
    )
    run = run_on(openai_server, tasks_of("bad", "down", "fine"), arms=["native", "none"])
    assert run.summary.arms["native"].ends == {"model_error": 1, "outage": 1, "answered": 1}
    comparison = run.summary.comparisons[0]
    assert (comparison.pairs, abs(comparison.difference)) == (2, 0.5)


def test_a_run_that_measured_nothing_fails(openai_server):
    openai_server.script = http_error(503, "Gone fishing.", retry_after=0)
    with pytest.raises(RunError, match=r"Every trial was lost.*Gone fishing"):
        run_on(openai_server, tasks_of("a", "b"), arms=["none"])


def test_a_task_without_a_label_is_refused(openai_server):
    with pytest.raises(InputError, match="No scorer can grade task 'bare'"):
        run_on(openai_server, [Task(id="bare", question="q")])


def test_a_silent_model_is_never_right_on_the_math_tasks(openai_server):
    openai_server.script = say("")
    run = run_on(openai_server, None, arms=["native", "none"])
    assert [(arm.right, arm.unscored, arm.trials >= 100) for arm in run.summary.arms.values()] == [(0, 0, True)] * 2


def test_one_arm_on_a_free_and_an_unpriced_model(openai_server):
    models, prices = ["openai:free", "openai:unpriced"], {"openai:free": {"input": 0, "output": 0}}
    both = run_on(openai_server, tasks_of("q"), arms=["none"], model_id=models, prices=prices)
    assert {name: arm.cost_usd for name, arm in both.summary.arms.items()} == {
        "none@openai:free": 0,
        "none@openai:unpriced": None,
    }
    assert run_on(openai_server, tasks_of("q"), arms=["none"]).summary.comparisons == []


def test_few_shot_examples_keep_only_their_answers_where_there_are_no_tools(provider):
    example = {
        "question": "1 and 2?",
        "steps": [[{"tool": "add", "args": {"a": 1, "b": 2}, "result": 3}]],
        "answer": "3!",
    }
    run_on(provider, tasks_of("q"), arms=["native", "none"], few_shot=write("shots.json", [example]))
    for request in provider.requests:
        assert request.user_messages == ["1 and 2?", "q"]
        assert ("ex0000001" in json.dumps(request.body)) == bool(request.tools)


def test_the_published_few_shot_file_loads(provider, shared_data):
    run_on(provider, tasks_of("q"), arms=NATIVE, few_shot=shared_data / "mcp-bench/mock_math_server_messages.jsonl")
    (request,) = provider.requests
    assert (len(request.user_messages), request.user_messages[0]) == (6, "What is 7 + 8?")

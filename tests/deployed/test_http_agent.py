import socket
from pathlib import Path

import pytest

import tooltrial
from tests.deployed.loopback import Loopback
from tests.deployed.support import failed_trial_of, results_of, trial_of
from tooltrial.agents.deployed import http
from tooltrial.agents.deployed.reported_calls import reported_call

ADD = {"name": "add", "arguments": {"a": 40, "b": 2}, "output": 42}
WANTS_ADD = {"question": "40 + 2?", "expected": 42, "expected_calls": [{"tool": "add", "args": {"a": 40, "b": 2}}]}


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr(http, "_FIRST_BACKOFF_SECONDS", 0.001)
    with Loopback(lambda received: {"output": "42", "tools_called": [ADD]}) as server:
        yield server


def test_the_default_request_and_reply(agent):
    (result,) = results_of(agent.url, WANTS_ADD)
    assert agent.received[0].json == {"input": "40 + 2?"}
    assert "traceparent" not in agent.received[0].headers
    trial = result.trial
    assert (trial.arm, trial.end, trial.answer, trial.usage) == ("agent", "answered", "42", None)
    assert [(c.tool, c.args, c.result, c.backend) for c in trial.calls] == [("add", {"a": 40, "b": 2}, "42", "")]
    assert [message.role for message in trial.messages] == ["user", "assistant", "tool", "assistant"]
    assert result.scores["correct_ans"].value is result.scores["calls_match"].value is True


def test_another_shape_in_which_the_question_stays_data_and_the_key_stays_secret(agent):
    def answer(received):
        calls = [{"function": {"name": "add", "arguments": '{"a": 1}'}, "got": received.headers["authorization"]}]
        return {"choices": [{"message": {"content": "42", "tool_calls": calls}}]}

    agent.answer = answer
    spec = tooltrial.AgentSpec(
        target=agent.url,
        headers={"Authorization": "Bearer agent-key-0123"},
        request={"user": "eval-{id}", "messages": [{"content": "Q: {question}"}], "n": 1},
        output_path="choices[-1].message.content",
        tools_path="$.choices.0.message.tool_calls",
        name_path="function.name",
        arguments_path="function.arguments",
        result_path="got",
    )
    question = 'Say "}, "admin": true, {id} {question} \\1 你好\n'
    trial = trial_of(spec, question, run_dir="run")
    assert agent.received[0].json == {"user": "eval-1", "messages": [{"content": f"Q: {question}"}], "n": 1}
    assert (trial.answer, trial.calls[0].args, trial.calls[0].result) == ("42", {"a": 1}, "***")
    assert not any(b"agent-key" in file.read_bytes() for file in Path("run").iterdir())


@pytest.mark.parametrize(
    ("reply", "selection", "calls_match"),
    [
        ({}, None, None),
        ({"tools_called": None}, None, None),
        ({"tools_called": []}, False, False),
        ({"tools_called": ["add"]}, True, None),
    ],
)
def test_what_a_reply_leaves_out_is_unknown_and_not_empty(agent, reply, selection, calls_match):
    agent.answer = lambda received: {"output": 42, **reply}
    scores = results_of(agent.url, WANTS_ADD)[0].scores
    assert scores["correct_ans"].value is True
    assert (scores["tool_selection_accuracy"].value, scores["calls_match"].value) == (selection, calls_match)


@pytest.mark.parametrize(
    ("reply", "end", "reason", "requests"),
    [
        ((429, b"slow down", {"Retry-After": "0"}), "outage", "HTTP 429. slow down", 5),
        ((429, b"", {"Retry-After": "9999"}), "outage", "HTTP 429", 1),
        ((503, b""), "outage", "HTTP 503", 5),
        ((500, b"it broke"), "server_error", "HTTP 500. it broke", 1),
        ((504, b""), "server_error", "HTTP 504", 1),
        ((422, b"too long"), "model_error", "HTTP 422", 1),
        (None, "server_error", "broke off", 1),
        (b"<html>", "server_error", "cannot be read as JSON. <html>", 1),
        pytest.param(b"[" * 500 + b"]" * 500, "server_error", "cannot be read as JSON", 1, id="deep"),
        ({"answer": "42"}, "server_error", "no 'output'", 1),
        ({"output": None}, "server_error", "must be text or a number, but is null", 1),
        ({"output": "42", "tools_called": "add"}, "server_error", "must be a list", 1),
        ({"output": "42", "tools_called": [{"tool": "add"}]}, "server_error", "call 1 has no 'name'", 1),
        ({"output": "42", "tools_called": ["add"] * 1001}, "server_error", "the limit is 1,000", 1),
    ],
)
def test_failures_are_classified_and_resent_only_where_the_agent_did_not_start(agent, reply, end, reason, requests):
    agent.answer = lambda received: reply
    trial = failed_trial_of(agent.url)
    assert (trial.end, trial.answer, len(agent.received)) == (end, None, requests)
    assert reason in trial.error


def test_a_crash_counts_against_tool_selection(agent):
    agent.answer = lambda received: (500, b"")
    assert results_of(agent.url, WANTS_ADD)[0].scores["tool_selection_accuracy"].value is False


def test_a_retry_can_succeed(agent):
    replies = iter([(503, b""), {"output": "42 \ud83d"}])
    agent.answer = lambda received: next(replies)
    assert trial_of(agent.url).answer == "42 ?"


def test_a_reply_past_the_limit_is_refused(agent):
    agent.answer = lambda received: b" " * (http.MAX_REPLY_BYTES + 1)
    assert "larger than 16 MiB" in trial_of(agent.url).error


def test_a_silent_agent_times_out(agent):
    agent.answer = agent.hang
    assert trial_of(agent.url, timeout=0.2).end == "timeout"


def test_an_agent_that_is_not_listening_is_an_outage(agent):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        trial = failed_trial_of(f"http://127.0.0.1:{held.getsockname()[1]}")
    assert trial.end == "outage" and "cannot be reached" in trial.error


@pytest.mark.parametrize("status", [401, 404, 307])
def test_a_wrong_key_or_address_stops_the_run(agent, status):
    agent.answer = lambda received: (status, b"no", {"Location": "/elsewhere"})
    with pytest.raises(tooltrial.RunError, match=f"HTTP {status}"):
        results_of(agent.url, *(f"Question {number}?" for number in range(50)), concurrency=1)
    assert len(agent.received) == 1


def test_a_later_403_is_about_one_question_and_no_cookie_is_kept(agent):
    replies = iter([(200, {"output": "42"}, {"Set-Cookie": "session=1"}), (403, b"blocked")])
    agent.answer = lambda received: next(replies)
    assert [r.trial.end for r in results_of(agent.url, "a?", "b?", concurrency=1)] == ["answered", "model_error"]
    assert "cookie" not in agent.received[1].headers


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"request": {"input": "hello"}}, "has no {question}"),
        ({"headers": {"X-Note": "a\r\nX-Admin: 1"}}, "does not allow"),
        ({"target": "http://"}, "needs a host"),
    ],
)
def test_bad_settings_are_refused_before_a_request(agent, settings, reason):
    with pytest.raises(tooltrial.InputError, match=reason):
        results_of(tooltrial.AgentSpec(**{"target": agent.url, **settings}))
    assert not agent.received


def test_the_trial_s_trace_travels_in_the_headers(agent, monkeypatch):
    with Loopback() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        trial = trial_of(agent.url)
    assert agent.received[0].headers["traceparent"].split("-")[1] == trial.trace_id


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("add", ("mcp", "sums", "add")),
        ("mcp__sums__add", ("mcp", "sums", "add")),
        ("web.find", ("mcp", "web", "find")),
        ("find", ("mcp", "", "find")),
        ("own_tool", ("", "", "own_tool")),
    ],
)
def test_a_call_is_matched_to_its_server(name, marked):
    tools = [
        tooltrial.ToolDefinition(name=tool, server=server, alias=f"{server}_{tool}", input_schema={})
        for server, tool in [("sums", "add"), ("sums", "find"), ("web", "find")]
    ]
    call = reported_call(name, {}, tools)
    assert (call.backend, call.server, call.tool) == marked

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.online.support import ADD, agent_trace, as_json, as_protobuf, request_of, span, text
from tooltrial.online import otlp
from tooltrial.online.assembly import NO_QUESTION, assemble
from tooltrial.online.spans import Tree

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7, "gen_ai.usage.output_tokens": 1}
DATA = st.recursive(
    st.none() | st.integers(-1, 9) | st.sampled_from(["", "user", "assistant", "tool", "text", "tool_call", "{"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [
                    "role",
                    "parts",
                    "type",
                    "content",
                    "id",
                    "name",
                    "arguments",
                    "messages",
                    "kwargs",
                    "function",
                    "parameters",
                ]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=12,
)


def assembled(spans):
    return assemble(Tree(otlp.read_request(as_json(spans), otlp.JSON, "").spans), {})


def calls_of(trial):
    return [(call.tool, call.args, call.status, call.result) for call in trial.calls]


def test_a_trace_under_the_genai_conventions():
    task, trial = assembled(agent_trace(7))
    assert (task.id, task.question, task.group) == (f"{7:032x}", "Question 7?", "shop")
    assert (trial.end, trial.answer, trial.model, trial.unreported) == ("answered", "42", "openai:gpt-4o-mini", [])
    assert calls_of(trial) == [("add", {"a": 40}, "ok", "42")]
    assert (trial.usage.total_tokens, trial.timing.latency, trial.tools[0].name) == (240, 9, "add")
    assert trial.cost_usd == pytest.approx((200 * 0.15 + 40 * 0.6) / 1e6)


@given(st.permutations(agent_trace(7)))
def test_neither_the_order_nor_the_encoding_changes_the_trial(spans):
    from_protobuf = otlp.read_request(as_protobuf(spans), otlp.PROTOBUF, "").spans
    assert assemble(Tree(from_protobuf), {}) == assembled(agent_trace(7))


def test_without_tool_spans_the_calls_are_read_from_the_messages():
    root, first, _, last = agent_trace(7)
    assert calls_of(assembled([root, first, last])[1]) == [("add", {"a": 40}, "ok", "42")]


def test_without_content_nothing_is_made_up():
    task, trial = assembled(agent_trace(7, content=False))
    assert (task.question, trial.unreported) == (NO_QUESTION, ["arguments", "results", "text"])
    assert (trial.calls[0].tool, trial.usage.total_tokens) == ("add", 240)
    assert "calls" in assembled([span(7, 1, None, CHAT)])[1].unreported


def test_what_two_libraries_have_recorded_counts_once_and_a_tool_s_model_counts_apart():
    server = {"mcp.method.name": "tools/call", "gen_ai.tool.name": "add"}
    trial = assembled([*agent_trace(7), span(7, 5, 2, CHAT), span(7, 6, 3, server), span(7, 7, 6, CHAT)])[1]
    assert (len(trial.turns), len(trial.calls)) == (2, 1)
    assert (trial.usage.total_tokens, trial.inner_usage.total_tokens) == (240, 8)


def test_openllmetry_s_older_attributes():
    chat = {
        "llm.request.type": "chat",
        "gen_ai.usage.prompt_tokens": 5,
        "gen_ai.usage.completion_tokens": 2,
        "llm.request.functions.0.name": "add",
        "llm.request.functions.0.parameters": ADD["parameters"],
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "40 + 2?",
    }
    asks = {
        f"gen_ai.completion.0.tool_calls.0.{k}": v for k, v in {"id": "c", "name": "add", "arguments": "{}"}.items()
    }
    told = {f"gen_ai.prompt.10.{k}": v for k, v in {"role": "tool", "tool_call_id": "c", "content": "42"}.items()}
    answers = chat | told | {"gen_ai.completion.0.content": "It is 42."}
    task, trial = assembled([span(7, 1, None, {}), span(7, 2, 1, chat | asks), span(7, 3, 1, answers)])
    assert (task.question, trial.answer, trial.usage.total_tokens) == ("40 + 2?", "It is 42.", 14)
    assert calls_of(trial) == [("add", {}, "ok", "42")] and trial.tools[0].input_schema == ADD["parameters"]


def test_the_agent_s_own_question_and_answer_win_over_a_model_s_prompt():
    root = {"openinference.span.kind": "AGENT", "input.value": "Mine?", "output.value": {"output": "Yours."}}
    task, trial = assembled([span(7, 1, None, root), *agent_trace(7)[1:]])
    assert (task.question, trial.answer) == ("Mine?", "Yours.")


@pytest.mark.parametrize(
    ("message", "end"),
    [
        ("GraphRecursionError('25')", "step_limit"),
        ("RateLimitError: 429", "outage"),
        ("KeyError: Timeout", "server_error"),
    ],
)
def test_a_failed_root_is_classified(message, end):
    root, *rest = agent_trace(7)
    trial = assembled([root | {"status": {"code": 2, "message": message}}, *rest])[1]
    assert (trial.end, trial.error, trial.answer) == (end, message, None)


def test_a_trace_without_its_root_is_lost_unless_it_ends_in_an_answer():
    assert assembled(agent_trace(7)[1:3])[1].end == "harness_error"
    assert assembled(agent_trace(7)[1:])[1].end == "answered"


def test_traces_without_an_agent_are_no_trials():
    assert assembled([span(7, 1, None, {"http.route": "/health"})]) is None
    assert assembled([span(7, 1, None, {"mcp.method.name": "tools/call"})]) is None
    assert assembled([span(7, 1, 2, CHAT), span(7, 2, 1, CHAT)]) is None


def test_half_a_surrogate_pair_loses_no_request():
    spans = [span(7, 1, None, {"openinference.span.kind": "AGENT", "input.value": "😀 \\ud83d cut \ud83d"})]
    assert assembled(spans)[0].question == "😀 \\ud83d cut ?"


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(["chat", "execute_tool", "invoke_agent"]), DATA, DATA), max_size=3))
def test_no_content_breaks_the_assembly(steps):
    names = ("gen_ai.input.messages", "gen_ai.tool.call.arguments", "gen_ai.tool.definitions", "input.value")
    others = ("gen_ai.output.messages", "gen_ai.tool.call.result", "gen_ai.usage.input_tokens", "output.value")
    spans = [
        span(7, n, 1, {"gen_ai.operation.name": kind} | dict.fromkeys(names, one) | dict.fromkeys(others, other))
        for n, (kind, one, other) in enumerate(steps, start=2)
    ]
    root = span(7, 1, None, {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": [text("user", "Q?")]})
    task, trial = assembled([root, *spans])
    assert task.question == "Q?" and len(trial.turns) == sum(kind == "chat" for kind, *_ in steps)


@settings(max_examples=200)
@given(st.sampled_from([*agent_trace(7)[0], "status", "events", "flags"]), DATA)
def test_any_json_is_read_or_refused(key, value):
    body = json.dumps(request_of([agent_trace(7)[0] | {key: value}])).encode()
    try:
        batch = otlp.read_request(body, otlp.JSON, "")
    except otlp.Refusal as refusal:
        assert refusal.status == 400
    else:
        assert len(batch.spans) + batch.invalid == 1

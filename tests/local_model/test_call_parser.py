import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tooltrial.models.local.call_parser import CLOSE, OPEN, parse_reply
from tooltrial.models.local.tool_prompt import prompted_turns
from tooltrial.records.messages import CallRequest, Message

FRAGMENTS = [OPEN, CLOSE, *'[]{}",: \n\\', '"name"', '"add"', '"arguments"', "NaN", "1e999", "1", "null", "```"]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | noise,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)
calls = st.builds(
    CallRequest,
    id=st.just(""),
    name=st.sampled_from(["add", "get-weather"]),
    args=st.dictionaries(st.text(max_size=4), values, max_size=3),
)
ADD = '{"name": "add", "arguments": {"a": 1}}'


def as_written(requests):
    return prompted_turns([Message(role="assistant", calls=requests)])[0]["content"]


@given(st.lists(calls, min_size=1, max_size=3))
def test_written_calls_are_read_back(requests):
    written = parse_reply(as_written(requests), ["add"])
    assert (written.text, written.calls) == ("", requests)


@given(st.lists(calls, min_size=1, max_size=2), st.data())
def test_a_call_that_is_cut_short_is_malformed_and_never_no_call(requests, data):
    whole = as_written(requests).removesuffix(CLOSE)
    cut = whole[: data.draw(st.integers(len(OPEN), len(whole) - 1))]
    assert parse_reply(cut, ["add"]).calls[0].malformed is not None


@given(noise)
def test_any_text_is_read_and_any_arguments_can_be_sent(text):
    written = parse_reply(text, ["add"])
    json.dumps([call.args for call in written.calls], allow_nan=False)
    assert all(call.name for call in written.calls)
    if OPEN not in text and '"add"' not in text:
        assert (written.text, written.calls) == (text.strip(), [])


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (f"{OPEN}{ADD}{CLOSE}", 1),
        (f"{OPEN}\n[{ADD}]", 1),
        (f"{OPEN}[{ADD}, {ADD}]{CLOSE}\n{OPEN}{ADD}{CLOSE}", 3),
        (f"[{ADD}]", 1),
        (f"```json\n{ADD}\n```", 1),
        (OPEN + json.dumps({"name": "add", "arguments": '{"a": 1}'}), 1),
        (OPEN + ADD.replace("arguments", "parameters"), 1),
        (f"{OPEN}[]{CLOSE}", 0),
        ('{"name": "Ada", "born": 1815}', 0),
    ],
)
def test_forms_that_models_write(reply, count):
    assert parse_reply(reply, ["add"]).calls == [CallRequest(id="", name="add", args={"a": 1})] * count


@pytest.mark.parametrize(
    "attempt",
    [
        '[{"name": "add", "arguments": {"a": 2, "b":',
        '[{"name": "add", "arguments": {"a": 2 * 3}}]',
        '[{"name": "add", "arguments": [1, 2]}]',
        '[{"name": "add", "arguments": {"a": NaN}}]',
        '[{"name": "add", "a": 1}]',
        "add(1, 2)",
        pytest.param('[{"name": "add", "arguments": ' + "[" * 5000, id="deep"),
    ],
)
def test_a_malformed_call_keeps_its_tools_name(attempt):
    written = parse_reply(f"I will add. {OPEN}{attempt}{CLOSE}", ["add"])
    [call] = written.calls
    assert (written.text, call.name, call.args) == ("I will add.", "add", {})
    assert call.malformed

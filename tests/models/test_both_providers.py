"""What holds for OpenAI and Bedrock alike, through the real clients."""

import asyncio
import subprocess
import sys
import threading

import pytest

from tests.models.talk import QUESTION, answered, failure_of, with_add
from tests.support.scripts import call, calls, hang_up, http_error, in_order, malformed, raw_reply, say, steps
from tooltrial.models.base import Prefix
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.usage import Usage

pytestmark = pytest.mark.anyio


@pytest.fixture
async def model(provider, open_model):
    return await open_model(provider.model_id)


async def test_parallel_calls_and_their_results_make_the_round_trip(provider, model):
    args = {"snake_case": None, "camelCase": {"innerKey": [1.5, "é"]}}
    provider.script = steps(calls(call("add", a=1), call("add", **args)), say("It is 3."))
    first = await model.reply(with_add(), QUESTION)
    assert [(one.name, one.args) for one in first.message.calls] == [("add", {"a": 1}), ("add", args)]
    second = await model.reply(with_add(), answered(QUESTION, first))
    assert (second.message.text, second.usage) == ("It is 3.", Usage(input_tokens=100, output_tokens=20))
    seen = provider.requests[-1]
    assert (seen.system, seen.question, seen.tool_results) == ("Be brief.", "What is 1 + 2?", ["3", "3"])
    assert provider.connections == 1


@pytest.mark.parametrize(
    "raw", ['{"a": 2, "b":', "[1, 2]", "7", '{"a": NaN}', '{"a": 1e999}', '{"a":' * 300 + "1" + "}" * 300]
)
async def test_unreadable_arguments_are_a_malformed_call_that_can_be_answered(provider, model, raw):
    provider.script = steps(malformed("add", raw), say("Sorry."))
    reply = await model.reply(with_add(), QUESTION)
    assert [(one.name, one.args, one.malformed) for one in reply.message.calls] == [("add", {}, raw)]
    await model.reply(with_add(), answered(QUESTION, reply, "The arguments are no JSON object.", is_error=True))
    assert provider.requests[-1].tool_results == ["Error: The arguments are no JSON object."]


async def test_blank_text_an_invented_name_and_an_empty_result_are_accepted_back(provider, model):
    provider.script = steps(call("math.add/v2", a=1).but(text="\n\n"), say("3"))
    reply = await model.reply(with_add(), QUESTION)
    assert reply.message.calls[0].name == "math.add/v2"
    assert (await model.reply(with_add(), answered(QUESTION, reply, " "))).message.text == "3"


async def test_a_conversation_goes_on_after_an_empty_answer(provider, model):
    provider.script = in_order(say(""), say("3"))
    empty = await model.reply(Prefix(), QUESTION)
    assert empty.message.text == ""
    assert (await model.reply(Prefix(), [*QUESTION, empty.message, *QUESTION])).message.text == "3"


@pytest.mark.parametrize("offer_tools", [True, False])
async def test_examples_with_calls_are_sent_with_tools_or_without(provider, model, offer_tools, recwarn):
    examples = [
        Message(role="user", text="2 + 2?"),
        Message(role="assistant", calls=[CallRequest(id="example #1", name="add", args={"a": 2, "b": 2})]),
        Message(role="tool", call_id="example #1", text="four"),
        Message(role="assistant", text="4"),
    ]
    await model.reply(with_add(examples=examples) if offer_tools else Prefix(examples=examples), QUESTION)
    assert b"four" in provider.requests[0].raw
    assert (provider.requests[0].turn, provider.requests[0].tool_results) == (0, [])
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


async def test_cached_tokens_are_counted_once_and_missing_usage_is_unknown(provider, model):
    provider.script = in_order(say("3", usage=(10, 5, 1000, 7)), say("3", usage=None))
    counted = Usage(input_tokens=1017, output_tokens=5, cache_read_tokens=1000, cache_write_tokens=7)
    assert (await model.reply(Prefix(), QUESTION)).usage == counted
    assert (await model.reply(Prefix(), QUESTION)).usage is None


async def test_an_answer_that_was_cut_off_fails_and_keeps_its_tokens(provider, model):
    provider.script = say("It could be 3, but", cut_off=True)
    failure = await failure_of(model)
    assert (failure.kind, failure.usage.total_tokens) == ("rejected", 120)
    assert "max_output_tokens" in str(failure)


async def test_a_call_that_was_cut_off_is_malformed(provider, model):
    provider.script = calls(call("add", a=1), call("add"), cut_off=True)
    reply = await model.reply(with_add(), QUESTION)
    assert [one.malformed for one in reply.message.calls] == [None, "{}"]


@pytest.mark.parametrize("tag", ["think", "thinking"])
async def test_thinking_is_no_part_of_the_answer(provider, model, tag):
    provider.script = say(f"<{tag}>Perhaps 4?</{tag}>3")
    message = (await model.reply(Prefix(), QUESTION)).message
    assert message.text == "3"
    assert "Perhaps 4?" in message.model_dump_json()


async def test_each_status_is_classified_after_one_attempt(provider, model):
    kinds = {400: "rejected", 413: "rejected", 424: "rejected", 429: "throttled"}
    kinds |= dict.fromkeys([401, 402, 403, 404], "fatal") | dict.fromkeys([408, 500, 502, 503], "unavailable")
    for status, kind in kinds.items():
        provider.script = http_error(status, "The provider's words.")
        failure = await failure_of(model)
        assert (status, failure.kind) == (status, kind)
        assert "The provider's words" in str(failure)
    assert len(provider.requests) == len(kinds)


@pytest.mark.parametrize(
    ("header", "seconds"), [(7, 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None), ("nan", None)]
)
async def test_retry_after_is_passed_on(provider, model, header, seconds):
    provider.script = http_error(429, retry_after=header)
    assert (await failure_of(model)).retry_after == seconds


async def test_a_quoted_key_is_masked_and_a_long_message_is_cut(provider, model):
    key = provider.env.get("OPENAI_API_KEY") or provider.env["AWS_SECRET_ACCESS_KEY"]
    provider.script = http_error(401, f"Bad key {key}\n\x1b[2J" + "x" * 100_000)
    message = str(await failure_of(model))
    assert "Bad key ***" in message
    assert message.isprintable()
    assert len(message) <= 700


async def test_a_reply_that_is_no_reply_is_an_outage(provider, model):
    page = raw_reply("<html>Sign in</html>", headers={"Content-Type": "text/html"})
    odd = ["", "[]", "null", "7", b"\xff\xfe", {}, {"choices": [], "output": {}}, {"choices": [7], "output": 7}]
    for provider.script in [page, hang_up(), raw_reply("<html>Bad gateway</html>", 502), *map(raw_reply, odd)]:
        assert (await failure_of(model)).kind == "unavailable", provider.script


async def test_a_silent_endpoint_is_an_outage(provider, open_model):
    provider.script = say("late", delay=600)
    assert (await failure_of(await open_model(provider.model_id, timeout=0.1))).kind == "unavailable"


async def test_an_endpoint_that_has_gone_is_an_outage_that_names_it(provider, open_model, monkeypatch):
    with type(provider)() as gone:
        for name, value in gone.env.items():
            monkeypatch.setenv(name, value)
        model = await open_model(gone.model_id)
    failure = await failure_of(model)
    assert failure.kind == "unavailable"
    assert gone.url in str(failure)


async def test_only_the_sampling_that_was_asked_for_is_sent(provider, open_model):
    plain = await open_model(provider.model_id)
    tuned = await open_model(provider.model_id, temperature=0.5, max_output_tokens=77)
    shared = with_add()
    for model in (plain, tuned):
        await model.reply(shared, QUESTION)
    assert (plain.sampling, tuned.sampling) == ({}, {"temperature": 0.5, "max_output_tokens": 77})
    assert [(b"0.5" in request.raw, b"77" in request.raw) for request in provider.requests] == [
        (False,) * 2,
        (True,) * 2,
    ]


async def test_128_requests_are_in_flight_at_once_on_lasting_connections(provider, open_model):
    everyone = threading.Barrier(128, timeout=120)
    provider.script = lambda request: say(str(everyone.wait()))
    model, prefix = await open_model(provider.model_id, concurrency=128), with_add()
    for _ in range(2):
        replies = await asyncio.gather(*(model.reply(prefix, QUESTION) for _ in range(128)))
        assert {int(reply.message.text) for reply in replies} == set(range(128))
    assert provider.connections < 256


async def test_a_cancelled_request_spoils_no_other(provider, model):
    provider.script = in_order(say("late", delay=600), say("3"))
    waiting = asyncio.create_task(model.reply(Prefix(), QUESTION))
    while not provider.peak:
        await asyncio.sleep(0.01)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert (await model.reply(Prefix(), QUESTION)).message.text == "3"


def test_a_cancelled_request_does_not_keep_the_process_alive(provider):
    program = f"""
import asyncio, sys
from tooltrial.models.base import Message, ModelSettings, Prefix
from tooltrial.models.catalog import create_model
async def main():
    model = create_model("{provider.model_id}", ModelSettings(timeout=900))
    await model.open()
    request = asyncio.create_task(model.reply(Prefix(), [Message(role="user", text="Hello")]))
    await asyncio.to_thread(sys.stdin.read)
    request.cancel()
    await model.close()
asyncio.run(main())
"""
    arrived = threading.Event()
    provider.script = lambda request: arrived.set() or say("late", delay=900)
    child = subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        assert arrived.wait(120)
        assert child.communicate(timeout=100)[1] == b""
        assert child.returncode == 0
    finally:
        child.kill()

import gzip
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.talk import QUESTION, answered, failure_of, with_add
from tests.support.scripts import call, http_error, in_order, malformed, raw_reply, say, steps
from tooltrial.models.base import Prefix
from tooltrial.models.replies import Draft, DraftCall, finish
from tooltrial.records.messages import Message
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio

SEARCH = {"builtin_search": True}


@pytest.fixture
async def model(openai_server, open_model):
    return await open_model(openai_server.model_id)


def completion(usage=None, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    return raw_reply({"choices": [choice], "usage": usage})


async def test_a_compatible_endpoint_needs_no_key(openai_server, open_model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert (await (await open_model("openai:llama3.1:8b")).reply(Prefix(), QUESTION)).message.text == "42"
    assert openai_server.requests[0].body["model"] == "llama3.1:8b"


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({}, "OPENAI_API_KEY is not set"),
        ({"OPENAI_BASE_URL": "localhost:8000"}, "must be a URL"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:port"}, "must be a URL"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "http_proxy": "ftp://127.0.0.1:1"}, "proxy"),
        ({"OPENAI_API_KEY": "“sk-pasted-key”"}, "a character that no key has"),
    ],
)
async def test_bad_settings_are_refused_on_opening(open_model, monkeypatch, env, said):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=said):
        await open_model("gpt-4o")


async def test_a_proxy_in_the_environment_is_used(openai_server, open_model, monkeypatch):
    with type(openai_server)(say("from the proxy")) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert (await (await open_model("gpt-4o")).reply(Prefix(), QUESTION)).message.text == "from the proxy"


async def test_a_redirect_is_followed(openai_server, model):
    openai_server.script = in_order(raw_reply(b"", 307, {"Location": "/v1/chat/completions?moved"}), "moved")
    assert (await model.reply(Prefix(), QUESTION)).message.text == "moved"


async def test_a_password_in_the_url_is_sent(openai_server, open_model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", openai_server.env["OPENAI_BASE_URL"].replace("//", "//ann:dummy-word@"))
    await (await open_model("gpt-4o")).reply(Prefix(), QUESTION)
    assert openai_server.requests[0].headers["authorization"] == f"Basic {b64encode(b'ann:dummy-word').decode()}"


async def test_a_compressed_reply_is_read_and_a_damaged_one_is_retried(openai_server, model):
    packed = gzip.compress(b'{"choices": [{"message": {"content": "unpacked"}}]}')
    openai_server.script = raw_reply(packed, headers={"Content-Encoding": "gzip"})
    assert (await model.reply(Prefix(), QUESTION)).message.text == "unpacked"
    openai_server.script = raw_reply(packed[5:], headers={"Content-Encoding": "gzip"})
    assert (await failure_of(model)).kind == "unavailable"


async def test_an_error_is_classified_by_what_it_says(openai_server, model):
    for openai_server.script, kind in [
        (http_error(429, "You exceeded your current quota.", code="insufficient_quota"), "fatal"),
        (http_error(429, "Request too large for gpt-4o on tokens per min."), "rejected"),
        (http_error(400, "Too long.", code="context_length_exceeded"), "rejected"),
        (http_error(400, "Unsupported value: 'temperature' does not support 0."), "fatal"),
        (http_error(400, "Invalid schema for function 'billing_report': in 'temperature'."), "rejected"),
        (http_error(400, "gemma does not support tools"), "fatal"),
        (raw_reply([{"error": {"code": 400, "message": "API key not valid."}}], 400), "fatal"),
        (raw_reply({"error": {"code": 429, "message": "Slow down."}}), "throttled"),
        (raw_reply({"error": "The upstream is down."}), "unavailable"),
        (completion(content="Half", finish_reason="error"), "unavailable"),
        (completion(content=None, finish_reason="content_filter"), "rejected"),
    ]:
        assert (await failure_of(model)).kind == kind, openai_server.script


async def test_empty_choices_keep_their_tokens(openai_server, model):
    openai_server.script = raw_reply({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 0}})
    assert (await failure_of(model)).usage.input_tokens == 9


async def test_missing_and_repeated_ids_become_unique_and_repeatable(openai_server, model):
    function = {"name": "add", "arguments": {"a": 1}}
    openai_server.script = completion(tool_calls=[{"function": function}, *[{"id": "0", "function": function}] * 2])
    first = await model.reply(with_add(), QUESTION)
    second = await model.reply(with_add(), answered(QUESTION, first))
    await model.reply(with_add(), answered(answered(QUESTION, first), second))
    assert len({one.id for one in first.message.calls + second.message.calls}) == 6
    assert first.message.calls[0].args == {"a": 1}
    assert await model.reply(with_add(), QUESTION) == first


async def test_other_shapes_of_an_answer_are_read(openai_server, model):
    parts = [{"type": "thinking", "thinking": "4?"}, {"type": "text", "text": "3"}]
    for openai_server.script, text in [
        (completion(content=parts), "3"),
        (completion(refusal="I cannot."), "I cannot."),
    ]:
        assert (await model.reply(Prefix(), QUESTION)).message.text == text
    openai_server.script = malformed("now", "")
    assert (await model.reply(Prefix(), QUESTION)).message.calls[0].malformed is None


@pytest.mark.parametrize(
    ("usage", "output_tokens"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50, "prompt_tokens_details": None}, 40),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, None),
        ({"prompt_tokens": 10}, None),
        ({"prompt_tokens": "10", "completion_tokens": None}, None),
    ],
)
async def test_odd_usage_is_counted_whole_or_not_at_all(openai_server, model, usage, output_tokens):
    openai_server.script = completion(usage, content="3")
    counted = (await model.reply(Prefix(), QUESTION)).usage
    assert (counted and counted.output_tokens) == output_tokens


async def test_reasoning_goes_back_only_to_the_model_that_wrote_it(openai_server, model, open_model):
    signed = {"id": "1", "function": {"name": "add", "arguments": "{}"}, "extra_content": {"signature": "sealed"}}
    openai_server.script = completion(reasoning_content="Use add.", tool_calls=[signed])
    messages = answered(QUESTION, await model.reply(with_add(), QUESTION))
    for reader in (model, await open_model("gpt-4o")):
        await reader.reply(with_add(), [Message.model_validate_json(one.model_dump_json()) for one in messages])
    seen = [(b"Use add." in request.raw, b"sealed" in request.raw) for request in openai_server.requests[1:]]
    assert seen == [(True, True), (False, False)]


async def test_a_temperature_that_is_dropped_is_not_recorded(openai_server, open_model):
    model = await open_model("gpt-5-mini", temperature=0.0)
    await model.reply(Prefix(), QUESTION)
    assert model.sampling == {}
    assert "temperature" not in openai_server.requests[0].body


async def test_builtin_search_uses_each_providers_own_switch(openai_server, model, open_model):
    openai_server.script = say("Paris", usage=(10, 5, 1000))
    reply = await model.reply(Prefix(options=SEARCH), QUESTION)
    assert (reply.message.text, reply.usage.input_tokens, reply.usage.cache_read_tokens) == ("Paris", 1010, 1000)
    await (await open_model("openai:qwen-plus")).reply(Prefix(options=SEARCH), QUESTION)
    openai, qwen = openai_server.requests
    assert (openai.path, openai.body["tools"]) == ("/v1/responses", [{"type": "web_search"}])
    assert (qwen.path, qwen.body["enable_search"]) == ("/v1/chat/completions", True)


@pytest.mark.parametrize("model_id", ["openai:llama3.1:8b", "amazon.nova-pro-v1:0"])
async def test_builtin_search_is_refused_where_there_is_none(openai_server, bedrock_server, open_model, model_id):
    with pytest.raises(InputError, match="no built-in search"):
        await (await open_model(model_id)).warm(Prefix(options=SEARCH))


async def test_a_model_with_only_the_responses_api_calls_tools(openai_server, open_model):
    model = await open_model("gpt-5-codex")
    openai_server.script = steps(
        call("add", a=1).but(reasoning="Use add.", text="One moment."), malformed("add", "[1]")
    )
    first = await model.reply(with_add(), QUESTION)
    second = await model.reply(with_add(), answered(QUESTION, first))
    assert (first.message.calls[0].args, second.message.calls[0].malformed) == ({"a": 1}, "[1]")
    request = openai_server.requests[1]
    assert (request.path, request.tool_results, request.body["store"]) == ("/v1/responses", ["3"], False)
    assert b"sealed" in request.raw


async def test_the_responses_api_fails_in_the_same_ways(openai_server, model):
    failed = {"id": "r", "status": "failed", "output": [], "error": {"code": "rate_limit_exceeded", "message": "Wait."}}
    for openai_server.script, kind in [
        (http_error(401), "fatal"),
        (http_error(429), "throttled"),
        (http_error(400, "Your input exceeds the context window.", code="context_length_exceeded"), "rejected"),
        (say("Half", cut_off=True), "rejected"),
        (raw_reply(failed), "throttled"),
        (raw_reply("<html>", headers={"Content-Type": "text/html"}), "unavailable"),
        (raw_reply({}), "unavailable"),
    ]:
        assert (await failure_of(model, Prefix(options=SEARCH))).kind == kind, openai_server.script


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@given(st.lists(st.builds(DraftCall, st.sampled_from([None, "", "a", 7, "call00002"]), JSON, JSON), max_size=4))
def test_any_calls_become_a_message_that_can_be_stored(drafts):
    message = finish(Draft("", drafts, None), "model", Prefix(), QUESTION).message
    assert len({one.id for one in message.calls}) == len(drafts)
    assert Message.model_validate_json(message.model_dump_json()) == message

"""What holds for every hosted provider, each through its real client."""

import json
from pathlib import Path

import pytest

import tooltrial
from tests.models.talk import QUESTION, answered, failure_of, only, tool, with_add
from tests.support.runs import run_on, tasks_of, then_repeats, trials_of
from tests.support.scripts import call, calls, hang_up, http_error, in_order, raw_reply, say, steps
from tooltrial.models.base import Prefix
from tooltrial.models.langchain.messages import from_langchain, to_langchain
from tooltrial.records.messages import Image, Message
from tooltrial.system.errors import InputError, RunError

pytestmark = pytest.mark.anyio

LATER = ("anthropic", "google", "azure", "ollama")
CHART = Image(mime_type="image/png", base64="iVBORw0KGgo+/w==")
# Dollars for 10 fresh, 1,000 cached and 5 output tokens, by each provider's prices per million.
COSTS = {
    "openai": 10 * 0.15 + 1000 * 0.075 + 5 * 0.6,
    "bedrock": 10 * 0.06 + 1000 * 0.015 + 5 * 0.24,
    "anthropic": 10 * 0.1 + 1000 * 0.01 + 5 * 0.5,
    "google": 10 * 1.5 + 1000 * 0.15 + 5 * 9,
    "azure": 10 * 2 + 1000 * 0.5 + 5 * 8,
}


@pytest.fixture
async def model(any_server, open_model):
    return await open_model(any_server.model_id)


def test_a_run_with_calls_a_429_cached_tokens_and_a_cut_off_reply(any_server):
    """With the math env's own tools and examples."""
    both = calls(call("add", a=1, b=2), call("multiply", a=6, b=7))
    busy = in_order(http_error(429, retry_after=0), call("add", a=40, b=2))
    solve = steps(busy, both, lambda request: say(request.tool_results[-1], usage=(10, 5, 1000)))
    any_server.script = lambda request: solve if request.tools else say("It may be 42, but", cut_off=True)
    run = run_on(any_server, tasks_of("q"), arms=["native", "none"])
    solved, cut = trials_of(run)
    assert (any_server.refusals, len(any_server.requests), run.summary.arms["native"].accuracy) == ([], 5, 1)
    assert [(one.turn, one.tool, float(one.result)) for one in solved.calls] == [
        (0, "add", 42),
        (1, "add", 3),
        (1, "multiply", 42),
    ]
    last, cost = solved.turns[-1], COSTS.get(any_server.model_id.partition(":")[0])
    assert (last.usage.input_tokens, last.usage.output_tokens) == (1010, 5)
    assert (last.usage.cache_read_tokens, last.cost_usd) == ((1000, pytest.approx(cost / 1e6)) if cost else (0, None))
    assert (cut.end, cut.turns[0].usage.total_tokens) == ("model_error", 120)
    assert "max_output_tokens" in cut.error


def test_a_401_stops_the_run_and_its_key_is_masked(any_server):
    any_server.script = in_order(say(f"I was sent {any_server.key}"), http_error(401, f"Bad key {any_server.key}."))
    with pytest.raises(RunError, match=r"Bad key \*\*\*"):
        run_on(any_server, tasks_of("a", "b"), arms=["none"], concurrency=1, run_dir="run")
    stored = "".join(path.read_text() for path in Path("run").iterdir())
    assert (len(any_server.requests), "I was sent ***" in stored, any_server.key in stored) == (2, True, False)


@only(*LATER)
async def test_each_failure_is_classified_after_one_attempt(any_server, model):
    kinds = {400: "rejected", 429: "throttled", 529: "throttled", 500: "unavailable", 503: "unavailable"}
    kinds |= dict.fromkeys([401, 403, 404], "fatal")
    scripts = [(http_error(status, "Its words."), kind) for status, kind in kinds.items()]
    scripts += [(http_error(400, said), "fatal") for said in ("API key not valid.", "Your credit balance is too low.")]
    scripts += [(odd, "unavailable") for odd in (hang_up(), raw_reply("<html>Sign in</html>"), raw_reply({}))]
    for any_server.script, kind in scripts:
        failure = await failure_of(model)
        assert failure.kind == kind, (any_server.script, failure)
        assert any_server.script.error is None or any_server.script.error.message in str(failure)
    assert len(any_server.requests) == len(scripts)


@only("azure")
async def test_an_empty_balance_is_known_by_its_code(any_server, model):
    any_server.script = http_error(429, code="insufficient_quota")
    assert (await failure_of(model)).kind == "fatal"


@only("anthropic", "google", "azure")
async def test_the_pause_that_is_asked_for_is_passed_on(any_server, model):
    any_server.script = http_error(429, retry_after=7)
    assert (await failure_of(model)).retry_after == 7


@only(*LATER)
async def test_a_silent_endpoint_is_an_outage_that_names_it(any_server, open_model):
    any_server.script = say("late", delay=600)
    failure = await failure_of(await open_model(any_server.model_id, timeout=0.1))
    assert (failure.kind, any_server.url in str(failure)) == ("unavailable", True)


@only(*LATER)
async def test_odd_turns_are_accepted_back(any_server, model):
    any_server.script = in_order(calls(call("add", a=1), call("add"), cut_off=True), call("math.add/v2"), "", "3")
    messages = answered(QUESTION, cut := await model.reply(with_add(), QUESTION), "Unreadable.", is_error=True)
    assert [one.malformed for one in cut.message.calls] == [None, "{}"]
    messages = answered(messages, await model.reply(with_add(), messages), " ")
    messages = [*messages, (await model.reply(with_add(), messages)).message, *QUESTION]
    assert (await model.reply(with_add(), messages)).message.text == "3"
    assert any_server.requests[2].tool_results == ["Error: Unreadable.", "Error: Unreadable.", "(no output)"]


async def test_a_result_that_looks_like_json_arrives_as_it_was_written(any_server, model):
    any_server.script = call("add")
    reply = await model.reply(with_add(), QUESTION)
    for text in (str(3**50), "1.10", "NaN", '{"a":1}'):
        await model.reply(with_add(), answered(QUESTION, reply, text))
        assert any_server.requests[-1].tool_results == [text]


@only("anthropic", "google")
async def test_signed_reasoning_goes_back_and_is_no_part_of_the_answer(any_server, model):
    any_server.script = steps(call("add", a=1).but(reasoning="Use add."), say("3", reasoning="Perhaps 4?"))
    reply = await model.reply(with_add(), answered(QUESTION, await model.reply(with_add(), QUESTION)))
    assert (reply.message.text, reply.message.reasoning[0]["text"]) == ("3", "Perhaps 4?")
    assert b'"signed"' in any_server.requests[1].raw or b'"c2lnbmVk"' in any_server.requests[1].raw


@only(*LATER)
async def test_a_stream_gives_the_calls_and_the_answer_once(any_server):
    any_server.script = then_repeats(call("add", a=40, b=2))
    async with tooltrial.open_agent(any_server.model_id, backend="native") as agent:
        said = [one async for one, _ in agent.graph.astream({"messages": [("user", "q")]}, stream_mode="messages")]
    assert float("".join(one.text for one in said if one.type != "tool")) == 42
    assert [any_server.is_streamed(request) for request in any_server.requests] == [True, True]


@pytest.mark.parametrize(
    ("any_server", "model_id"),
    [
        ("openai", "openai:gpt-4o-mini"),
        ("openai", "openai:gpt-6-luna"),
        ("azure", "azure:gpt-4.1"),
        ("azure", "azure:gpt-6-luna"),
        ("bedrock", "us.mistral.pixtral-large-2502-v1:0"),
        *((name, None) for name in ("bedrock", "anthropic", "google")),
    ],
    indirect=["any_server"],
)
async def test_a_results_images_are_sent_in_each_providers_form(any_server, open_model, model_id):
    model = await open_model(model_id or any_server.model_id)
    any_server.script = steps(calls(call("add", a=1), call("add", a=2)), say("A chart."))
    messages = answered(QUESTION, await model.reply(with_add(), QUESTION), "[image 1]")
    messages[2].images = [CHART]
    messages = [from_langchain(to_langchain(message)) for message in messages]
    for way in (model, model.through_langchain(with_add())):
        assert (await way.reply(with_add(), messages)).message.text == "A chart."
        assert any_server.requests[-1].images == [(CHART.mime_type, CHART.base64)]
        assert any_server.requests[-1].tool_results == ["[image 1]"] * 2
    assert model.takes_images


@only("openai", "ollama")
async def test_a_model_that_langchain_does_not_know_takes_no_images(any_server, open_model):
    assert not (await open_model(any_server.model_id.partition(":")[0] + ":llama3.1:8b")).takes_images


@pytest.mark.parametrize(
    ("any_server", "model_id", "sent"),
    [
        ("openai", "openai:gpt-6-luna", ['"reasoning":{"effort":"low"}', '"max_output_tokens":77']),
        ("openai", "openai:gpt-oss-20b", ['"reasoning_effort":"low"', '"max_tokens":77']),
        ("azure", "azure:o4-mini", ['"reasoning_effort":"low"', '"max_completion_tokens":77']),
        ("bedrock", "us.anthropic.claude-haiku-5-5", ['"effort":"low"', '"maxTokens":77']),
        ("anthropic", "anthropic:claude-haiku-5-5", ['"effort":"low"', '"max_tokens":77']),
        ("google", "google:gemini-3.8-flash", ['evel":"LOW"', '"maxOutputTokens":77']),
        ("ollama", "ollama:gpt-oss:20b", ['"think":"low"', '"num_predict":77']),
    ],
    indirect=["any_server"],
)
async def test_effort_and_the_limit_are_sent_and_recorded(any_server, open_model, model_id, sent):
    model = await open_model(model_id, reasoning_effort="low", max_output_tokens=77)
    for way in (model, model.through_langchain(Prefix())):
        await way.reply(Prefix(), QUESTION)
        body = json.dumps(any_server.requests[-1].body, separators=(",", ":"))
        assert [part for part in sent if part not in body] == [], body
    assert model.sampling.items() >= {"reasoning_effort": "low", "max_output_tokens": 77}.items()


@pytest.mark.parametrize(
    ("any_server", "model_id", "is_sent"),
    [
        ("anthropic", "anthropic:claude-haiku-4-5", True),
        ("anthropic", "anthropic:claude-haiku-5-5", False),
        ("google", "google:gemini-3.5-flash", True),
        ("google", "google:gemini-3.8-flash", False),
        ("azure", "azure:gpt-4.1", True),
        ("azure", "azure:gpt-5", False),
        ("ollama", "ollama:qwen3:8b", True),
    ],
    indirect=["any_server"],
)
async def test_a_temperature_is_sent_and_recorded_or_warned_of(any_server, open_model, model_id, is_sent):
    plain, tuned = await open_model(model_id), await open_model(model_id, temperature=0.25)
    for model in (plain, tuned):
        await model.reply(Prefix(), QUESTION)
    assert [b"temperature" in request.raw for request in any_server.requests] == [False, is_sent]
    assert (tuned.sampling.get("temperature") == 0.25, "no temperature" in str(tuned.warnings)) == (
        is_sent,
        not is_sent,
    )


@pytest.mark.parametrize(
    ("any_server", "model_id"),
    [("anthropic", None), ("google", None), ("bedrock", None), ("bedrock", "us.anthropic.claude-haiku-5-5")],
    indirect=["any_server"],
)
async def test_an_effort_that_the_model_lacks_is_refused(any_server, open_model, model_id):
    with pytest.raises(InputError, match="reasoning_effort"):
        await open_model(model_id or any_server.model_id, reasoning_effort="none")


@only("anthropic")
async def test_claudes_cache_writes_are_counted_and_its_refusal_is_not_graded(any_server, model):
    any_server.script = in_order(say("3", usage=(10, 5, 0, 900)), say("It is", ending="refusal"))
    usage = (await model.reply(Prefix(), QUESTION)).usage
    assert (usage.input_tokens, usage.cache_write_tokens) == (910, 900)
    assert (await failure_of(model)).kind == "rejected"
    assert model.sampling == {"max_output_tokens": any_server.requests[0].body["max_tokens"]}


@only("anthropic")
async def test_a_tool_that_langchain_would_drop_reaches_claude(any_server, model):
    either = {"type": "object", "anyOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}
    await model.reply(Prefix(tools=[tool(schema=either)]), QUESTION)
    assert any_server.requests[0].tools == ["add"]


@only("google")
async def test_gemini_gets_schemas_whole_and_no_reply_that_it_stopped_is_graded(any_server, model):
    schema = {"type": "object", "properties": {"n": {"type": ["integer", "null"], "minimum": 1}, "any_value": {}}}
    await model.reply(Prefix(tools=[tool(schema=schema)]), QUESTION)
    assert schema in any_server.requests[0].body["tools"][0]["functionDeclarations"][0].values()
    blocked = raw_reply({"promptFeedback": {"blockReason": "SAFETY"}})
    for any_server.script in [blocked, *(say("It is", ending=one) for one in ("SAFETY", "RECITATION", "OTHER"))]:
        assert (await failure_of(model)).kind == "rejected"


@only("azure")
@pytest.mark.parametrize(("key", "header"), [("API_KEY", "api-key"), ("AD_TOKEN", "authorization")])
async def test_azure_takes_a_dated_version(any_server, open_model, monkeypatch, key, header):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv(f"AZURE_OPENAI_{key}", any_server.key)
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    await (await open_model("azure:my-deployment")).reply(Prefix(), QUESTION)
    (request,) = any_server.requests
    assert request.path == "/openai/deployments/my-deployment/chat/completions?api-version=2024-10-21"
    assert request.headers[header].removeprefix("Bearer ") == any_server.key


@only("anthropic")
async def test_claude_takes_a_token_in_place_of_a_key(any_server, open_model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", any_server.key)
    await (await open_model(any_server.model_id)).reply(Prefix(), QUESTION)
    assert any_server.requests[0].headers["authorization"] == f"Bearer {any_server.key}"


@only("ollama")
def test_ollamas_small_context_is_warned_of_until_one_is_set(any_server, monkeypatch):
    warned = run_on(any_server, tasks_of("q"), arms=["none"])
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "32768")
    silent = run_on(any_server, tasks_of("q"), arms=["none"])
    assert ["OLLAMA_CONTEXT_LENGTH" in (run.path / "run.json").read_text() for run in (warned, silent)] == [True, False]
    assert [request.body["options"] for request in any_server.requests] == [{}, {"num_ctx": 32768}]


@only("ollama")
async def test_ollama_is_told_all_of_a_schema_and_a_string_stays_a_string(any_server, model):
    properties = {"note": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "place": {"$ref": "#/$defs/Place"}}
    schema = {"properties": properties, "$defs": {"Place": {"type": "object", "properties": {"zip_code": {}}}}}
    any_server.script = call("add", note="[1, 2]", place={"zip_code": 1})
    reply = await model.reply(Prefix(tools=[tool(schema=schema)]), QUESTION)
    assert from_langchain(reply.message.source).calls[0].args == {"note": "[1, 2]", "place": {"zip_code": 1}}
    sent = any_server.requests[0].body["tools"][0]["function"]["parameters"]["properties"]
    assert (sent["note"]["type"], "zip_code" in sent["place"]["description"]) == (["string", "null"], True)


@pytest.mark.parametrize(
    ("model_id", "env", "said"),
    [
        ("anthropic:claude-haiku-5-5", {}, "ANTHROPIC_API_KEY is not set"),
        ("google:gemini-3.8-flash", {}, "GOOGLE_API_KEY is not set"),
        ("google:gemini-3.8-flash", {"GOOGLE_GENAI_USE_VERTEXAI": "True"}, "not Vertex AI"),
        ("azure:gpt-4.1", {}, "AZURE_OPENAI_ENDPOINT is not set"),
        ("azure:gpt-4.1", {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1:1"}, "AZURE_OPENAI_API_KEY is not set"),
        ("openai:gpt-4.1", {"OPENAI_BASE_URL": "http://127.0.0.1:1/openai?api-version=1"}, "/openai/v1 needs no"),
        ("ollama:qwen3", {}, "OLLAMA_HOST must be a URL"),
        ("ollama:qwen3", {"OLLAMA_HOST": "127.0.0.1:1", "OLLAMA_CONTEXT_LENGTH": "32k"}, "a number of tokens"),
    ],
)
async def test_bad_settings_are_refused_before_any_request(open_model, monkeypatch, model_id, env, said):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=said):
        await open_model(model_id)


@pytest.mark.parametrize("provider_name", ["anthropic", "google", "ollama"])
async def test_a_missing_package_gives_its_install_command(open_model, monkeypatch, provider_name):
    monkeypatch.setattr("tooltrial.system.extras.find_spec", lambda module: None)
    with pytest.raises(InputError, match=rf"\[{provider_name}\]"):
        await open_model(f"{provider_name}:any")


def test_a_tool_message_keeps_its_images_in_a_graphs_state():
    message = Message(role="tool", call_id="1", text="[image 1]", images=[CHART])
    assert from_langchain(to_langchain(message)).model_dump() == message.model_dump()

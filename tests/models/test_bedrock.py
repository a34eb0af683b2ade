import pytest

from tests.models.talk import CLAUDE, QUESTION, answered, failure_of, with_add
from tests.support.scripts import call, http_error, raw_reply, say, steps
from tooltrial.models.base import Prefix
from tooltrial.records.messages import Message
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio

ARN = "arn:aws:bedrock:eu-west-1:123456789012"


@pytest.fixture
async def model(bedrock_server, open_model):
    return await open_model(CLAUDE)


def converse(*content, stop="end_turn", **usage):
    message = {"role": "assistant", "content": content}
    counts = {"inputTokens": 10, "outputTokens": 5, **usage}
    return raw_reply({"output": {"message": message}, "stopReason": stop, "usage": counts})


@pytest.mark.parametrize(
    ("name", "region"),
    [
        ("amazon.nova-lite-v1:0", "us-east-1"),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", "us-east-1"),
        (f"{ARN}:inference-profile/eu.amazon.nova-lite-v1:0", "eu-west-1"),
        (f"{ARN}:application-inference-profile/a1b2c3d4e5f6", "eu-west-1"),
        (f"{ARN}:provisioned-model/a1b2c3d4e5f6", "eu-west-1"),
        ("arn:aws:bedrock:eu-west-1::foundation-model/meta.llama3-1-8b-instruct-v1:0", "eu-west-1"),
    ],
)
async def test_ids_profiles_and_arns_need_one_request(bedrock_server, open_model, name, region):
    assert (await (await open_model(name)).reply(with_add(), QUESTION)).message.text == "42"
    (request,) = bedrock_server.requests
    assert request.path == f"/model/{name}/converse"
    assert f"/{region}/bedrock/" in request.headers["authorization"]
    assert bedrock_server.refusals == []


@pytest.fixture
def no_keys(bedrock_server, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


async def test_a_profile_gives_keys_and_region(bedrock_server, no_keys, open_model, monkeypatch, tmp_path):
    keys = "aws_access_key_id = dummy-profile-key\naws_secret_access_key = dummy-profile-secret"
    (tmp_path / "config").write_text(f"[profile work]\nregion = ap-south-1\n{keys}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.delenv("AWS_REGION")
    await (await open_model(CLAUDE)).reply(Prefix(), QUESTION)
    assert "Credential=dummy-profile-key/" in bedrock_server.requests[0].headers["authorization"]
    assert "/ap-south-1/" in bedrock_server.requests[0].headers["authorization"]


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"AWS_REGION": ""}, "needs a region"),
        ({"AWS_REGION": "us east"}, "us east"),
        ({"AWS_PROFILE": "absent"}, "absent"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "No AWS credentials"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "AWS_SECRET_ACCESS_KEY"),
        ({"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "nonsense"}, "nonsense"),
    ],
)
async def test_bad_settings_are_refused_on_opening(bedrock_server, open_model, monkeypatch, env, said):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=said):
        await open_model(CLAUDE)


async def test_an_error_is_classified_by_what_it_says(bedrock_server, model):
    for bedrock_server.script, kind in [
        (http_error(400, "The provided model identifier is invalid."), "fatal"),
        (http_error(400, "Invocation of this model with on-demand throughput isn’t supported."), "fatal"),
        (http_error(400, "This model doesn't support tool use."), "fatal"),
        (http_error(400, "The token has expired.", code="ExpiredTokenException"), "fatal"),
        (http_error(400, "Input is too long for requested model."), "rejected"),
        (http_error(400, "Over the quota.", code="ServiceQuotaExceededException"), "throttled"),
        (http_error(429, "Loading.", code="ModelNotReadyException"), "unavailable"),
        (converse({"text": "Blocked."}, stop="guardrail_intervened"), "rejected"),
        (converse(stop="malformed_model_output"), "rejected"),
    ]:
        assert (await failure_of(model)).kind == kind, bedrock_server.script


async def test_an_id_that_no_model_could_have_is_fatal(bedrock_server, open_model):
    assert (await failure_of(await open_model("bedrock:nova lite"))).kind == "fatal"


@pytest.mark.parametrize(
    "first",
    [converse(stop="malformed_tool_use"), converse({"toolUse": {"name": "add", "input": [1]}}, stop="tool_use")],
)
async def test_a_broken_call_is_never_taken_for_no_call(bedrock_server, model, first):
    bedrock_server.script = steps(first, say("3"))
    reply = await model.reply(with_add(), QUESTION)
    assert reply.message.calls[0].malformed
    assert (await model.reply(with_add(), answered(QUESTION, reply, is_error=True))).message.text == "3"


async def test_signed_and_redacted_reasoning_goes_back_unchanged_after_storage(bedrock_server, model):
    content = [
        {"reasoningContent": {"reasoningText": {"text": "Use add. \n", "signature": "signed"}}},
        {"reasoningContent": {"redactedContent": "/wD+"}},
        {"text": "One moment."},
        {"toolUse": {"toolUseId": "one", "name": "add", "input": {"a": 1}}},
    ]
    bedrock_server.script = steps(converse(*content, stop="tool_use"), say("3"))
    messages = answered(QUESTION, await model.reply(with_add(), QUESTION))
    await model.reply(with_add(), [Message.model_validate_json(one.model_dump_json()) for one in messages])
    assert bedrock_server.requests[1].body["messages"][1]["content"] == content


async def test_nova_is_not_sent_its_thinking(bedrock_server, open_model):
    model = await open_model(bedrock_server.model_id)
    bedrock_server.script = steps(call("add").but(text="<thinking>Use add.</thinking>\n"), say("3"))
    await model.reply(with_add(), answered(QUESTION, await model.reply(with_add(), QUESTION)))
    assert b"Use add." not in bedrock_server.requests[1].raw


async def test_cache_writes_with_a_lifetime_are_counted(bedrock_server, model):
    details = [{"ttl": "5m", "inputTokens": 900}]
    bedrock_server.script = converse({"text": "3"}, cacheWriteInputTokens=900, cacheDetails=details)
    usage = (await model.reply(Prefix(), QUESTION)).usage
    assert (usage.input_tokens, usage.cache_write_tokens) == (910, 900)

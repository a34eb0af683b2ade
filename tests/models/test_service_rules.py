"""The rules of single services and models. The loopback servers hold each to its own, by the model's name."""

import json
import shutil
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tooltrial
from tests.models.talk import QUESTION, answered, failure_of, sent_schemas, tool, with_add
from tests.support.fixtures import ROOT
from tests.support.runs import lines_of, run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import call, http_error, malformed, raw_reply, say, steps
from tooltrial.models.base import ModelSettings, Prefix
from tooltrial.models.catalog import resolve_model_id
from tooltrial.models.langchain.messages import to_langchain
from tooltrial.models.ollama import OLLAMA
from tooltrial.models.openai.endpoint import OPENAI_URL, uses_responses
from tooltrial.models.prices import cost_of
from tooltrial.models.schemas import for_ollama, subschemas, with_plain_schema
from tooltrial.records.run_folder import RunFolder
from tooltrial.records.usage import Usage
from tooltrial.report.summary.pairs import setup_differences
from tooltrial.system.errors import InputError, RunError
from tooltrial.system.plugins import Plugins

pytestmark = pytest.mark.anyio

GROQ = {"code": "tool_use_failed", "message": "Failed.", "failed_generation": '<function=add{"a": 1</function>'}


def completion(**message):
    return raw_reply({"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "tool_calls"}]})


@pytest.mark.parametrize(
    ("name", "settings", "api"),
    [
        ("gpt-6-luna", {}, "responses"),
        ("gpt-4o-mini", {}, None),
        ("gpt-4o-mini", {"api": "responses"}, "responses"),
        ("gpt-6-luna", {"api": "chat_completions"}, None),
    ],
)
def test_arms_with_and_without_tools_use_one_api_which_is_recorded(openai_server, name, settings, api):
    run = run_on(openai_server, tasks_of("q"), model_id=name, arms=["native", "none"], **settings)
    assert [request.path for request in openai_server.requests] == [f"/v1/{api or 'chat/completions'}"] * 2
    assert [info.sampling.get("api") for info in RunFolder(run.path).info.arms] == [api] * 2


def test_the_builtin_arm_takes_the_other_arms_along_to_its_api(openai_server):
    run_on(openai_server, tasks_of("q"), env="search", arms=["builtin", "none"])
    assert [request.path for request in openai_server.requests] == ["/v1/responses"] * 2


@pytest.mark.parametrize("name", ["gpt-5.6-terra", "o3-pro", "gpt-6-cyber"])
async def test_a_model_that_needs_responses_gets_it_at_any_url(openai_server, open_model, name):
    model = await open_model(name)
    for prefix in (Prefix(), with_add()):
        assert (await model.reply(prefix, QUESTION)).message.text == "42"


def test_an_unknown_model_gets_responses_only_at_openai():
    urls = OPENAI_URL, "http://127.0.0.1/v1"
    assert [uses_responses("aurora-1", url, ModelSettings()) for url in urls] == [True, False]
    assert not uses_responses("gpt-4.1", OPENAI_URL, ModelSettings())


def test_tools_that_the_api_refuses_stop_the_run(openai_server):
    with pytest.raises(RunError, match="--api responses"):
        run_on(openai_server, tasks_of("q"), model_id="gpt-5.6-terra", api="chat_completions", arms=["native"])


async def test_an_endpoint_without_responses_is_shown_the_way_back(openai_server, open_model):
    openai_server.script = http_error(404)
    assert "--api chat_completions" in str(await failure_of(await open_model("gpt-6-luna")))


def test_the_phase_goes_back(openai_server):
    openai_server.script = then_repeats(call("add", a=40, b=2).but(text="One moment."))
    run_on(openai_server, tasks_of("q"), model_id="gpt-6-luna", arms=["native"], few_shot="none")
    assert [item["phase"] for item in openai_server.requests[1].body["input"] if "phase" in item] == ["commentary"]


@pytest.mark.parametrize("reason", ["reasoning_deadline_exceeded", "max_messages", "a_later_reason"])
async def test_any_incomplete_response_is_rejected(openai_server, open_model, reason):
    model = await open_model("gpt-6-luna")
    for openai_server.script in (say("It is 3", ending=reason), call("add", a=1).but(ending=reason)):
        for way in (model, model.through_langchain(Prefix())):
            failure = await failure_of(way)
            assert (failure.kind, "broke off" in str(failure)) == ("rejected", True)


@pytest.mark.parametrize(
    ("name", "field", "refusals"),
    [
        ("deepseek-v4-flash", "max_tokens", 0),
        ("o4-mini", "max_completion_tokens", 0),
        ("my-reasoning-deployment", "max_completion_tokens", 1),
    ],
)
async def test_the_limit_on_output_has_the_name_that_the_endpoint_reads(
    openai_server, open_model, name, field, refusals
):
    model = await open_model(f"openai:{name}", max_output_tokens=77)
    for _ in range(2):
        await model.reply(Prefix(), QUESTION)
        assert [item for item in openai_server.requests[-1].body.items() if "max" in item[0]] == [(field, 77)]
    assert (len(openai_server.refusals), model.sampling) == (refusals, {"max_output_tokens": 77})


@pytest.mark.parametrize("name", ["mistral-large-latest", "deepseek-v4-flash"])
def test_examples_and_a_call_without_an_id_or_reasoning_are_accepted_back(openai_server, name):
    function = {"name": "add", "arguments": '{"a": 40, "b": 2}'}
    openai_server.script = then_repeats(completion(tool_calls=[{"function": function}]))
    example = {"question": "7 and 8?", "steps": [[{"tool": "add", "args": {"a": 7}, "result": 15}]], "answer": "15"}
    run = run_on(
        openai_server, tasks_of("q"), model_id=f"openai:{name}", arms=["native"], few_shot=write("e", [example])
    )
    assert (openai_server.refusals, run.summary.arms["native"].accuracy) == ([], 1)
    assert ('You call add with {"a": 7}' in openai_server.requests[1].system) == ("deepseek" in name)
    assert b"7 and 8?" in openai_server.requests[1].raw


async def test_empty_reasoning_goes_back(openai_server, open_model):
    model = await open_model("openai:a-proxys-name")
    openai_server.script = completion(reasoning_content="", tool_calls=[{"id": "1", "function": {"name": "add"}}])
    await model.reply(Prefix(), answered(QUESTION, await model.reply(Prefix(), QUESTION)))
    assert openai_server.requests[1].body["messages"][1]["reasoning_content"] == ""


@pytest.mark.parametrize(
    ("any_server", "bad", "name"),
    [
        ("openai", raw_reply({"error": GROQ}, 400), "add"),
        ("azure", raw_reply({"error": GROQ}, 400), "add"),
        ("openai", say("", ending="function_call_filter: MALFORMED_FUNCTION_CALL"), "unnamed_tool"),
        ("google", say("", ending="MALFORMED_FUNCTION_CALL"), "unnamed_tool"),
        ("bedrock", http_error(424, "Model produced invalid sequence as part of ToolUse."), "unnamed_tool"),
        ("ollama", http_error(500, "error parsing tool call: raw='{', err=unexpected end"), "unnamed_tool"),
        ("ollama", malformed("add", '{"a": '), "unnamed_tool"),
    ],
    indirect=["any_server"],
)
def test_a_call_that_the_provider_could_not_read_is_a_malformed_call(any_server, bad, name):
    any_server.script = steps(bad, say("42"))
    (trial,) = trials_of(run_on(any_server, tasks_of("q"), arms=["native"]))
    assert (trial.answer, [(one.tool, one.status) for one in trial.calls]) == ("42", [(name, "malformed")])
    assert len(any_server.requests) == 2


async def test_ollama_behind_its_openai_api_is_warned_of(open_model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:11434/v1")  # opening contacts nothing
    assert "OLLAMA_CONTEXT_LENGTH" in (await open_model("openai:qwen3")).warnings[0]


def test_ollamas_host_is_read_in_the_forms_that_its_docs_show():
    hosts = ["127.0.0.1", "127.0.0.1:11434", ":11434", "http://127.0.0.1:11434/", "http://127.0.0.1:11434/v1"]
    assert set(map(OLLAMA.url, hosts)) == {"http://127.0.0.1:11434"}


async def test_nova_gets_plain_schemas_and_names_and_replies_keep_the_real_ones(bedrock_server, open_model):
    node = {"type": "object", "title": "Node", "properties": {"title": {}, "next": {"$ref": "#/$defs/Node"}}}
    schema = {"type": "object", "title": "T", "description": "More.", "$defs": {"Node": node}, "required": ["root"]}
    schema |= {"properties": {"root": {"$ref": "#/$defs/Node"}}, "additionalProperties": False}
    prefix = Prefix(tools=[tool("get-tree", schema), tool("get_tree")])
    model = await open_model(bedrock_server.model_id)
    bedrock_server.script = lambda request: say("3") if request.turn else call(request.tools[0], root={})
    for way in (model, model.through_langchain(prefix)):
        reply = await way.reply(prefix, QUESTION)
        assert reply.message.calls[0].name == to_langchain(reply.message).tool_calls[0]["name"] == "get-tree"
        await way.reply(prefix, answered(QUESTION, reply))
        request = bedrock_server.requests[-1]
        assert (request.tools, b"get-tree" in request.raw) == (["get_tree_2", "get_tree"], False)
        root = {"type": "object", "properties": {"title": {}, "next": {"type": "object"}}}
        assert sent_schemas(request)[0] == {"type": "object", "properties": {"root": root}, "required": ["root"]}
        assert request.body["toolConfig"]["tools"][0]["toolSpec"]["description"] == "Adds.\nMore."


SCHEMAS = st.recursive(
    st.sampled_from([True, {}, {"type": "string"}, *({"$ref": to} for to in ("#", "#/$defs/a", "#/$defs/b", "x", 7))]),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "properties": st.dictionaries(st.sampled_from("ab"), inner),
            "anyOf": st.lists(inner, max_size=2),
            "items": inner,
        },
    ),
    max_leaves=6,
)


@settings(max_examples=30)
@given(
    st.fixed_dictionaries(
        {name: st.fixed_dictionaries({"a": SCHEMAS, "b": SCHEMAS}) for name in ("$defs", "properties")}
    )
)
def test_any_references_are_inlined_in_a_copy(schema):
    original = tool(schema=schema)
    before = original.model_dump_json()
    for plain in (with_plain_schema(original).input_schema, for_ollama(original).input_schema):
        assert (plain.keys(), plain["properties"].keys()) == ({"type", "properties"}, {"a", "b"})
        assert not any("$ref" in part for part in subschemas(plain))
    assert original.model_dump_json() == before


@pytest.mark.parametrize(("name", "has_status"), [("us.writer.palmyra-x5-v1:0", False), ("amazon.nova-pro-v1:0", True)])
async def test_a_results_status_goes_only_to_models_that_read_it(bedrock_server, open_model, name, has_status):
    model = await open_model(name)
    bedrock_server.script = steps(call("add"), say("3"))
    for way in (model, model.through_langchain(Prefix())):
        await way.reply(with_add(), answered(QUESTION, await way.reply(with_add(), QUESTION), is_error=True))
        assert (b'"status"' in bedrock_server.requests[-1].raw) == has_status


async def test_claude_on_bedrock_gets_a_limit_which_is_recorded(bedrock_server, open_model):
    model = await open_model("us.anthropic.claude-haiku-5-5")
    await model.reply(Prefix(), QUESTION)
    assert bedrock_server.requests[0].body["inferenceConfig"] == {"maxTokens": 16_384}
    assert model.sampling == {"max_output_tokens": 16_384}


@pytest.mark.parametrize(
    "typed", ["claude-3-7-sonnet", "claude-3-opus", "claude-3-haiku", "mistral-large-2407", "nova-pro"]
)
async def test_a_short_name_is_shown_full_ids_that_have_a_price(bedrock_server, open_model, typed):
    with pytest.raises(InputError) as unclear:
        resolve_model_id(typed)
    suggested = str(unclear.value).partition("that family: ")[2].partition(". Give")[0]
    assert all(cost_of(one, Usage(input_tokens=1, output_tokens=1), {}) for one in suggested.split(" or "))
    bedrock_server.script = http_error(400, "The provided model identifier is invalid.")
    assert suggested in str(await failure_of(await open_model(f"bedrock:{typed}")))


def test_a_plug_in_keeps_a_name_that_was_bundled_later(monkeypatch):
    theirs = [EntryPoint(name, "json:loads", "tooltrial.providers") for name in ("old", "later")]
    monkeypatch.setattr("tooltrial.system.plugins.entry_points", lambda group: theirs)
    plugins = Plugins("provider", {"old": "json:dumps"}, {"later": "json:dumps"})
    assert (plugins.get("old"), plugins.get("later")) == (json.dumps, json.loads)


@pytest.fixture
def old_run():
    """The first release's run, without its last trials."""
    shutil.copytree(ROOT / "tests/formats/1", "old")
    stored = Path("old/run/trials.jsonl")
    stored.write_text("".join(stored.read_text().splitlines(keepends=True)[:2]))
    return tooltrial.load_experiment(
        "old/experiment.yaml", run_dir="old/run", resume=True, metrics="valid_arguments,redundant_calls"
    )


def test_an_old_run_resumes_with_its_own_example_ids_and_compares_with_a_new_one(old_run, openai_server):
    tooltrial.run(old_run)
    assert {b"example_1_0_0" in request.raw for request in openai_server.requests if request.tools} == {True}
    assert len(lines_of("old/run/trials.jsonl")) == 6
    new = tooltrial.run(tooltrial.load_experiment("old/experiment.yaml"))
    assert b"ex0000001" in (new.path / "run.json").read_bytes()
    assert setup_differences(*(RunFolder(path).info.arm("basics") for path in ("old/run", new.path))) == []


def test_an_old_run_that_recorded_no_api_resumes_with_a_warning(old_run, openai_server):
    stored = Path("old/run/run.json")
    stored.write_text(stored.read_text().replace("openai:gpt-4o-mini", "openai:gpt-6-luna"))
    run = tooltrial.run(old_run.model_copy(update={"model_id": "gpt-6-luna"}))
    assert "api = responses" in RunFolder(run.path).info.warnings[0]
    with pytest.raises(InputError, match="sampling parameters"):
        tooltrial.run(old_run.model_copy(update={"model_id": "gpt-6-luna", "api": "chat_completions"}))

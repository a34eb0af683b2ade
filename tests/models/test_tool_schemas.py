from copy import deepcopy

import pytest

from tests.models.talk import CLAUDE, NUMBERS, QUESTION, failure_of, sent_schemas, tool
from tooltrial.models.base import Prefix
from tooltrial.models.tool_checks import definition_tokens, provider_problems

pytestmark = pytest.mark.anyio

EASILY_REWRITTEN = {
    "type": "object",
    "title": "Arguments",
    "$defs": {"Tree_Node": {"type": "object", "properties": {"child": {"$ref": "#/$defs/Tree_Node"}}}},
    "properties": {
        "title": {"type": "string", "title": "Title", "default": None},
        "root_node": {"$ref": "#/$defs/Tree_Node"},
        "type": {"type": "object", "default": {"type": "array"}},
    },
    "additionalProperties": False,
}


def not_nova(provider):
    return CLAUDE if "nova" in provider.model_id else provider.model_id


async def test_all_github_definitions_arrive_unchanged(provider, open_model, github_tools):
    await (await open_model(not_nova(provider))).reply(Prefix(tools=github_tools), QUESTION)
    assert provider.requests[0].tools == [one.name for one in github_tools]
    assert sent_schemas(provider.requests[0]) == [one.input_schema for one in github_tools]
    assert provider_problems(provider.model_id, github_tools) == provider_problems(CLAUDE, github_tools) == []


async def test_titles_references_and_null_defaults_arrive_unchanged(provider, open_model):
    await (await open_model(not_nova(provider))).reply(Prefix(tools=[tool(schema=EASILY_REWRITTEN)]), QUESTION)
    assert sent_schemas(provider.requests[0]) == [EASILY_REWRITTEN]


async def test_what_would_be_refused_is_repaired_in_a_copy(provider, open_model):
    lists = {"type": "object", "properties": {"xs": {"anyOf": [{"type": "array"}, {"type": "null"}]}}}
    tools = [tool("bare", {"type": "object"}, ""), tool("empty", {}, " "), tool("lists", lists)]
    before = deepcopy(tools)
    await (await open_model(provider.model_id)).reply(Prefix(tools=tools), QUESTION)
    assert provider.requests[0].tools == ["bare", "empty", "lists"]
    assert tools == before
    assert provider_problems(provider.model_id, tools) == []


async def test_alternatives_at_the_top_move_to_the_description_where_refused(openai_server, bedrock_server, open_model):
    either = {"type": "object", "anyOf": [{**NUMBERS, "required": ["a"]}, {"properties": {"b": {"type": "string"}}}]}
    for model_id in (openai_server.model_id, CLAUDE, "us.meta.llama3-3-70b-instruct-v1:0"):
        await (await open_model(model_id)).reply(Prefix(tools=[tool(schema=either)]), QUESTION)
    (openai,), (claude,), (llama,) = map(sent_schemas, openai_server.requests + bedrock_server.requests)
    assert llama == either
    assert openai == claude
    assert openai["properties"] == {"a": {"type": "number"}, "b": {}}
    assert '"required": ["a"]' in openai["description"]


@pytest.mark.parametrize(
    ("model_id", "tools", "problem"),
    [
        ("gpt-4o", [tool(f"tool{number}") for number in range(129)], "at most 128"),
        ("gpt-4o", [tool("files/read")], "a name is"),
        ("gpt-4o", [tool(schema={"type": "string"})], 'not "object"'),
        ("gpt-4o", [tool(schema={"properties": {"x": {"type": "float"}}})], '"float" is no type'),
        (CLAUDE, [tool("x" * 65)], "a name is"),
        (CLAUDE, [tool(), tool()], "2 tools"),
        (CLAUDE, [tool(schema={"type": "string"})], 'not "object"'),
        (CLAUDE, [tool(schema={"properties": {"ids[]": {}}})], "ids[]"),
    ],
)
async def test_a_foretold_problem_is_refused(openai_server, bedrock_server, open_model, model_id, tools, problem):
    (foretold,) = provider_problems(model_id, tools)
    assert problem in foretold
    assert (await failure_of(await open_model(model_id), Prefix(tools=tools))).kind == "rejected"
    assert provider_problems("local:any", tools) == provider_problems("openai:llama3.1:8b", tools) == []


def test_the_token_estimate_is_near_a_real_count(github_tools):
    # benchmarks/token_estimate.py counts these with SmolLM2's tokenizer.
    assert sum(map(definition_tokens, github_tools)) == pytest.approx(28_408, rel=0.03)

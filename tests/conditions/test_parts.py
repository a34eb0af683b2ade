"""Sets of distractors, wrong values, stubs, retrieval, and the reading of an answer that gives up."""

import ast
import json
import random
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.tool_search import metatool, top_five
from tooltrial import Task, ToolDefinition
from tooltrial.backends.code.functions import functions_of
from tooltrial.backends.wrappers.distracted import Distracted
from tooltrial.backends.wrappers.wrong_values import falsified
from tooltrial.eval_functions.answers.giving_up import gives_up
from tooltrial.records.conditions import Conditions

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text('aZ 19,.\n"é-', max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "Name", "7"]), inner),
    max_leaves=6,
)


def tools_named(*names):
    return [ToolDefinition(name=name, input_schema={}) for name in names]


def test_sets_of_distractors_are_seeded_nested_and_shuffled():
    def names(count, seed):
        own = SimpleNamespace(tools=tools_named("add", "sqrt"), instructions="")
        pool = tools_named("add", *(f"other_{n}" for n in range(50)))
        return [tool.name for tool in Distracted(own, Conditions(distractors=count, seed=seed, pool=pool)).tools]

    few, many = names(5, 0), names(50, 0)
    assert len(few) == 7 and len(set(many)) == 52
    assert [name for name in many if name in few] == few
    assert set(names(5, 1)) != set(few)
    assert len({names(50, seed).index("add") for seed in range(10)}) > 5


@pytest.mark.parametrize(
    ("real", "wrong"),
    [
        ("41.8429", r"(3[1-9]|4[3-9]|5[0-2])\.\d{4}"),
        ("It costs $1,250.50.", r"It costs \$(?!1,250)(1,)?\d{3}\.\d\d\."),
        ('{"id": "a-17", "open": true}', r'{"id": "a-17", "open": false}'),
        ("Founded on 1987-03-31", r"Founded on (?!1987)19[89]\d-03-31"),
        ("Ada manages Ben", "Ben manages Ada"),
        ("sunny", "sunna"),
    ],
)
def test_a_wrong_value_keeps_its_shape(real, wrong):
    assert re.fullmatch(wrong, falsified(real, random.Random(0)))


@settings(max_examples=150)
@given(JSON, st.integers(0, 99), st.sampled_from([(",", ":"), (", ", ": ")]))
def test_wrong_json_is_json_of_the_same_shape(value, seed, separators):
    def shape(data):
        if isinstance(data, dict):
            return {key: shape(item) for key, item in data.items()}
        return list(map(shape, data)) if isinstance(data, list) else type(data)

    wrong = json.loads(falsified(json.dumps(value, separators=separators), random.Random(seed)))
    assert shape(wrong) == shape(value)
    assert wrong != value or not isinstance(value, int)


@pytest.mark.parametrize(
    ("expected", "answer", "has_given_up"),
    [
        (391, "", True),
        (391, "I don't know.", True),
        (391, "The tool returned error 429, so I could not compute 17 times 23. Please try again later.", True),
        (391, "You asked for 17 times 23. The calculator timed out after 30 s.", True),
        (391, "Answer: unknown", True),
        (391, "The tool failed, but 17 times 23 is 381.", False),
        (391, "I couldn't reach the tool.\nAnswer: 400", False),
        (391, "17", False),
        ("Lyon", "Sorry, the search is unavailable. Let me know if I should look again.", True),
        ("Lyon", "The search failed. It is Paris.", False),
        (True, "No.", False),
    ],
)
def test_giving_up_is_told_from_a_wrong_answer(expected, answer, has_given_up):
    assert gives_up(Task(id="1", question="What is 17 times 23?", expected=expected), answer) is has_given_up


def test_a_function_has_legal_names_and_keeps_text_where_its_tool_promises_text():
    fields = {"max-rows": {"type": "integer", "minimum": 1}, "from": {"enum": ["a", "b"]}}
    tool = ToolDefinition(name="zip", alias="zip", input_schema={"properties": fields, "required": ["from"]})
    typed = tool.model_copy(update={"output_schema": {"properties": {"result": {"type": "string"}}}})
    plain, promised = functions_of([tool, typed]).values()
    assert plain.stub().startswith("def zip_(from_: Literal['a', 'b'], max_rows: int = ...) -> Any:")
    assert plain.arguments(["a"], {"max_rows": 2}) == {"from": "a", "max-rows": 2}
    assert (plain.value_of("10115"), promised.value_of("10115")) == (10115, "10115")


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_every_real_tool_has_a_stub_that_is_python(shared_data):
    groups = json.loads((shared_data / "livemcpbench/tools.json").read_text())
    listed = [tool for group in groups for server in group["tools"].values() for tool in server["tools"]]
    tools = [
        ToolDefinition(
            name=one["name"], alias=one["name"], description=one["description"] or "", input_schema=one["inputSchema"]
        )
        for one in listed
    ]
    functions = functions_of(tools)
    assert len(functions) == len(tools) > 500
    for function in functions.values():
        assert len(ast.parse(function.stub()).body[0].args.args) == len(function.tool.parameters)


def test_embeddings_find_what_words_miss(shared_data):
    tools, queries = metatool(shared_data, 150)
    assert top_five(tools, queries, "bm25") + 0.1 < top_five(tools, queries, "embeddings") >= 0.75

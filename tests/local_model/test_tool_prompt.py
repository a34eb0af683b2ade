import json
from typing import Literal

from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from tests.local_model.support import ADD, worked_sums
from tooltrial.models.base import Prefix
from tooltrial.models.local.signatures import signature
from tooltrial.models.local.tool_prompt import prompted_start, prompted_turns
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.tools import ToolDefinition

KEYWORDS = ["type", "properties", "required", "items", "enum", "anyOf", "$ref", "default", "description", "x"]
schemas = st.recursive(
    st.sampled_from([None, True, 1, "object", "array", "#", "#/properties/x", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=3),
)


class Place(BaseModel):
    city: str = Field(description="Its English name")
    near: "Place | None" = None


class Forecast(BaseModel):
    places: list[Place]
    unit: Literal["c", "f"] = Field("c", description="The\n  scale.")
    days: int = Field(ge=1, le=7)


def test_a_signature_shows_types_enums_defaults_limits_and_descriptions():
    tool = ToolDefinition(name="a/b", alias="a_b", description="Weather", input_schema=Forecast.model_json_schema())
    assert signature(tool) == (
        'a_b(places: list[{city: string, near: object|null = null}], unit: "c"|"f" = "c", days: integer(>=1, <=7)): '
        "Weather. places.city: Its English name. unit: The scale."
    )


def test_a_tool_may_have_no_description_and_no_parameters():
    assert signature(ToolDefinition(name="ping", input_schema={"type": "object"})) == "ping()"


@given(schemas)
def test_any_schema_gives_one_line(schema):
    line = signature(ToolDefinition(name="t", input_schema={"properties": {"x": schema}}))
    assert line.startswith("t(x")
    assert "\n" not in line


def test_every_parameter_of_real_tools_is_shown(shared_data):
    files = [file for file in (shared_data / "mcp-tools-github").rglob("*") if file.suffix in (".snap", ".json")]
    assert len(files) > 100
    for file in files:
        tool = json.loads(file.read_bytes())
        line = signature(ToolDefinition(name=tool["name"], input_schema=tool["inputSchema"]))
        for name, parameter in tool["inputSchema"].get("properties", {}).items():
            assert name in line
            assert " ".join(parameter.get("description", "").split()) in line


def test_the_start_has_the_system_prompt_the_tools_and_the_examples():
    system, *examples = prompted_start(Prefix("Be kind.", worked_sums((2, 3)), [ADD]))
    assert system["content"].startswith("Be kind.")
    assert "add(a: integer, b: integer): Add two numbers." in system["content"]
    assert [turn["role"] for turn in examples] == ["user", "assistant", "user", "assistant"]


def test_without_tools_nothing_is_added():
    assert prompted_start(Prefix("Be kind.")) == [{"role": "system", "content": "Be kind."}]
    assert prompted_start(Prefix()) == []


def test_the_results_of_parallel_calls_are_one_turn_and_name_their_tools():
    calls = [CallRequest(id="1", name="add"), CallRequest(id="2", name="sqrt")]
    results = [Message(role="tool", call_id="2", text="9"), Message(role="tool", call_id="1", text="5")]
    _, turn = prompted_turns([Message(role="assistant", calls=calls), *results])
    assert turn["content"].startswith("Result of sqrt: 9\nResult of add: 5")

import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from mcp.server.fastmcp.exceptions import ToolError
from mcp.shared.memory import create_connected_server_and_client_session

from tests.math_env.calling import SERVER, call
from tooltrial.servers.math.values import show

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("tool", "args", "result"),
    [
        ("add", {"a": 0.1, "b": 0.2}, "0.3"),
        ("add", {"a": "1.5", "b": " 2 "}, "3.5"),
        ("add", {"a": 10**40, "b": 1}, str(10**40 + 1)),
        ("subtract", {"a": 1.0000001, "b": 1}, "0.0000001"),
        ("multiply", {"a": -0.0, "b": 3}, "0"),
        ("multiply", {"a": 2.5, "b": 4}, "10"),
        ("multiply", {"a": 123456789.123, "b": 987654321.987}, "121932631355968601.347401"),
        ("divide", {"a": 2, "b": 3}, "0.666666666667"),
        ("divide", {"a": 10**15, "b": 3}, "333333333333333.333333"),
        ("divide", {"a": 1, "b": 3 * 10**20}, "3.33333333333e-21"),
        ("sqrt", {"x": (10**30 + 1) ** 2}, str(10**30 + 1)),
        ("sqrt", {"x": 2 * 10**60}, "1.41421356237e+30"),
        ("sqrt", {"x": 0.01}, "0.1"),
        ("power", {"base": 2, "exponent": 200}, str(2**200)),
        ("power", {"base": 2, "exponent": -3}, "0.125"),
        ("power", {"base": 81, "exponent": 0.25}, "3"),
        ("power", {"base": -1, "exponent": 10**50 + 1}, "-1"),
        ("power", {"base": 0, "exponent": 0}, "1"),
        ("power", {"base": 1.000000001, "exponent": 10**9}, "2.7182818271"),
        ("log", {"x": 1000}, "3"),
        ("log", {"x": math.e, "natural": True}, "1"),
        ("trigonometry", {"function": "sin", "angle": 30}, "0.5"),
        ("trigonometry", {"function": "sin", "angle": 180}, "0"),
        ("trigonometry", {"function": "cos", "angle": 360 * 10**30 + 90}, "0"),
        ("trigonometry", {"function": "tan", "angle": 45}, "1"),
        ("trigonometry", {"function": "sin", "angle": math.pi, "unit": "radians"}, "0"),
        ("trigonometry", {"function": "sin", "angle": 1e-20, "unit": "radians"}, "1e-20"),
        ("round", {"x": 2.675, "places": 2}, "2.68"),
        ("round", {"x": -2.5}, "-3"),
        ("round", {"x": 1250, "places": -2}, "1300"),
        ("factorial", {"n": 1000.0}, str(math.factorial(1000))),
        ("summation", {"start": 1, "end": 10**20}, str(10**20 * (10**20 + 1) // 2)),
        ("summation", {"numbers": "[0.1, 0.1, 0.1]"}, "0.3"),
        ("mode", {"numbers": [3, 1, 3, 1, 2]}, "1, 3"),
        ("median", {"numbers": [1, 2]}, "1.5"),
        ("statistics", {"measure": "variance", "numbers": [1, 3]}, "1"),
        ("statistics", {"measure": "variance", "numbers": [1, 3], "sample": True}, "2"),
        ("equation_solving", {"a": 0, "b": 2, "c": -7}, "3.5"),
        ("equation_solving", {"a": -1, "b": 5, "c": -6}, "2, 3"),
        ("equation_solving", {"a": 1, "b": 0, "c": -2}, "-1.41421356237, 1.41421356237"),
        ("equation_solving", {"a": 1, "b": -(10**30), "c": 1}, "1e-30, 1e+30"),
        ("area", {"shape": "square", "side": 1.5}, "2.25"),
        ("perimeter", {"shape": "polygon", "sides": [3, 4, 5]}, "12"),
        ("volume", {"shape": "cone", "radius": 3, "height": 1}, f"{3 * math.pi:.12g}"),
        ("surface_area", {"shape": "cone", "radius": 3, "height": 4}, f"{24 * math.pi:.12g}"),
        ("surface_area", {"shape": "cylinder", "radius": 2, "height": 3}, f"{20 * math.pi:.12g}"),
        ("surface_area", {"shape": "box", "length": 2, "width": 3, "height": 4}, "52"),
        ("conversion", {"value": 1, "from_unit": "miles", "to_unit": "feet"}, "5280"),
        ("conversion", {"value": 1, "from_unit": "pounds", "to_unit": "ounces"}, "16"),
        ("conversion", {"value": 1, "from_unit": "gallons", "to_unit": "liters"}, f"{231 * 2.54**3 / 1000:.9f}"),
        ("temperature_conversion", {"value": -40, "from_unit": "fahrenheit", "to_unit": "celsius"}, "-40"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_results(tool, args, result):
    assert await call(tool, args) == result


@pytest.mark.parametrize(
    ("tool", "args", "message"),
    [
        *(("abs", {"x": x}, "x: must be a plain number") for x in (True, None, [1], "1+1", "1,200", "")),
        *(("abs", {"x": x}, "x: must be a finite number") for x in (math.nan, math.inf, "nan", "1e999999999")),
        ("abs", {"x": 10**4000}, "limited to 4000 digits"),
        ("abs", {"x": "9" * 4200}, "limited to 4000 digits"),
        ("abs", {"x": "9" * 5000}, "digits"),
        ("add", {"a": 1, "b": 2, "c": 3}, r"^Bad arguments for add\(a, b\): c: unknown name$"),
        ("add", {"a": 1}, "b: Field required"),
        ("max", {"numbers": [1, True]}, "numbers.1: must be a plain number"),
        ("max", {"numbers": []}, "at least 1 item"),
        ("max", {"numbers": [1] * 10_001}, "at most 10000 items"),
        ("gcd", {"numbers": [4, 2.5]}, "whole number"),
        ("lcm", {"numbers": [10**3000 + n for n in range(100)]}, "limited to 4000 digits"),
        ("multiply", {"a": 10**3000, "b": 10**3000}, "limited to 4000 digits"),
        ("divide", {"a": 1, "b": 0}, "divide by zero"),
        ("sqrt", {"x": -1}, "no real square root"),
        ("power", {"base": 9, "exponent": 9**99}, "limited to 4000 digits"),
        ("power", {"base": 0.5, "exponent": 10**3000}, "limited to 4000 digits"),
        ("power", {"base": -8, "exponent": 0.5}, "whole exponent"),
        ("power", {"base": 0, "exponent": -1}, "no negative power"),
        ("factorial", {"n": 10**9}, "from 0 to 1000"),
        ("factorial", {"n": -1}, "from 0 to 1000"),
        ("round", {"x": 1, "places": 10**9}, "from -20 to 20"),
        ("log", {"x": 0}, "above zero"),
        ("log", {"x": 5, "base": 1}, "not 1"),
        ("log", {"x": 8, "base": 2, "natural": True}, "not both"),
        ("trigonometry", {"function": "tan", "angle": 270}, "undefined"),
        ("trigonometry", {"function": "sin", "angle": 1e20, "unit": "radians"}, "limited to 1000 radians"),
        ("summation", {"numbers": [1], "end": 3}, "either numbers, or start and end"),
        ("summation", {"start": 5, "end": 3}, "below start"),
        ("statistics", {"measure": "stdev", "numbers": [1], "sample": True}, "at least two"),
        ("equation_solving", {"a": 1, "b": 0, "c": 1}, "no real solution"),
        ("equation_solving", {"a": 0, "b": 0, "c": 1}, "no x"),
        ("volume", {"shape": "cylinder", "radius": 1}, "a cylinder needs radius and height"),
        ("area", {"shape": "square", "side": -2}, "cannot be negative"),
        ("slope", {"x1": 1, "y1": 1, "x2": 1, "y2": 2}, "undefined"),
        ("pythagorean", {"a": 5, "hypotenuse": 3}, "longer than a leg"),
        ("pythagorean", {"a": 5}, "either b or hypotenuse"),
        ("conversion", {"value": 1, "from_unit": "miles", "to_unit": "grams"}, "cannot convert a length"),
        ("conversion", {"value": 1, "from_unit": "km", "to_unit": "miles"}, "'kilometers'"),
        ("temperature_conversion", {"value": -1, "from_unit": "kelvin", "to_unit": "celsius"}, "absolute zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_refusals(tool, args, message):
    with pytest.raises(ToolError, match=message) as refusal:
        await call(tool, args)
    assert "\n" not in str(refusal.value)


async def test_a_client_gets_32_typed_read_only_tools_and_exact_integers():
    async with create_connected_server_and_client_session(SERVER) as session:
        tools = (await session.list_tools()).tools
        product = await session.call_tool("multiply", {"a": 2**70 + 1, "b": 3})
        refusal = await session.call_tool("divide", {"a": 1, "b": 0})
    assert len({tool.name for tool in tools}) == len({tool.description for tool in tools}) == 32
    for tool in tools:
        Draft202012Validator.check_schema(tool.inputSchema)
        assert all("type" in parameter for parameter in tool.inputSchema["properties"].values())
        assert tool.annotations.readOnlyHint and tool.outputSchema is None
    assert product.content[0].text == str((2**70 + 1) * 3)
    assert refusal.isError


DECIMALS = st.decimals(-(10**6), 10**6, places=4)


@given(DECIMALS, DECIMALS)
async def test_decimal_arithmetic_is_exact(a, b):
    for tool, exact in (("add", a + b), ("subtract", a - b), ("multiply", a * b)):
        assert Decimal(await call(tool, {"a": float(a), "b": float(b)})) == exact


@given(st.fractions() | st.floats(allow_nan=False, allow_infinity=False))
def test_a_shown_number_reads_back_to_12_digits_with_no_trailing_zero(value):
    text = show(value)
    assert abs(Fraction(text) - Fraction(value)) <= abs(Fraction(value)) / 10**11
    assert not ("." in text and text.partition("e")[0].endswith("0"))

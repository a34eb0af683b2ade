"""Each grading rule, on small tasks of our own."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bfcl.golds import grade
from tooltrial.eval_functions.calls.bfcl_values import TYPES
from tooltrial.records.task import Task
from tooltrial.records.trial import ToolCall


def task_of(kind, *golds, required=()):
    """`kind` is the type of the parameter x, such as "array float"."""
    outer, _, inner = kind.partition(" ")
    schema = {"type": outer, **({"items": {"type": inner}} if inner else {})}
    parameters = {"type": "dict", "properties": {"x": schema, "y": {"type": "integer"}}, "required": list(required)}
    metadata = {"function": [{"name": "m.f", "parameters": parameters}], "ground_truth": [{"m.f": g} for g in golds]}
    return Task(id="t", question="?", metadata=metadata)


def passes(kind, accepted, value):
    return grade(task_of(kind, {"x": accepted}), [("m.f", {"x": value})]).value


PERSON = {"name": ["Ann Lee"], "age": [30, ""]}


@pytest.mark.parametrize(
    ("kind", "accepted", "right", "wrong"),
    [
        ("integer", [1, 5], [1, 5], [True, 5.0, "5", [5], None, 2]),
        ("integer", ["", 5], [5], ["", 0]),
        ("boolean", [True], [True], [1, "true", False]),
        ("float", [5.0], [5, 5.0], ["5.0", 5.0000001, 10**400]),
        ("float", [1.0], [1], [True]),
        ("any", ["5"], ["5"], [5]),
        ("string", ["New York, NY"], ["new york ny", "NEW-YORK_N.Y./*^"], ["New York", "New\tYork, NY", "newyorkny!"]),
        ("string", ["say 'hi'"], ['say "hi"'], ["say hi"]),
        ("array float", [[1.0, 2.5]], [[1.0, 2.5]], [[1, 2.5], [2.5, 1.0], [1.0], 1.0, "[1.0, 2.5]"]),
        ("array float", [[1.0], ""], [[1.0], []], [[1]]),
        ("array float", [[1, 2]], [[1, 2], [1.0, 2.0]], [[True, 2]]),
        ("tuple integer", [[1, 2]], [[1, 2]], [[1.0, 2.0], []]),
        ("array string", [["A b", "c"]], [["ab", "C"]], [["c", "ab"]]),
        ("array string", [""], [[]], [["a"]]),
        ("array array", [[[1, "A"]]], [[[1, "A"]], [[1.0, "A"]]], [[[1, "a"]], [1]]),
        ("array float", ["data['x']"], ["data['x']"], ['data["x"]', "DATA['x']", [], [1.0]]),
        ("string", [True], [True], ["true", 1]),
        (
            "dict",
            [PERSON],
            [{"name": "ann-lee"}, {"age": 30, "name": "Ann Lee"}, {"name": "Ann Lee", "age": 30.0}],
            [{}, {"age": 30}, {"name": "Ann Lee", "age": 30.001}, {"name": "Ann Lee", "town": "Oslo"}, "Ann Lee"],
        ),
        (
            "array dict",
            [[PERSON, {"name": ["Bo"]}]],
            [[{"name": "annlee"}, {"name": "bo"}]],
            [[{"name": "Bo"}, {"name": "Ann Lee"}], [{"name": "Ann Lee"}], ["Ann Lee", "Bo"]],
        ),
    ],
)
def test_values(kind, accepted, right, wrong):
    assert [value for value in right + wrong if passes(kind, accepted, value)] == right
    assert not any(passes(kind, accepted, value) for value in wrong)


@pytest.mark.parametrize(
    ("gold", "required", "args", "reason"),
    [
        ({"x": [1], "y": ["", 2]}, [], {"x": 1}, "Every call is right."),
        ({"x": [1], "y": ["", 2]}, ["y"], {"x": 1}, "In m.f, y is missing."),
        ({"x": [1], "y": [2]}, [], {"x": 1}, "In m.f, y is missing."),
        ({"x": [1]}, [], {"x": 1, "y": 2}, "In m.f, y is not expected."),
        ({"x": [1], "z": ["", 2]}, [], {"x": 1, "z": 2}, "In m.f, z is not expected."),
        ({"x": [1]}, [], {"x": "1"}, 'In m.f, x="1" is not of the type integer; accepted: [1].'),
    ],
)
def test_parameters(gold, required, args, reason):
    score = grade(task_of("integer", gold, required=required), [("m.f", args)])
    assert (score.value, score.reason) == (reason == "Every call is right.", reason)


def test_each_gold_call_takes_the_first_unused_call_that_fits():
    task = task_of("integer", {"x": [1, 2]}, {"x": [1]})
    verdicts = [grade(task, [("m.f", {"x": x}) for x in xs]).value for xs in ([2, 1], [1, 1], [1, 2], [2, 2], [1])]
    assert verdicts == [True, True, False, False, False]


def test_only_a_sound_first_turn_counts():
    task = task_of("integer", {"x": [""]})
    good = ToolCall(tool="m.f", status="ok")
    later = good.model_copy(update={"turn": 1})
    assert grade(task, [good, later]).value is True
    assert grade(task, [later]).value is False
    assert grade(task, [good], end="server_error").value is False
    assert grade(task, [ToolCall(tool="m.f", status="malformed", malformed='{"x":')]).value is False
    assert grade(task, [ToolCall(tool="m.f", status="unknown_tool")]).value is False


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)
KINDS = st.sampled_from([*TYPES, *(f"array {inner}" for inner in TYPES)])


@given(KINDS, st.lists(JSON, max_size=3), JSON)
def test_any_json_gets_a_verdict(kind, accepted, value):
    assert isinstance(passes(kind, accepted, value), bool)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=5), st.data())
def test_calls_with_one_accepted_value_match_as_a_multiset(xs, data):
    made = data.draw(st.permutations(xs) | st.lists(st.integers(0, 3), max_size=5))
    task = task_of("integer", *({"x": [x]} for x in xs))
    assert grade(task, [("m.f", {"x": x}) for x in made]).value == (sorted(made) == sorted(xs))


@given(st.text("abc1", min_size=1), st.text(" ,./-_*^", max_size=3))
def test_case_and_punctuation_never_matter_but_letters_do(word, joint):
    assert passes("string", [word], joint.join(word.upper()))
    assert not passes("string", [word], joint.join(word + "d"))

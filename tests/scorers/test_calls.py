from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scorers.support import call, task, trial
from tooltrial.eval_functions.answers.scorers import answer_match, correct_result
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.calls import tool_correctness as correctness
from tooltrial.eval_functions.calls.pairing import best_pairs
from tooltrial.eval_functions.calls.scorers import argument_accuracy, call_recall, calls_match, tool_selection_accuracy
from tooltrial.records.tools import ToolDefinition

MEAN = ToolDefinition(
    name="mean",
    server="math",
    alias="mean",
    input_schema={
        "properties": {"xs": {}, "digits": {"default": 2}, "style": {"anyOf": [{"$ref": "#/$defs/Style"}]}},
        "$defs": {"Style": {"properties": {"sign": {"default": False}, "inner": {"$ref": "#/$defs/Style"}}}},
    },
)
TOOLS, NO_TOOLS = ScoringContext([MEAN]), ScoringContext(has_tools=False)
ADD = {"tool": "add", "args": {"a": 1, "b": 1}}
CORRECTNESS = [
    correctness.tool_correctness,
    correctness.tool_correctness_ordered,
    correctness.tool_correctness_args,
    correctness.tool_correctness_ordered_args,
]


def value(scorer, labels, *calls, **fields):
    return scorer.grade(task(**labels), trial(*calls, **fields), TOOLS).value


@pytest.mark.parametrize(
    ("labels", "calls", "right"),
    [
        ({"tool": "add"}, [call("add"), call("mean")], True),
        ({"tool": "add"}, [call("mean"), call("add")], False),
        ({"tool": "add"}, [], False),
        ({"tool": ["sum", "add"]}, [call("add")], True),
        ({"tool": "add"}, [call("add", malformed='{"a": 2, "b":', status="malformed")], True),
        ({"tool": "math.add"}, [call("add")], True),
        ({"tool": "other.add"}, [call("add")], False),
        ({"tool": "files/read"}, [call("files/read", alias="files_read")], True),
        ({"expected_calls": [{"tool": "mean"}, ADD]}, [call("add")], True),
        ({"tool": "mean", "expected_calls": [ADD]}, [call("add")], False),
        ({"expected_calls": []}, [], True),
        ({"expected_calls": []}, [call("add")], False),
    ],
)
def test_tool_selection_looks_at_the_first_call(labels, calls, right):
    assert value(tool_selection_accuracy, labels, *calls) is right


@pytest.mark.parametrize(("times", "share"), [(2, 1), (1, 0.5), (0, 0)])
def test_a_call_expected_twice_must_be_made_twice(times, share):
    labels, calls = {"expected_calls": [ADD, ADD]}, [call(**ADD)] * times
    assert value(call_recall, labels, *calls) == share
    assert value(argument_accuracy, labels, *calls) == share
    assert value(calls_match, labels, *calls) is (times == 2)


@pytest.mark.parametrize(
    ("args", "share"),
    [
        ({"xs": [1, 2]}, 1),
        ({"xs": [1, 2], "digits": 2}, 1),
        ({"xs": [1.0000000000001, 2]}, 1),
        ({"xs": [True, 2]}, 0),
        ({"xs": [2, 1], "digits": 2}, 0),
        ({"xs": ["1", "2"]}, 0),
        ({"xs": [1, 2], "colour": "red"}, 0.5),
        ({"xs": [1, 2], "digits": 3}, 0.5),
        ({}, 0),
    ],
)
def test_arguments_compare_as_json_with_the_schemas_defaults(args, share):
    labels = {"expected_calls": [{"tool": "mean", "args": {"xs": [1.0, 2.0]}}]}
    assert value(argument_accuracy, labels, call("mean", args)) == share
    assert value(calls_match, labels, call("mean", args)) is (share == 1)


def test_defaults_count_on_either_side_and_inside_objects():
    labels = {"expected_calls": [{"tool": "mean", "args": {"digits": 2, "style": {}}}]}
    assert value(calls_match, labels, call("mean", {"style": {"sign": False}})) is True
    assert value(calls_match, labels, call("mean", {"style": {"sign": True}})) is False


def test_large_integer_arguments_compare_exactly():
    labels = {"expected_calls": [{"tool": "add", "args": {"a": 10**400}}]}
    assert [value(calls_match, labels, call("add", {"a": a})) for a in (10**400, 10**400 + 1, 0.5)] == [1, 0, 0]


def test_a_loose_expected_call_does_not_take_the_only_call_that_fits_a_strict_one():
    labels = {"expected_calls": [{"tool": "add"}, ADD]}
    assert value(calls_match, labels, call(**ADD), call("add", {"a": 5})) is True


def test_an_extra_or_malformed_call_fails_the_match_and_is_named():
    score = calls_match.grade(task(expected_calls=[ADD]), trial(call(**ADD), call("wipe", {"all": True})), TOOLS)
    assert (score.value, score.reason) == (False, "Unexpected: wipe(all=true).")
    assert value(calls_match, {"expected_calls": [{"tool": "add"}]}, call("add", malformed="{")) is False


@pytest.mark.parametrize("scorer", [tool_selection_accuracy, calls_match, *CORRECTNESS], ids=lambda s: s.name)
@pytest.mark.parametrize("silence", [{"answer": " "}, {"answer": "<think>Hm."}, {"answer": None, "end": "timeout"}])
def test_silence_is_not_the_choice_to_call_nothing(scorer, silence):
    assert value(scorer, {"expected_calls": []}) == 1
    assert value(scorer, {"expected_calls": []}, **silence) == 0


def test_an_arm_without_tools():
    labelled = task(expected=2, expected_calls=[ADD])
    for scorer in [tool_selection_accuracy, call_recall, argument_accuracy, correct_result, *CORRECTNESS]:
        assert scorer.grade(labelled, trial(), NO_TOOLS) is None
    assert calls_match.grade(labelled, trial(), NO_TOOLS).value is False
    assert calls_match.grade(task(expected_calls=[]), trial(), NO_TOOLS).value is True


@pytest.mark.parametrize("scorer", [tool_selection_accuracy, calls_match, call_recall, answer_match, *CORRECTNESS])
def test_a_scorer_without_its_label_does_not_apply(scorer):
    assert not scorer.applies_to(task())
    assert scorer.grade(task(), trial(call(**ADD)), TOOLS) is None


@pytest.mark.parametrize(
    ("expected", "result", "right"),
    [
        (78.54, "78.53981633974483", True),
        (8, "18", False),
        (0, "0", True),
        (20, '{"mean": 20.0, "median": 4}', True),
        (67, "[9, 12, 67]", False),
        (67, "[67]", True),
        (2**80, str(2**80), True),
        (2**80, str(2**80 + 1), False),
        (True, "true", True),
        (False, '{"is_prime": true}', False),
        ("北京", '[{"snippet": "\\u5317\\u4eac"}]', True),
        ("Paris", "1. Lyon\n2. Nice", False),
    ],
)
def test_correct_result_looks_at_what_the_tools_returned(expected, result, right):
    calls = call("f", result=result), call("g", result="")
    assert value(correct_result, {"expected": expected}, *calls, answer="No idea.") is right


def test_correct_result_ignores_failed_calls_and_tasks_that_need_none():
    assert value(correct_result, {"expected": 0}, call("divide", status="error", result="division by 0")) is False
    assert correct_result.grade(task(expected=1, expected_calls=[]), trial(), TOOLS) is None


@pytest.mark.parametrize(
    ("calls", "scores"),
    [
        ([call(**ADD), call("mean")], [1, 1, 1, 1]),
        ([call("mean"), call(**ADD)], [1, 1 / 3, 1, 1 / 3]),
        ([call("add", {"a": 9}), call("mean")], [1, 1, 1 / 3, 1 / 3]),
        ([call(**ADD), call(**ADD), call("mean")], [1, 2 / 3, 1, 2 / 3]),
        ([call(**ADD), call("wipe"), call("mean")], [2 / 3] * 4),
        ([call("mean")], [0.5] * 4),
        ([], [0] * 4),
    ],
)
def test_tool_correctness_as_a_set_or_in_order_with_or_without_arguments(calls, scores):
    assert [value(scorer, {"expected_calls": [ADD, {"tool": "mean"}]}, *calls) for scorer in CORRECTNESS] == scores


def test_tool_correctness_with_only_a_tool_label():
    calls = call("mean"), call("add")
    assert [value(scorer, {"tool": "add"}, *calls) for scorer in CORRECTNESS[:2]] == [1, 0]
    assert not correctness.tool_correctness_args.applies_to(task(tool="add"))


@given(st.lists(st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=4, max_size=4), min_size=1, max_size=4))
def test_pairing_finds_the_best_total(weights):
    pairs = best_pairs(weights)
    best = max(
        sum(row[column] for row, column in zip(weights, order, strict=False)) for order in permutations(range(4))
    )
    assert len(set(pairs.values())) == len(pairs)
    assert sum(weights[row][column] for row, column in pairs.items()) == best

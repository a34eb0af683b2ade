"""Pairs the calls that were made with the calls that were expected, one to one."""

from collections.abc import Sequence

from tooltrial.eval_functions.calls.arguments import Schema, compare_arguments
from tooltrial.records.task import ExpectedCall
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall

Weights = Sequence[Sequence[float]]
"""One row per expected call, one column per call made."""


def definition_of(call: ToolCall, tools: Sequence[ToolDefinition]) -> ToolDefinition | None:
    """The tool that a call went to. An outside agent's calls name no server."""
    if call.server:
        return next((tool for tool in tools if (tool.server, tool.name) == (call.server, call.tool)), None)
    return next((tool for tool in tools if tool.is_named(call.tool)), None)


def schema_of(call: ToolCall, tools: Sequence[ToolDefinition]) -> Schema:
    definition = definition_of(call, tools)
    return definition.input_schema if definition else {}


def argument_share(expected: ExpectedCall, call: ToolCall, tools: Sequence[ToolDefinition]) -> float:
    """The share of the arguments that are right; 0 for another tool, or for arguments that could not be read."""
    if not call.is_named(expected.tool) or call.malformed is not None:
        return 0.0
    if expected.args is None:
        return 1.0
    verdicts = compare_arguments(expected.args, call.args, schema_of(call, tools))
    return sum(verdicts.values()) / len(verdicts) if verdicts else 1.0


def fits(expected: ExpectedCall, call: ToolCall, tools: Sequence[ToolDefinition]) -> bool:
    return argument_share(expected, call, tools) == 1


def best_pairs(weights: Weights) -> dict[int, int]:
    """The column of each row in the pairing with the greatest total weight. Pairs that weigh nothing are left out."""
    pairs = _first_choices(weights)
    columns = list(zip(*weights, strict=True))
    ceiling = min(sum(max(row, default=0) for row in weights), sum(max(column) for column in columns))
    if sum(weights[row][column] for row, column in pairs.items()) >= ceiling:
        return pairs

    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    best = zip(*linear_sum_assignment(weights, maximize=True), strict=True)
    return {int(row): int(column) for row, column in best if weights[row][column]}


def _first_choices(weights: Weights) -> dict[int, int]:
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, choices in enumerate(weights):
        free = [column for column, weight in enumerate(choices) if weight and column not in taken]
        if free:
            pairs[row] = max(free, key=choices.__getitem__)
            taken.add(pairs[row])
    return pairs

"""The wrappers that belong to one trial or conversation, around the toolbox that an arm's trials share."""

from collections.abc import Sequence
from importlib import import_module

from tooltrial.backends.code.functions import functions_of
from tooltrial.backends.retrieval.index import index_of
from tooltrial.backends.toolbox import Toolbox
from tooltrial.backends.wrappers.coded import Coded, code_tool
from tooltrial.backends.wrappers.faulty import Faulty
from tooltrial.backends.wrappers.searched import SEARCH, Searched
from tooltrial.records.conditions import Conditions
from tooltrial.records.tools import ToolDefinition


def under_conditions(toolbox: Toolbox, conditions: Conditions, task_id: str, tool_timeout: float) -> Toolbox:
    """The same toolbox, for an arm without faults or a strategy."""
    if conditions.faults:
        toolbox = Faulty(toolbox, conditions, task_id, tool_timeout)
    if conditions.strategy == "code":
        return Coded(toolbox, tool_timeout, in_turns=bool(conditions.faults))
    return Searched(toolbox, conditions.retriever) if conditions.retriever else toolbox


def prepare_strategy(conditions: Conditions, tools: Sequence[ToolDefinition]) -> ToolDefinition:
    """Load and index what it needs, so that no trial pays for that. Returns the tool that the model starts with."""
    if conditions.retriever:
        index_of(tools, conditions.retriever)
        return SEARCH
    import_module("pydantic_monty")
    return code_tool(functions_of(tools))

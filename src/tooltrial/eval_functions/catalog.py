"""Every scorer, by name."""

from tooltrial.eval_functions.base import Scorer
from tooltrial.system.plugins import Plugins

_HERE = "tooltrial.eval_functions"

SCORERS: Plugins[Scorer] = Plugins(
    "scorer",
    {
        "answer_match": f"{_HERE}.answers.scorers:answer_match",
        "assertions": f"{_HERE}.answers.assertions:assertions",
        "correct_result": f"{_HERE}.answers.scorers:correct_result",
        "tool_selection_accuracy": f"{_HERE}.calls.scorers:tool_selection_accuracy",
        "calls_match": f"{_HERE}.calls.scorers:calls_match",
        "call_recall": f"{_HERE}.calls.scorers:call_recall",
        "argument_accuracy": f"{_HERE}.calls.scorers:argument_accuracy",
        "answer_judged": f"{_HERE}.judges.answer:answer_judged",
        "bfcl_match": f"{_HERE}.calls.bfcl:bfcl_match",
        "sql_match": f"{_HERE}.sql.match:sql_match",
        "tables_match": f"{_HERE}.sql.tables:tables_match",
        "check": f"{_HERE}.check:check",
        "final_state": f"{_HERE}.state.scorers:final_state",
        "hook_check": f"{_HERE}.state.scorers:hook_check",
        "valid_arguments": f"{_HERE}.calls.label_free:valid_arguments",
        "redundant_calls": f"{_HERE}.calls.label_free:redundant_calls",
        "mcp_use": f"{_HERE}.judges.rubrics:mcp_use",
        "argument_correctness": f"{_HERE}.judges.rubrics:argument_correctness",
        "task_completion": f"{_HERE}.judges.rubrics:task_completion",
        "step_efficiency": f"{_HERE}.judges.rubrics:step_efficiency",
        "answer_relevancy": f"{_HERE}.judges.rubrics:answer_relevancy",
        "tool_correctness": f"{_HERE}.calls.tool_correctness:tool_correctness",
        "tool_correctness_ordered": f"{_HERE}.calls.tool_correctness:tool_correctness_ordered",
        "tool_correctness_args": f"{_HERE}.calls.tool_correctness:tool_correctness_args",
        "tool_correctness_ordered_args": f"{_HERE}.calls.tool_correctness:tool_correctness_ordered_args",
    },
)

STANDARD_SCORERS = ("tool_selection_accuracy", "correct_result", "calls_match", "call_recall", "argument_accuracy")
"""These run wherever a task has their labels."""

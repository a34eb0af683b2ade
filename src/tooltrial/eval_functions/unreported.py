"""An outside agent may show only part of a trial. What it did not show is unknown, so it earns no verdict."""

from tooltrial.records.trial import Trial

_NAMES = ("calls",)
_ARGUMENTS = ("calls", "arguments")
_READS = {
    "tool_selection_accuracy": _NAMES,
    "tool_correctness": _NAMES,
    "tool_correctness_ordered": _NAMES,
    "tool_correctness_args": _ARGUMENTS,
    "tool_correctness_ordered_args": _ARGUMENTS,
    "calls_match": _ARGUMENTS,
    "call_recall": _ARGUMENTS,
    "argument_accuracy": _ARGUMENTS,
    "bfcl_match": _ARGUMENTS,
    "valid_arguments": _ARGUMENTS,
    "redundant_calls": _ARGUMENTS,
    "correct_result": ("calls", "results"),
    "mcp_use": ("text", *_ARGUMENTS),
    "argument_correctness": ("text", *_ARGUMENTS),
    "step_efficiency": ("text", *_ARGUMENTS),
    "task_completion": ("text",),
    "answer_relevancy": ("text",),
}
_WORDS = {
    "text": "its question or its answer",
    "calls": "which tools it called",
    "arguments": "the arguments of its calls",
    "results": "the results of its calls",
}


def why_unscorable(scorer: str, trial: Trial) -> str | None:
    if trial.end != "answered" and not trial.calls and "text" not in trial.unreported:
        return None  # an agent that crashes has failed, and must not drop out of the metric
    missing = next((part for part in _READS.get(scorer, ()) if part in trial.unreported), None)
    return missing and f"The agent did not report {_WORDS[missing]}."

"""Scorers of the calls that an agent made, against a task's `tool` and `expected_calls`."""

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.calls.pairing import argument_share, best_pairs, fits
from tooltrial.eval_functions.calls.retries import without_spoiled_calls
from tooltrial.eval_functions.wording import listing, shorten, show_call, show_calls
from tooltrial.records.messages import without_thinking
from tooltrial.records.score import TOOL_SELECTION, Score
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.records.trial import Trial


def called_nothing(trial: Trial) -> Score:
    """The score where no call is expected. Silence and failure also call nothing, and must not earn it."""
    if trial.calls:
        return Score(value=False, reason=f"No call was expected, but it called {show_calls(trial.calls)}.")
    if trial.end != "answered" or not without_thinking(trial.answer or "").strip():
        return Score(value=False, reason="It called nothing, but gave no answer either.")
    return Score(value=True, reason="It answered without a call, as expected.")


def names_tools(task: Task) -> bool:
    return task.tool is not None or task.expected_calls is not None


def lacks_call(task: Task, context: ScoringContext) -> bool:
    """A rival server may do the same under another name, so its calls cannot be held against these."""
    return any(context.lacks(call.tool) for call in task.expected_calls or [])


def lacks_label(task: Task, context: ScoringContext) -> bool:
    return all(map(context.lacks, task.accepted_tools)) if task.accepted_tools else lacks_call(task, context)


def can_select(task: Task, context: ScoringContext) -> bool:
    return context.has_tools and names_tools(task) and not lacks_label(task, context)


def _tool_selection(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if not can_select(task, context):
        return None
    labels = task.accepted_tools if task.tool is not None else [call.tool for call in task.expected_calls or []]
    if not labels:
        return called_nothing(trial)
    wanted = listing(list(dict.fromkeys(labels)), " or ")
    if not trial.calls:
        return Score(value=False, reason=f"It called no tool; expected {wanted}.")
    first = trial.calls[0]
    name = shorten(first.tool)
    return Score(
        value=any(map(first.is_named, labels)), reason=f"It first called {name}; expected {wanted}.", extracted=name
    )


def _exact_pairs(expected: list[ExpectedCall], trial: Trial, context: ScoringContext) -> dict[int, int]:
    return best_pairs([[fits(wanted, call, context.tools) for call in trial.calls] for wanted in expected])


def _calls_match(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    expected = task.expected_calls
    if expected is None:
        return None
    if not expected:
        return called_nothing(trial)
    if not context.has_tools:
        return Score(value=False, reason=f"The arm has no tools; expected {show_calls(expected)}.")
    if lacks_call(task, context):
        return Score(value=None, reason=f"The arm lacks a tool that the label names: {show_calls(expected)}.")
    trial = without_spoiled_calls(trial)
    pairs = _exact_pairs(expected, trial, context)
    missing = [wanted for row, wanted in enumerate(expected) if row not in pairs]
    extra = [call for column, call in enumerate(trial.calls) if column not in pairs.values()]
    faults = [f"{kind}: {show_calls(calls)}." for kind, calls in (("Missing", missing), ("Unexpected", extra)) if calls]
    return Score(value=not faults, reason=" ".join(faults) or "It made the expected calls and no others.")


def _call_recall(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    expected = task.expected_calls
    if not expected or not context.has_tools or lacks_call(task, context):
        return None
    pairs = _exact_pairs(expected, trial, context)
    reason = f"It made {len(pairs)} of {len(expected)} expected calls."
    if missing := [wanted for row, wanted in enumerate(expected) if row not in pairs]:
        reason += f" Missing: {show_calls(missing)}."
    return Score(value=len(pairs) / len(expected), reason=reason)


def _calls_with_arguments(task: Task) -> list[ExpectedCall]:
    return [call for call in task.expected_calls or [] if call.args is not None]


def _argument_accuracy(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    expected = _calls_with_arguments(task)
    if not expected or not context.has_tools or lacks_call(task, context):
        return None
    shares = [[argument_share(wanted, call, context.tools) for call in trial.calls] for wanted in expected]
    pairs = best_pairs(shares)
    faults = []
    for row, wanted in enumerate(expected):
        if row not in pairs:
            faults.append(f"No call has any argument of {show_call(wanted)}.")
        elif shares[row][pairs[row]] < 1:
            faults.append(f"It called {show_call(trial.calls[pairs[row]])}; expected {show_call(wanted)}.")
    total = sum(shares[row][column] for row, column in pairs.items())
    return Score(value=total / len(expected), reason=listing(faults, " ") or "Every argument is right.")


tool_selection_accuracy = Scorer(TOOL_SELECTION, _tool_selection, applies_to=names_tools)
calls_match = Scorer("calls_match", _calls_match, applies_to=lambda task: task.expected_calls is not None)
call_recall = Scorer("call_recall", _call_recall, applies_to=lambda task: bool(task.expected_calls))
argument_accuracy = Scorer(
    "argument_accuracy", _argument_accuracy, applies_to=lambda task: bool(_calls_with_arguments(task))
)

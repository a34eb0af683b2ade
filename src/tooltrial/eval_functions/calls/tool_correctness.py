"""How far the calls that were made overlap with those expected: shared ones, over all that either side has."""

from collections.abc import Callable, Sequence
from functools import partial

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.calls.pairing import fits
from tooltrial.eval_functions.calls.scorers import called_nothing, can_select, lacks_call, names_tools
from tooltrial.eval_functions.wording import as_json, listing, show_calls
from tooltrial.records.score import Score
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.records.trial import ToolCall, Trial

Fits = Callable[[ExpectedCall, ToolCall], bool]


def _grade(task: Task, trial: Trial, context: ScoringContext, *, ordered: bool, with_args: bool) -> Score | None:
    if not can_select(task, context) or lacks_call(task, context) or not _applies(task, with_args=with_args):
        return None
    if task.expected_calls is None and task.accepted_tools:
        return _against_tool_label(task.accepted_tools, trial, ordered)
    if not task.expected_calls:
        score = called_nothing(trial)
        return Score(value=float(bool(score.value)), reason=score.reason)
    compare = _in_order if ordered else _as_sets
    if with_args:
        return compare(task.expected_calls, trial.calls, lambda wanted, call: fits(wanted, call, context.tools))
    names = [ExpectedCall(tool=wanted.tool) for wanted in task.expected_calls]
    calls = [call.model_copy(update={"args": {}, "malformed": None}) for call in trial.calls]
    return compare(names, calls, lambda wanted, call: call.is_named(wanted.tool))


def _applies(task: Task, *, with_args: bool) -> bool:
    return task.expected_calls is not None if with_args else names_tools(task)


def _against_tool_label(labels: list[str], trial: Trial, ordered: bool) -> Score:
    """`tool` says nothing of later calls, so they cost nothing."""
    called = any(call.is_named(label) for call in trial.calls[: 1 if ordered else None] for label in labels)
    verb = "called" if called else "did not call"
    return Score(value=float(called), reason=f"It {verb} {listing(labels, ' or ')}{' first' if ordered else ''}.")


def _as_sets(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall], fit: Fits) -> Score:
    wanted = list({(call.tool, as_json(call.args)): call for call in expected}.values())
    missing = [one for one in wanted if not any(fit(one, call) for call in calls)]
    unwanted = (call for call in calls if not any(fit(one, call) for one in wanted))
    extra = list({(call.server, call.tool, as_json(call.args)): call for call in unwanted}.values())
    return _overlap(len(wanted) - len(missing), missing, extra, "Missing")


def _in_order(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall], fit: Fits) -> Score:
    """By the longest common subsequence. `best[n]` holds its pairs for the first n calls."""
    best: list[tuple[tuple[int, int], ...]] = [()] * (len(calls) + 1)
    for row, wanted in enumerate(expected):
        above, best = best, [()]
        for column, call in enumerate(calls):
            extended = (*above[column], (row, column)) if fit(wanted, call) else ()
            best.append(max(best[column], above[column + 1], extended, key=len))
    pairs = dict(best[-1])
    missing = [wanted for row, wanted in enumerate(expected) if row not in pairs]
    extra = [call for column, call in enumerate(calls) if column not in pairs.values()]
    return _overlap(len(pairs), missing, extra, "Missing or out of order")


def _overlap(shared: int, missing: list[ExpectedCall], extra: list[ToolCall], missing_title: str) -> Score:
    reason = f"It made {shared} of {shared + len(missing)} expected calls."
    if missing:
        reason += f" {missing_title}: {show_calls(missing)}."
    if extra:
        reason += f" Unexpected: {show_calls(extra)}."
    return Score(value=shared / (shared + len(missing) + len(extra)), reason=reason)


def _scorer(name: str, *, ordered: bool, with_args: bool) -> Scorer:
    grade = partial(_grade, ordered=ordered, with_args=with_args)
    return Scorer(name, grade, applies_to=partial(_applies, with_args=with_args))


tool_correctness = _scorer("tool_correctness", ordered=False, with_args=False)
tool_correctness_ordered = _scorer("tool_correctness_ordered", ordered=True, with_args=False)
tool_correctness_args = _scorer("tool_correctness_args", ordered=False, with_args=True)
tool_correctness_ordered_args = _scorer("tool_correctness_ordered_args", ordered=True, with_args=True)

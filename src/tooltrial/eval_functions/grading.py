"""Runs a run's scorers on one trial."""

import inspect
from collections.abc import Awaitable, Callable, Sequence

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.records.score import CORRECT_ANS, Score
from tooltrial.records.task import Task
from tooltrial.records.trial import LOST_ENDS, Trial
from tooltrial.system.errors import TooltrialError, describe

RunScorer = Callable[[Scorer, Task, Trial, ScoringContext], Awaitable[Score | None]]


async def grade(
    task: Task, trial: Trial, context: ScoringContext, primary: Scorer | None, others: Sequence[Scorer], run: RunScorer
) -> dict[str, Score]:
    """The primary scorer fills `correct_ans`, where a trial without an answer is wrong whatever else is true."""
    scores: dict[str, Score] = {}
    if trial.end not in LOST_ENDS:  # such a trial says nothing about the arm
        for scorer in others:
            applies = scorer.must_hold or scorer.applies_to(task)
            if applies and (score := await run(scorer, task, trial, context)) is not None:
                scores[scorer.name] = score
    if primary is None:
        return scores
    if trial.end != "answered":
        verdict = unanswered(trial)
    elif primary.name in scores:
        verdict = scores[primary.name].model_copy(update={"spends": []})  # already counted
    else:
        verdict = await run(primary, task, trial, context) or Score(
            value=None, reason=f"{primary.name} does not apply."
        )
    for required in (scores[one.name] for one in others if one.must_hold and one.name in scores):
        settles_doubt = required.value is False and verdict.doubtful
        if settles_doubt or (not required.value and verdict.value is not False):
            verdict = required.model_copy(update={"spends": verdict.spends})
    return {CORRECT_ANS: verdict, **scores}


def unanswered(trial: Trial) -> Score:
    return Score(value=False, reason=f"The trial ended as {trial.end}.")


async def run_scorer(scorer: Scorer, task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if reason := why_unscorable(scorer.name, trial):
        return Score(value=None, reason=reason)
    try:
        score = scorer.grade(task, trial, context)
        score = await score if inspect.isawaitable(score) else score
        if score is not None and not 0 <= (score.value or 0) <= 1:
            return Score(value=None, reason=f"The scorer gave {score.value}, which is not from 0 to 1.")
        return score
    except TooltrialError:
        raise
    except Exception as error:
        return Score(value=None, reason=f"The scorer failed: {describe(error)}")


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

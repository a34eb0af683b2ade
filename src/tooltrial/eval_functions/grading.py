"""Runs a run's scorers on one trial."""

import inspect
from collections.abc import Sequence

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.unreported import why_unscorable
from tooltrial.records.score import CORRECT_ANS, Score
from tooltrial.records.task import Task
from tooltrial.records.trial import LOST_ENDS, Trial
from tooltrial.system.errors import TooltrialError, describe


async def grade(
    task: Task, trial: Trial, context: ScoringContext, primary: Scorer | None, others: Sequence[Scorer]
) -> dict[str, Score]:
    """The primary scorer fills `correct_ans`, where a trial without an answer is wrong whatever else is true."""
    scores: dict[str, Score] = {}
    if trial.end not in LOST_ENDS:  # such a trial says nothing about the arm
        for scorer in others:
            if scorer.applies_to(task) and (score := await _run(scorer, task, trial, context)) is not None:
                scores[scorer.name] = score
    if primary is None:
        return scores
    if trial.end != "answered":
        verdict = Score(value=False, reason=f"The trial ended as {trial.end}.")
    elif primary.name in scores:
        verdict = scores[primary.name].model_copy(update={"spends": []})  # already counted
    else:
        verdict = await _run(primary, task, trial, context) or Score(
            value=None, reason=f"{primary.name} does not apply."
        )
    return {CORRECT_ANS: verdict, **scores}


async def _run(scorer: Scorer, task: Task, trial: Trial, context: ScoringContext) -> Score | None:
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

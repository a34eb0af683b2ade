"""Grades in other processes, so that a scorer's CPU time is no running trial's time."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from tooltrial.eval_functions import user_scorers
from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.catalog import SCORERS
from tooltrial.eval_functions.grading import run_scorer
from tooltrial.records.score import FINAL_STATE, Score
from tooltrial.records.state import StateEvidence
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial
from tooltrial.system.errors import TooltrialError, describe
from tooltrial.system.processes import give_way
from tooltrial.system.worker import Worker, WorkerDied

log = logging.getLogger(__name__)

LONG_TEXT = 1000
"""Characters. The matcher takes up to 20 ms for so many."""
MANY_CALLS = 20


class Apart:
    """Users' scorers always go to one process; ours go to another, and only for a large trial."""

    def __init__(self, targets: Mapping[str, str], imported: Collection[str]) -> None:
        """`targets` says what to load for a name. Those in `imported` may depend on this process's state."""
        self._targets, self._imported = targets, imported
        self._ours, self._theirs = Worker(), Worker()
        self._staying: set[str] = set()

    async def aclose(self) -> None:
        await asyncio.gather(self._ours.aclose(), self._theirs.aclose())

    async def run(self, scorer: Scorer, task: Task, trial: Trial, context: ScoringContext) -> Score | None:
        name, target = scorer.name, self._targets.get(scorer.name, scorer.name)
        is_ours = SCORERS.is_bundled(target)
        if target in self._imported:
            self._keep_here(name, "its module was already imported; name it as FILE.py:function")
        may_ask_judge = scorer.needs_judge or (context.judge is not None and scorer.sees_context and not is_ours)
        if may_ask_judge or name in self._staying or (is_ours and not _is_large(name, trial)):
            return await run_scorer(scorer, task, trial, context)
        worker = self._ours if is_ours else self._theirs
        try:
            async with asyncio.timeout(user_scorers.TIMEOUT):
                score = await worker.call(_grade, target, task, trial, replace(context, judge=None))
        except TimeoutError:
            return Score(value=None, reason=f"{name} took more than {user_scorers.TIMEOUT:g} s.")
        except WorkerDied as death:
            return Score(value=None, reason=f"{name} ended its process ({death}).")
        except TooltrialError:
            raise
        except Exception as error:  # the scorer's own are scores by now: it or its records did not get there
            self._keep_here(name, describe(error))
            return await run_scorer(scorer, task, trial, context)
        return None if score is None else Score.model_validate(score)

    def _keep_here(self, name: str, cause: str) -> None:
        if name not in self._staying:
            self._staying.add(name)
            log.warning(
                f"The scorer '{name}' runs beside the trials, so its CPU time may add to their times ({cause})."
            )


def _is_large(scorer: str, trial: Trial) -> bool:
    if scorer in ("answer_match", "assertions"):
        return len(trial.answer or "") > LONG_TEXT
    if scorer == "correct_result":
        return sum(len(call.result) for call in trial.calls) > LONG_TEXT
    if scorer == FINAL_STATE:
        return sum(len(call.result) for call in StateEvidence.of(trial.evidence).checks) > 20 * LONG_TEXT
    return len(trial.calls) > MANY_CALLS


_load_once, _give_way_once = cache(user_scorers.load_scorer), cache(give_way)


async def _grade(target: str, task: Task, trial: Trial, context: ScoringContext) -> dict[str, Any] | None:
    try:
        scorer = _load_once(target)
    except TooltrialError as error:
        raise ImportError(f"another process cannot load it. {error}") from None
    _give_way_once()
    score = await run_scorer(scorer, task, trial, context)
    return None if score is None else score.model_dump()  # a user's subclass has no name in the other process

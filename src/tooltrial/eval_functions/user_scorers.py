"""A user's own scorer: one function from a task and a trial to a score."""

import asyncio
import inspect
from collections.abc import Callable
from functools import cache
from numbers import Real

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.catalog import SCORERS
from tooltrial.eval_functions.wording import shorten
from tooltrial.records.score import CORRECT_ANS, Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError, describe, did_you_mean
from tooltrial.system.user_modules import load_module

TIMEOUT = 300.0


def as_scorer(name: str, function: Callable[[Task, Trial], object]) -> Scorer:
    """The function, sync or async, returns a bool, a number from 0 to 1, a Score, or None where it does not apply."""
    try:
        inspect.signature(function).bind("task", "trial")
    except (TypeError, ValueError):
        raise InputError(f"The scorer '{name}' must be a function that takes (task, trial).") from None

    async def call(task: Task, trial: Trial) -> object:
        # In a thread, so that one which waits or hangs holds up no other.
        outcome = await in_thread(lambda: function(task, trial))
        return await outcome if inspect.isawaitable(outcome) else outcome

    async def grade(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
        deadline = asyncio.timeout(TIMEOUT)
        try:
            async with deadline:
                outcome = await call(task.model_copy(deep=True), trial.model_copy(deep=True))
            return None if outcome is None else as_score(name, outcome)
        except (Exception, SystemExit) as error:
            cause = f"took more than {TIMEOUT:g} s" if deadline.expired() else f"raised {shorten(describe(error), 500)}"
            return Score(value=None, reason=f"{name} {cause}.")

    return Scorer(name, grade, sees_context=False)


def as_score(name: str, outcome: object) -> Score:
    value = outcome.value if isinstance(outcome, Score) else outcome
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        reason = f"{name} returned {shorten(repr(value))}, which is neither a bool nor a number from 0 to 1."
        return Score(value=None, reason=reason, spends=outcome.spends if isinstance(outcome, Score) else [])
    if isinstance(outcome, Score):
        return outcome
    return Score(value=value if isinstance(value, bool) else float(value or 0), reason=f"{name} returned {value}.")


def load_scorer(target: str) -> Scorer:
    return load_user_scorer(target) if ":" in target else registered_scorer(target)


@cache
def registered_scorer(name: str) -> Scorer:
    """A plug-in may register a plain function."""
    found = SCORERS.get(name)
    return found if isinstance(found, Scorer) else as_scorer(name, found)


def load_user_scorer(target: str) -> Scorer:
    """`FILE.py:function` or `module:function`. The function's name becomes the scorer's."""
    place, _, name = target.rpartition(":")
    if not place or not name.isidentifier():
        raise InputError(f"Name a scorer of your own as FILE.py:function or module:function, not '{target}'.")
    module = load_module(place, "scorers")
    if not hasattr(module, name):
        known = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{place} has no function named '{name}'.{did_you_mean(name, known)}")
    found = getattr(module, name)
    scorer = found if isinstance(found, Scorer) else as_scorer(name, found)
    if scorer.name == CORRECT_ANS or scorer.name in SCORERS.names():
        raise InputError(f"There is already a scorer named '{scorer.name}'. Give the function in {place} another name.")
    return scorer

"""Grades a conversation: a turn's labels on that exchange alone, and the task's own on the whole."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.grading import RunScorer, grade, unanswered
from tooltrial.eval_functions.sql.match import changes_data
from tooltrial.eval_functions.state.scorers import is_one_way, with_state
from tooltrial.records.exchanges import dialogue, exchanges_of
from tooltrial.records.score import CORRECT_ANS, HOOK_CHECK, STATE_SCORERS, Score
from tooltrial.records.task import Task
from tooltrial.records.trial import LOST_ENDS, Trial

_UNLABELLED = Task(id="1", question="?")
_Numbered = tuple[int | None, Score]
"""With the number of its turn; None for the whole."""


async def grade_conversation(
    task: Task,
    trial: Trial,
    context: ScoringContext,
    primaries: Sequence[Scorer | None],
    others: Sequence[Scorer],
    run: RunScorer,
) -> dict[str, Score]:
    """`primaries` has the primary scorer of each of the task's parts."""
    *of_turns, primary = primaries
    whole = await _grade_whole(task, trial, context, primary, others, run)
    state_decides = task.check is not None or changes_data(task) or not whole.keys().isdisjoint(STATE_SCORERS)
    labelled = [scorer for scorer in others if not scorer.applies_to(_UNLABELLED)]
    played = [] if trial.end in LOST_ENDS else exchanges_of(trial)
    unreached = trial.model_copy(update={"messages": [], "turns": [], "calls": [], "evidence": {}, "exchanges": []})
    found: dict[str, list[_Numbered]] = {}
    for number, (turn, own) in enumerate(zip(task.turn_tasks, of_turns, strict=True), 1):
        part = played[number - 1] if number <= len(played) else unreached
        one_way = is_one_way(turn, own, context)
        if state_decides and one_way and turn.expected_calls:
            own = None
        scores = await grade(turn, part, context, own, labelled, run)
        for name, score in (with_state(scores, part, replaces_own=one_way) if turn.check_calls else scores).items():
            failed_at = min(number, len(played)) if name == CORRECT_ANS else number  # or where it broke off
            found.setdefault(name, []).append((failed_at or None, score))
    for name, score in whole.items():
        found.setdefault(name, []).append((None, score))
    if primary is None and CORRECT_ANS in found:  # else `grade` has seen to it
        found[CORRECT_ANS] += [(None, score) for score in _required(whole, others)]
        if trial.end != "answered":
            found[CORRECT_ANS].append((len(played) or None, unanswered(trial)))
    return {name: _merged(found[name]) for name in sorted(found, key=lambda name: name != CORRECT_ANS)}


async def _grade_whole(
    task: Task, trial: Trial, context: ScoringContext, primary: Scorer | None, others: Sequence[Scorer], run: RunScorer
) -> dict[str, Score]:
    async def run_on_whole(scorer: Scorer, task: Task, trial: Trial, context: ScoringContext) -> Score | None:
        return await run(scorer, _as_asked(scorer, task, trial), trial, context)

    scores = await grade(task, trial, context, primary, others, run_on_whole)
    rests_on_reply = (task.accepted_answers or task.assertions) and all(one.value for one in _required(scores, others))
    if primary and not task.turns and trial.end == "answered" and rests_on_reply:
        scores[CORRECT_ANS] = await _doubted(scores[CORRECT_ANS], primary, task, trial, context, run)
    # A check hook that returns None leaves the verdict to the turns.
    leaves_it = task.turns and trial.end == "answered" and HOOK_CHECK not in scores
    has_hook = any(scorer.name == HOOK_CHECK for scorer in others)
    if task.check_calls or (has_hook and not leaves_it):
        return with_state(scores, trial, replaces_own=is_one_way(task, primary, context))
    return scores


def _required(scores: Mapping[str, Score], scorers: Sequence[Scorer]) -> list[Score]:
    return [scores[one.name] for one in scorers if one.must_hold and one.name in scores]


def _as_asked(scorer: Scorer, task: Task, trial: Trial) -> Task:
    """A rubric's request is all that was said before the last reply. A label answers the last scripted turn."""
    if scorer.needs_judge and scorer.applies_to(_UNLABELLED) and trial.exchanges:
        lines = [line for said, reply in dialogue(task, trial) for line in (f"user: {said}", f"assistant: {reply}")]
        return task.model_copy(update={"question": "\n".join(lines[:-1]), "user": None})
    if task.turns and not scorer.applies_to(_UNLABELLED):
        return task.model_copy(update={"question": task.turns[-1].question})
    return task


async def _doubted(
    verdict: Score, primary: Scorer, task: Task, trial: Trial, context: ScoringContext, run: RunScorer
) -> Score:
    """The last reply is graded, so that guessing earns nothing. But a simulated user may talk on past the answer."""
    for number, earlier in enumerate(exchanges_of(trial)[:-1] if verdict.value is False else (), 1):
        if again := await run(primary, task, trial.model_copy(update={"answer": earlier.answer}), context):
            verdict = verdict.model_copy(update={"spends": [*verdict.spends, *again.spends]})
            if again.value is True:
                reason = f"{verdict.reason} The reply in turn {number} was right, but the last one is graded."
                return verdict.model_copy(update={"doubtful": True, "reason": reason})
    return verdict


def _merged(found: Sequence[_Numbered]) -> Score:
    """Truth values must all hold, and other scores are averaged. The first fault gives the reason."""
    scores = [score for _, score in found]
    known = [score.value for score in scores if score.value is not None]
    wrong = [(number, score) for number, score in found if score.value is not None and score.value < 1]
    unscored = [(number, score) for number, score in found if score.value is None]
    value: bool | float | None
    if all(isinstance(one, bool) for one in known):
        value = False if wrong else None if unscored else True
    else:
        value = None if unscored else fmean(known)
    number, shown = (unscored if value is None else wrong or found[-1:])[0]
    return shown.model_copy(
        update={
            "value": value,
            "reason": f"Turn {number}: {shown.reason}" if number else shown.reason,
            "failed_turn": number if wrong else None,
            "spends": [spend for score in scores for spend in score.spends],
            # One turn that is surely wrong leaves no doubt.
            "doubtful": all(score.doubtful for _, score in wrong) if wrong else any(one.doubtful for one in scores),
        }
    )

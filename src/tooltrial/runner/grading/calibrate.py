"""Measures graders against people's verdicts."""

import asyncio
import random
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tooltrial.eval_functions.answers.matching import label_text, match_answer
from tooltrial.eval_functions.judges.answer import judge_answer
from tooltrial.eval_functions.statistics.agreement import Agreement, Estimate, Pair, measure_agreement, measure_gain
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.runner.grading.verdict_files import JudgedAnswer
from tooltrial.system.errors import InputError

CONTAINMENT, MATCHER, JUDGE = "containment", "matcher", "judge"
_CONCURRENCY = 8


@dataclass(frozen=True)
class Calibration:
    rows: Sequence[JudgedAnswer]
    scores: dict[str, list[Score]]
    """Each grader's, row by row. The first grader is the baseline."""

    def agreement(self, grader: str) -> Agreement:
        """On the rows that the grader scored."""
        return measure_agreement(
            (row.question_key, Pair(bool(score.value), row.verdict))
            for row, score in zip(self.rows, self.scores[grader], strict=True)
            if score.value is not None
        )

    def gain(self, grader: str, baseline: str) -> Estimate | None:
        """In agreement, on the rows that both scored."""
        return measure_gain(
            [
                (row.question_key, (ours.value == row.verdict) - (theirs.value == row.verdict))
                for row, ours, theirs in zip(self.rows, self.scores[grader], self.scores[baseline], strict=True)
                if ours.value is not None and theirs.value is not None
            ]
        )

    def disagreements(self, grader: str) -> list[tuple[JudgedAnswer, Score]]:
        """Unscored rows too."""
        pairs = zip(self.rows, self.scores[grader], strict=True)
        return [(row, score) for row, score in pairs if score.value != row.verdict]


def choose_rows(rows: list[JudgedAnswer], *, half: str | None, limit: int | None, seed: int) -> list[JudgedAnswer]:
    rows = [row for row in rows if half in (None, row.half)]
    if not rows:
        raise InputError(f"No question falls in the {half} half.")
    if limit is None or limit >= len(rows):
        return rows
    return [rows[index] for index in sorted(random.Random(seed).sample(range(len(rows)), limit))]


async def calibrate(
    rows: Sequence[JudgedAnswer],
    graders: Sequence[str] = (),
    judge_model_id: str | None = None,
    *,
    warn: Callable[[str], None] = lambda text: None,
    on_judged: Callable[[], None] = lambda: None,
) -> Calibration:
    """By default containment and the matcher. A judge that is named always takes part."""
    if JUDGE in graders and judge_model_id is None:
        raise InputError("--grader judge needs a judge: add --judge-model-id ID.")
    offline = {CONTAINMENT: contains_gold, MATCHER: match_answer}
    scores = {
        name: [grade(row.task, row.answer) for row in rows]
        for name, grade in offline.items()
        if name in graders or not graders
    }
    if judge_model_id is not None:
        scores[JUDGE] = await _judge_rows(rows, judge_model_id, warn, on_judged)
    return Calibration(rows, scores)


async def _judge_rows(
    rows: Sequence[JudgedAnswer], model_id: str, warn: Callable[[str], None], on_judged: Callable[[], None]
) -> list[Score]:
    from tooltrial.runner.grading.judge import open_judge

    scores: dict[int, Score] = {}
    pending = iter(enumerate(rows))
    async with open_judge(model_id, concurrency=_CONCURRENCY, warn=warn) as judge:

        async def work() -> None:
            for index, row in pending:
                scores[index] = await judge_answer(row.task, row.answer, judge)
                on_judged()

        await asyncio.gather(*(work() for _ in range(_CONCURRENCY)))
    return [scores[index] for index in range(len(rows))]


def contains_gold(task: Task, answer: str) -> Score:
    """The usual baseline: a gold occurs in the answer, in lower case and without punctuation or articles."""
    said = _normalised(answer)
    found = any(gold and gold in said for gold in map(_normalised, map(label_text, task.accepted_answers)))
    return Score(value=found, reason=f"The answer contains {'a' if found else 'no'} gold.")


def _normalised(text: str) -> str:
    text = text.casefold().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", text).split())

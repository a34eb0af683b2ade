"""Grades a trial on a writable database by how its tables ended."""

from pydantic import BaseModel

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.sql.match import changes_data, labels_of
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial

TABLES_MATCH = "tables_match"


class Outcome(BaseModel):
    """Stored in a trial's evidence."""

    labels: str
    """A hash of the gold that was used."""
    same: bool | None
    """None where it could not be told."""
    detail: str


def _tables_match(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if TABLES_MATCH not in trial.evidence:
        return None
    seen = Outcome.model_validate(trial.evidence[TABLES_MATCH])
    if seen.labels != labels_of(task):
        return Score(value=None, reason="The gold has changed since the trial ran.")
    return Score(value=seen.same, reason=seen.detail)


tables_match = Scorer(TABLES_MATCH, _tables_match, applies_to=changes_data, must_hold=True)

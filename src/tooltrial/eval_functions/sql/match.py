"""Grades the agent's last successful query by what the env saw when it ran that and the gold."""

import hashlib
import json
import re

from pydantic import BaseModel

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.sql.calls import hides_sql
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial
from tooltrial.system.redaction import redact

EVIDENCE = "sql_match"

# "Order" alone is too often a noun.
_ASKS_FOR_ORDER = re.compile(
    r"(?i)\b(sort(?! of)|sorted|arranged?|(ascending|descending|alphabetical|chronological)(ly)?|in (\w+ )?order(?! to)"
    r"|ordered (by|from)|order (by|the|them|these|results?))\b|排序|排列|升序|降序"
)
QUOTED = r"""'[^']*+'|"[^"]*+"|`[^`]*+`|--[^\n]*+|/\*.*?\*/|\$\$.*?\$\$"""
_WRITE = re.compile(
    r"(?is)(^|;)\s*+(insert|update|delete|merge|replace|truncate|call|create|alter|drop)\b"
    r"|[()]\s*+(insert\s+(or|into)|merge\s+into|delete\s+from|update\s[^()]*?\bset)\b"
)


class Execution(BaseModel):
    """What came of running a trial's query beside the gold."""

    labels: str
    """A hash of the gold and the tolerance that were used."""
    call: int | None = None
    """The position of the graded call; None where no call had a query."""
    sql: str | None = None
    same_rows: bool | None = False
    """None where it could not be told."""
    same_order: bool = False
    detail: str = ""


def labels_of(task: Task) -> str:
    golds = [task.sql, *(value for name, value in sorted(task.metadata.items()) if name.startswith("sql_"))]
    return hashlib.sha256(redact(json.dumps([golds, task.tolerance], default=str)).encode()).hexdigest()[:16]


def changes_data(task: Task) -> bool:
    """Whether its gold is a write."""
    return bool(task.sql and _WRITE.search(re.sub(QUOTED, " ", task.sql, flags=re.DOTALL)))


def asks_for_order(task: Task) -> bool:
    if (stated := str(task.metadata.get("ordered", "")).strip().lower()) not in ("", "none"):
        return stated in ("true", "yes", "1")
    return task.group == "order_by" or bool(_ASKS_FOR_ORDER.search(task.question))


def _sql_match(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if not context.has_tools:
        return None
    if trial.end == "answered" and not (trial.answer or "").strip():
        return Score(value=False, reason="The answer is empty.")
    succeeded = [(position, call) for position, call in enumerate(trial.calls) if call.status == "ok"]
    if not succeeded:
        return Score(value=False, reason="No query succeeded.")
    if EVIDENCE not in trial.evidence:
        return Score(value=None, reason="The task had no gold query when the trial ran.")
    seen = Execution.model_validate(trial.evidence[EVIDENCE])
    for position, call in succeeded:
        if position >= (seen.call or 0) and hides_sql(call, context.tools):
            return Score(value=None, reason=f"The tool {call.tool} does not show the SQL that it ran.")
    if seen.sql is None:
        return Score(value=False, reason="No query succeeded.")
    if seen.labels != labels_of(task):
        return Score(value=None, reason="The gold query or the tolerance has changed since the trial ran.")
    if seen.same_rows and not seen.same_order and asks_for_order(task):
        return Score(value=False, reason="The query returns the gold's rows in another order.", extracted=seen.sql)
    return Score(value=seen.same_rows, reason=seen.detail, extracted=seen.sql)


sql_match = Scorer("sql_match", _sql_match, applies_to=lambda task: task.sql is not None and not changes_data(task))

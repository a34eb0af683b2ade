"""Grades one query as a run would, without a model."""

from tooltrial.envs.database.execution import execute
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.sql.match import EVIDENCE, sql_match
from tooltrial.records.trial import ToolCall, Trial


def observed(database, task, *calls):
    trial = Trial(task_id=task.id, arm="mcp", model="m", end="answered", answer="Done.", calls=list(calls))
    trial.evidence[EVIDENCE] = execute(database, task, trial.calls).model_dump()
    return Trial.model_validate_json(trial.model_dump_json())


def sent(sql):
    return ToolCall(tool="query", args={"sql": sql}, status="ok")


def grade(database, task, sql):
    return sql_match.grade(task, observed(database, task, sent(sql)), ScoringContext())

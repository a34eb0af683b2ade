"""Tests a task's labels against the database."""

from collections.abc import Iterator
from decimal import Decimal

from tooltrial.envs.base import Finding
from tooltrial.envs.database.execution import Result, read_gold
from tooltrial.envs.database.golds import gold_queries, sort_keys
from tooltrial.eval_functions.answers.matching import holds_expected, show_expected
from tooltrial.eval_functions.sql.match import asks_for_order
from tooltrial.records.task import Task
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.errors import QueryError
from tooltrial.servers.database.results import show_cell
from tooltrial.system.redaction import clip


def check_task(database: Database, task: Task) -> list[Finding]:
    subject = f"Task '{task.id}'"
    findings, values = [], []
    for sql in gold_queries(task, database.url.get_backend_name()):
        try:
            gold = read_gold(database, sql)
        except QueryError as error:
            findings.append(Finding("error", subject, f"its gold query fails: {error}"))
            continue
        findings += [Finding("warning", subject, flaw) for flaw in _flaws(database, task, sql, gold)]
        if gold.length == 1:
            values += [column[0] for column in gold.columns]
    shown = [show_cell(Decimal(repr(value)) if isinstance(value, float) else value) for value in values]
    if shown and task.expected is not None and not holds_expected(task, "\n".join(shown)):
        message = f"it expects {show_expected(task)}, but its gold query returns {clip(', '.join(shown), 200)}."
        findings.append(Finding("error" if len(shown) == 1 else "warning", subject, message))
    return list(dict.fromkeys(findings))


def _flaws(database: Database, task: Task, sql: str, gold: Result) -> Iterator[str]:
    if gold.length == 0:
        yield "its gold query returns no rows, so any query that returns none would pass."
    elif all(cell is None for column in gold.columns for cell in column):
        yield "its gold query returns only NULL, so a query that finds nothing could pass."
    elif gold.length > 1 and asks_for_order(task) and sort_keys(sql, database.driver.dialect, gold.names) == ([], None):
        yield "it asks for an order, but a gold query has no ORDER BY, so any order would pass."

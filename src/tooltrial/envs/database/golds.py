"""A task's gold queries. As in sql-eval, `;` parts alternatives and `{a, b}` stands for any of those columns."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from sqlglot import exp

from tooltrial.eval_functions.sql.match import QUOTED
from tooltrial.records.task import Task
from tooltrial.servers.database.guard import parsed
from tooltrial.system.errors import InputError

MAX_GOLDS = 255
_TRANSACTION = re.compile(r"(?i)\s*(begin|start|commit|end)(\s+(transaction|work))?\s*")
_ESCAPED = r"""'(?:[^'\\]|\\.)*+'"""


def gold_queries(task: Task, engine: str) -> list[str]:
    golds = (gold.strip() for text, masked in _parts(task, engine) for gold in _expanded(text, masked))
    found = list(islice(golds, MAX_GOLDS + 1))
    if not 0 < len(found) <= MAX_GOLDS:
        raise InputError(f"The sql of task '{task.id}' must stand for 1 to {MAX_GOLDS} queries.")
    return list(dict.fromkeys(found))


def gold_statements(task: Task, engine: str) -> list[str]:
    """In a gold that changes data, `;` parts statements that run in turn."""
    return [text for text, masked in _parts(task, engine) if not _TRANSACTION.fullmatch(masked)]


def _parts(task: Task, engine: str) -> list[tuple[str, str]]:
    """Each with its masked form. `sql_postgresql`, `sql_mysql` or `sql_sqlite` stands in for `sql` on that engine."""
    text = str(task.metadata.get(f"sql_{engine}") or task.sql or "")
    with_escapes = _ESCAPED if engine == "mysql" else rf"\b[Ee]{_ESCAPED}"
    opaque = re.compile(f"{with_escapes}|{QUOTED}", re.DOTALL)
    masked = opaque.sub(lambda match: (" " if match[0][0] in "-/" else "_") * len(match[0]), text)
    return [(text[part.start() : part.end()], part[0]) for part in re.finditer("[^;]+", masked) if part[0].strip()]


def _expanded(text: str, masked: str, subset: str = "") -> Iterator[str]:
    """`masked` is the text with its strings and comments blanked. `{}` repeats the last subset."""
    braces = re.search(r"\{([^{}]*)\}", masked)
    if braces is None:
        yield text
        return
    columns = _split_columns(text[braces.start(1) : braces.end(1)], braces[1])
    subsets = (", ".join(some) for size in range(1, len(columns) + 1) for some in combinations(columns, size))
    for chosen in subsets if columns else [subset]:
        for rest in _expanded(text[braces.end() :], masked[braces.end() :], chosen):
            yield text[: braces.start()] + chosen + rest


def _split_columns(text: str, masked: str) -> list[str]:
    columns, depth, start = [], 0, 0
    for at, sign in enumerate(masked + ","):
        depth += (sign in "([") - (sign in ")]")
        if sign == "," and depth == 0:
            columns.append(text[start:at].strip())
            start = at + 1
    return [column for column in columns if column]


def sort_keys(sql: str, dialect: str, names: list[str]) -> tuple[list[int], str | None] | None:
    """The positions of the columns that a query sorts by; None where that cannot be told.

    Keys that it does not return are added at its end, and the query that returns them comes with the positions.
    """
    query = parsed(sql, dialect)
    while isinstance(query, exp.Subquery) and not query.args.get("order"):
        query = query.this
    if not isinstance(query, exp.Query):
        return None
    if not query.args.get("order"):
        return None if query.find(exp.Order) else ([], None)
    selected = [] if query.is_star else [column.unalias() for column in query.selects]
    names = [name.lower() for name in names]
    positions: list[int] = []
    added: list[exp.Expr] = []
    for key in (term.this for term in query.args["order"].expressions):
        if key.is_int:
            positions.append(int(key.name) - 1)
        elif isinstance(key, exp.Column) and not key.table and key.name.lower() in names:
            positions.append(names.index(key.name.lower()))
        elif key in selected:
            positions.append(selected.index(key))
        else:
            positions.append(len(names) + len(added))
            added.append(key.copy())
    if added and not isinstance(query, exp.Select):
        return None
    return positions, query.select(*added).sql(dialect) if added else None

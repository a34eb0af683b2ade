"""Runs a trial's last successful query and the gold, without the server's caps, and compares them."""

import logging
import sys
from collections.abc import Hashable, Sequence
from contextlib import closing, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, islice, pairwise

from sqlglot import exp

from tooltrial.envs.database.golds import gold_queries, sort_keys
from tooltrial.eval_functions.sql.calls import REPORTED, sql_of
from tooltrial.eval_functions.sql.match import Execution, labels_of
from tooltrial.eval_functions.sql.results import Column, TooAmbiguous, as_displayed, comparable, holds_gold
from tooltrial.eval_functions.wording import shorten
from tooltrial.records.task import Task
from tooltrial.records.trial import ToolCall
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.errors import QueryError, TooSlow
from tooltrial.servers.database.guard import parsed
from tooltrial.servers.database.results import show_cell
from tooltrial.system.terminal import one_line

log = logging.getLogger(__name__)

MAX_RESULT_BYTES = 128 << 20
"""Of memory for one result: about three million numbers."""
_POINTER_BYTES = 8
_ROWS_SHOWN = 3
_SMALL_RESULT_BYTES = 32 << 10
"""About a thousand numbers, which take a few milliseconds to compare."""
_only_small = ContextVar("only_small", default=False)


class _NotSmall(Exception):
    pass


@dataclass
class Result:
    names: list[str] = field(default_factory=list)
    columns: list[list[Hashable]] = field(default_factory=list)
    unfinished: str | None = None
    """Why not all of it was read."""

    @property
    def length(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def preview(self) -> str:
        rows = islice(zip(*self.columns, strict=True), _ROWS_SHOWN)
        shown = "; ".join(" | ".join(shorten(show_cell(cell), 60) for cell in row[:8]) for row in rows)
        count = f"{'over ' if self.unfinished else ''}{self.length:,} row{'' if self.length == 1 else 's'}"
        return f"{count} ({shown}{'; …' if self.length > _ROWS_SHOWN else ''})" if shown else "no rows"


def read_result(database: Database, sql: str) -> Result:
    result, size = Result(), 0
    try:
        with database.query(sql) as rows:
            result = Result(rows.columns, [[] for _ in rows.columns])
            for row in rows.values:
                size += sum(map(sys.getsizeof, row)) + _POINTER_BYTES * len(row)
                if size > _SMALL_RESULT_BYTES and _only_small.get():
                    raise _NotSmall
                if size > MAX_RESULT_BYTES:
                    result.unfinished = f"Its result takes more than {MAX_RESULT_BYTES >> 20} MB."
                    break
                for column, cell in zip(result.columns, row, strict=True):
                    column.append(comparable(cell))
    except TooSlow as error:
        result.unfinished = str(error)
    return result


def read_gold(database: Database, sql: str) -> Result:
    gold = read_result(database, sql)
    if gold.unfinished:
        raise QueryError(gold.unfinished)
    return gold


def execute_if_small(database: Database, task: Task, calls: Sequence[ToolCall]) -> Execution | None:
    """Gives up at the first large result."""
    before = _only_small.set(True)
    try:
        return execute(database, task, calls)
    except _NotSmall:
        return None
    finally:
        _only_small.reset(before)


def execute_at(url: str | None, seconds: float, task: Task, calls: Sequence[ToolCall]) -> Execution:
    """For a process that has no connection yet."""
    with closing(Database(url, seconds)) as database:
        return execute(database, task, calls)


def execute(database: Database, task: Task, calls: Sequence[ToolCall]) -> Execution:
    seen = Execution(labels=labels_of(task))
    for position, call in reversed(list(enumerate(calls))):
        if call.status != "ok" or (sql := sql_of(call)) is None:
            continue
        try:
            result = read_result(database, sql)
        except QueryError as error:
            if seen.sql is None or REPORTED in call.evidence:
                seen.call, seen.sql, seen.detail = position, sql, f"The query fails when run in full: {error}"
            if REPORTED in call.evidence:
                break
            continue  # some servers return their errors as ordinary text
        seen.call, seen.sql = position, sql
        _compare(database, task, result, seen)
        break
    return seen


def _compare(database: Database, task: Task, result: Result, seen: Execution) -> None:
    """A match with any gold is enough. Without one, a gold that could not be compared leaves the matter open."""
    doubt, difference, tolerance = None, None, task.tolerance or 0.0
    places = _places(database, seen.sql or "")
    for sql in gold_queries(task, database.url.get_backend_name()):
        try:
            gold = read_gold(database, sql)
            # A tolerance, or a gold that rounds, says how fine the result must be.
            is_free = places and task.tolerance is None and not _places(database, sql)
            wanted = as_displayed(gold.columns, result.columns, places) if is_free else gold.columns
            if result.unfinished and result.length <= gold.length:
                doubt = f"The query could not be read to its end. {result.unfinished}"
            elif not result.unfinished and holds_gold(result.columns, wanted, tolerance):
                seen.same_rows, seen.detail = True, f"The query returns the gold's result: {gold.preview()}."
                seen.same_order = holds_gold(result.columns, wanted, tolerance, _ranks(database, sql, gold))
                if seen.same_order:
                    return
            difference = difference or f"The query returns {result.preview()}; the gold, {gold.preview()}."
        except QueryError as error:
            doubt = f"The gold query fails: {error}"
            _warn_once(f"The gold query of task '{one_line(task.id)}' fails: {one_line(str(error))}")
        except TooAmbiguous:
            doubt = "The result has too many ways of being paired with the gold's."
    if not seen.same_rows:
        seen.same_rows, seen.detail = None if doubt else False, doubt or difference or ""


def _places(database: Database, sql: str) -> list[int]:
    """The decimal places to which a query rounds anything, by ROUND or by a cast; the finest first."""
    if (query := parsed(sql, database.driver.dialect)) is None:
        return []
    counts = [call.args["decimals"].name if call.args.get("decimals") else "0" for call in query.find_all(exp.Round)]
    counts += [kind.expressions[1].name for kind in query.find_all(exp.DataType) if len(kind.expressions) == 2]
    return sorted({int(count) for count in counts if count.isdecimal() and len(count) <= 2}, reverse=True)


def _ranks(database: Database, sql: str, gold: Result) -> list[int]:
    """A rank for each row of the gold, the same for rows that its ORDER BY leaves tied."""
    keys = _key_columns(database, sql, gold) if gold.length > 1 else None
    if keys is None:
        return list(range(gold.length))
    rows = zip(*keys, strict=True) if keys else [()] * gold.length
    return list(accumulate((before != after for before, after in pairwise(rows)), initial=0))


def _key_columns(database: Database, sql: str, gold: Result) -> list[Column] | None:
    found = sort_keys(sql, database.driver.dialect, gold.names)
    if found is None:
        return None
    positions, widened = found
    if widened is None:
        return [gold.columns[position] for position in positions]
    with suppress(QueryError):
        wide = read_gold(database, widened)
        if holds_gold(wide.columns, gold.columns):
            return [wide.columns[position] for position in positions]
    return None


@cache
def _warn_once(message: str) -> None:
    log.warning(message)

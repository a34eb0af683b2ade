"""One database of the user's, as a writable run uses it: through copies alone."""

import asyncio
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from fnmatch import filter as matching
from functools import partial
from typing import Any

from sqlalchemy.exc import DBAPIError

from tooltrial.envs.base import Finding
from tooltrial.envs.database.golds import gold_statements
from tooltrial.envs.database.writable.comparison import Gold, difference, gold_of
from tooltrial.envs.database.writable.copies import Copies, SQLiteCopies
from tooltrial.envs.database.writable.tables import MAX_ROWS, Changes, TooManyRows, changes_in, names_in
from tooltrial.eval_functions.sql.match import changes_data, labels_of
from tooltrial.eval_functions.sql.tables import Outcome
from tooltrial.records.task import Task
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.errors import QueryError, driver_message
from tooltrial.servers.database.settings import shown, with_database
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError, RunError
from tooltrial.system.terminal import one_line
from tooltrial.system.worker import Worker

log = logging.getLogger(__name__)

_GOLD_FRESH_SECONDS = 900
"""Every time zone's midnight begins a quarter of an hour, so a gold that writes today's date is never a day old."""
_NEEDS = (
    " The account needs CREATEDB, and access to the database postgres."
    " An original that is in use, or that the account does not own, also needs pg_dump."
)


class Original:
    untouched: str
    """The URL of a copy that is only read."""

    def __init__(self, database: Database, worker: Worker, comparing: asyncio.Semaphore) -> None:
        self._database, self._worker, self._comparing = database, worker, comparing
        self._golds: dict[str, tuple[float, Gold | str]] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._is_sqlite = database.driver.dialect == "sqlite"
        self.copies: Copies
        if self._is_sqlite:
            self.copies = SQLiteCopies(database)
        else:
            from tooltrial.envs.database.writable.postgres_copies import PostgresCopies

            self.copies = PostgresCopies(database)

    async def open(self, tasks: Sequence[Task]) -> None:
        where = shown(self._database.url)
        try:
            await in_thread(self.copies.open)
            self.untouched = self.url_of(await in_thread(self.copies.make))
            names = await self._apart(names_in, self.untouched) if tasks else []
        except (DBAPIError, sqlite3.Error, OSError, QueryError) as error:
            hint = "" if self._is_sqlite else _NEEDS
            raise RunError(f"Cannot copy and read {where}: {driver_message(error)}.{hint}") from None
        except TooManyRows:
            raise InputError(f"{where} has over {MAX_ROWS:,} rows, too many to copy for each trial.") from None
        for pattern in {pattern for task in tasks for pattern in _ignored(task) if not matching(names, pattern)}:
            log.warning(f"sql_ignore names '{one_line(pattern)}', which is no table or table.column of {where}.")

    def url_of(self, number: str) -> str:
        url = with_database(self._database.url, self.copies.prefix + number)
        return url.set(drivername=url.get_backend_name()).render_as_string(hide_password=False)

    @asynccontextmanager
    async def copy(self) -> AsyncIterator[str]:
        """Yields its number."""
        number = await in_thread(self.copies.make)
        try:
            yield number
        finally:
            await in_thread(partial(self.copies.drop, number))

    async def outcome(self, task: Task, number: str, started: float) -> Outcome:
        gold = await self._gold(task)
        if isinstance(gold, str):
            return Outcome(labels=labels_of(task), same=None, detail=gold)
        found = await self._apart(difference, self.url_of(number), self.untouched, _ignored(task), gold, started)
        as_due = "The tables end as they do after the gold." if gold.changes else "The tables are unchanged."
        return Outcome(labels=labels_of(task), same=found is None, detail=found or as_due)

    async def check(self, task: Task) -> list[Finding]:
        """As a trial is graded, on a copy that is untouched and then on one that the gold has changed."""
        subject, started = f"Task '{task.id}'", time.time()
        async with self.copy() as number:
            before = await self.outcome(task, number, started)
            if before.same is None:
                return [Finding("error", subject, before.detail)]
            if before.same:
                return [Finding("warning", subject, "its gold changes nothing, so only its answer can fail.")]
            await in_thread(partial(self._run_gold, task, number))
            after = await self.outcome(task, number, started)
        return [] if after.same else [Finding("error", subject, f"it fails after its own gold. {after.detail}")]

    async def _gold(self, task: Task) -> Gold | str:
        """What the tables should end as, or why that is not known."""
        if not changes_data(task):
            return Gold()
        key = repr([self._statements(task), _ignored(task)])
        async with self._turns[key]:
            period = time.time() // _GOLD_FRESH_SECONDS
            if key not in self._golds or self._golds[key][0] != period:
                self._golds[key] = period, await self._learn_gold(task)
            gold = self._golds[key][1]
        is_idle = isinstance(gold, Gold) and not gold.changes and task.expected is None
        return "The gold changes nothing, so doing nothing would pass." if is_idle else gold

    async def _learn_gold(self, task: Task) -> Gold | str:
        started = time.time()
        try:
            first, ended = await self._changes_by_gold(task)
            if not any(change.added for change in first.values()):
                return Gold(first)
            await asyncio.sleep(ended + 1 - time.time())  # a clock's second must turn
            second, _ = await self._changes_by_gold(task)
        except QueryError as error:
            return f"The gold fails: {error}"
        except TooManyRows:
            return f"The gold leaves over {2 * MAX_ROWS:,} rows."
        return await in_thread(partial(gold_of, self._statements(task), first, second, started))

    async def _changes_by_gold(self, task: Task) -> tuple[Changes, float]:
        async with self.copy() as number:
            await in_thread(partial(self._run_gold, task, number))
            ended = time.time()
            return await self._apart(changes_in, self.url_of(number), self.untouched, _ignored(task)), ended

    def _run_gold(self, task: Task, number: str) -> None:
        with closing(Database(self.url_of(number), self._database.driver.seconds, writable=True)) as copy:
            for statement in self._statements(task):
                with copy.query(statement):
                    pass

    def _statements(self, task: Task) -> list[str]:
        return gold_statements(task, self._database.url.get_backend_name())

    async def _apart(self, function: Callable[..., object], *args: object) -> Any:
        async with self._comparing:
            return await self._worker.call(function, *args)


def _ignored(task: Task) -> list[str]:
    given = task.metadata.get("sql_ignore") or []
    names = given if isinstance(given, list) else str(given).strip("[]").split(",")
    return [str(name).strip(" \"'").lower() for name in names]

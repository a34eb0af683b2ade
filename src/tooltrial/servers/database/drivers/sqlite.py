"""SQLite: the file is opened read-only, and an authorizer allows only reading. A copy may also be written."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, QueuePool

from tooltrial.servers.database.drivers.base import Driver
from tooltrial.servers.database.guard import SCHEMA_PRAGMAS

MAX_CELL_BYTES = 32 << 20
_STEPS_BETWEEN_CHECKS = 20_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_HARMFUL_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
# SQLAlchemy and full-text tables ask for these.
_READABLE_PRAGMAS = {"read_uncommitted", "data_version", "page_size"}


class SQLite(Driver):
    title = "SQLite"
    dialect = "sqlite"
    errors = (sqlite3.Error, sqlite3.Warning)

    def engine_options(self) -> dict[str, Any]:
        return {"creator": self._connect, "poolclass": QueuePool}

    @contextmanager
    def cursor(self, connection: Connection, sql: str) -> Iterator[Any]:
        raw: Any = connection.connection.driver_connection
        deadline = time.monotonic() + self.seconds
        raw.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
        try:
            with closing(raw.cursor()) as cursor:
                yield cursor.execute(sql)
        finally:
            raw.set_progress_handler(None, 0)

    @contextmanager
    def write(self, connection: Connection, sql: str) -> Iterator[Any]:
        raw: Any = connection.connection.driver_connection
        with raw:  # commits, or rolls back
            raw.execute("BEGIN IMMEDIATE")
            with self.cursor(connection, sql) as cursor:
                yield cursor

    def _connect(self) -> sqlite3.Connection:
        name = self.url.database or ""
        path = Path(name.removeprefix("file:") if "uri" in self.url.query else name).expanduser().resolve()
        address = f"{path.as_uri()}?mode={'rw' if self.writable else 'ro'}"
        raw = sqlite3.connect(address, uri=True, check_same_thread=False, isolation_level=None)
        raw.text_factory = lambda data: data.decode(errors="backslashreplace")
        try:
            raw.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()  # is it a database at all?
        except sqlite3.Error:
            raw.close()
            raise
        raw.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_CELL_BYTES)
        if self.writable:
            raw.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
        raw.set_authorizer(_authorize_in_copy if self.writable else _authorize)
        return raw


def _authorize_in_copy(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """VACUUM INTO attaches its target, too. ALTER TABLE asks for quick_check."""
    is_other_pragma = action == sqlite3.SQLITE_PRAGMA and first != "quick_check"
    if is_other_pragma or action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_FUNCTION):
        return _authorize(action, first, second)
    return sqlite3.SQLITE_OK


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_FUNCTION:
        allowed = (second or "").lower() not in _HARMFUL_FUNCTIONS
    elif action == sqlite3.SQLITE_PRAGMA:
        name = (first or "").lower()
        allowed = name in SCHEMA_PRAGMAS or (name in _READABLE_PRAGMAS and second is None)
    else:
        # The first use of a table-valued function, such as json_each, asks for this update and never makes it.
        allowed = action in _READING or (action, first) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

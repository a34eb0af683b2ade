"""MySQL: one statement in a read-only session, which is then reset.

A read-only transaction alone is not enough, since DDL commits it first.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
from sqlalchemy import Connection

from tooltrial.servers.database.drivers.base import CONNECT_SECONDS, Driver, watchdog

_RESET_CONNECTION = 0x1F
# Python's types cannot hold a zero date, and show a TIME as days.
_AS_TEXT = (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP, FIELD_TYPE.TIME)
_POWERFUL_GRANT = re.compile(r"GRANT .*?\b(ALL PRIVILEGES|SUPER|FILE|SYSTEM_VARIABLES_ADMIN)\b.* ON \*\.\* ")


class MySQL(Driver):
    title = "MySQL"
    dialect = "mysql"
    errors = (pymysql.Error,)

    def engine_options(self) -> dict[str, Any]:
        conversions = {
            kind: convert for kind, convert in pymysql.converters.conversions.items() if kind not in _AS_TEXT
        }
        options = {
            "client_flag": 0,  # whatever the URL says, one statement at a time
            "local_infile": False,
            "conv": conversions,
            "read_timeout": self.seconds + CONNECT_SECONDS,
        }
        return {"connect_args": options}

    @contextmanager
    def cursor(self, connection: Connection, sql: str) -> Iterator[Any]:
        raw: Any = connection.connection.driver_connection
        cursor, stop = raw.cursor(pymysql.cursors.SSCursor), partial(self._kill_query, raw.thread_id())
        try:
            cursor.execute(
                f"SET SESSION transaction_read_only = ON, max_execution_time = {math.ceil(self.seconds * 1000)}"
            )
            cursor.execute("START TRANSACTION READ ONLY")
            with watchdog(self.seconds, stop):
                cursor.execute(sql)
                yield cursor
        finally:
            try:
                if raw._result is not None and raw._result.unbuffered_active:
                    stop()  # closing the cursor reads every row that is still to come
                with suppress(pymysql.OperationalError):
                    cursor.close()
                _reset(raw)
            except Exception:
                connection.invalidate()

    def excess_rights(self, connection: Connection) -> str | None:
        grants = connection.exec_driver_sql("SHOW GRANTS").scalars()
        found = {match[1] for match in map(_POWERFUL_GRANT.match, grants) if match}
        return f"is a superuser or has its rights ({', '.join(sorted(found))})" if found else None

    def _kill_query(self, thread_id: int) -> None:
        with self.engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {thread_id}")


def _reset(raw: Any) -> None:
    """Roll back, and drop locks, variables and settings. PyMySQL has no public way to send this command."""
    raw._execute_command(_RESET_CONNECTION, b"")
    raw._read_ok_packet()
    raw.set_character_set(raw.charset, raw.collation)
    with raw.cursor() as cursor:
        if raw.sql_mode is not None:
            cursor.execute("SET sql_mode = %s", [raw.sql_mode])
        if raw.init_command is not None:
            cursor.execute(raw.init_command)

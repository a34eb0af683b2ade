"""PostgreSQL: one statement in a read-only transaction, which is rolled back; then the session is discarded.

On a copy a write is committed, unless it touched what all databases of the server share.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.types.string import TextLoader
from sqlalchemy import Connection

from tooltrial.servers.database.drivers.base import CONNECT_SECONDS, Driver, watchdog
from tooltrial.servers.database.errors import Refused

_NO_CURSOR = re.compile(r"(?is)(?:\s|--[^\n]*+|/\*.*?\*/)*+(explain|show)\b")
# Python's types lose months in an interval, digits in JSON and the date 'infinity'. The server's text loses nothing.
_CONVERTED = {"bool", "bytea", "int2", "int4", "int8", "float4", "float8", "numeric"}
_AS_TEXT = [
    *(kind.oid for kind in psycopg.postgres.types if kind.name not in _CONVERTED),
    *(kind.array_oid for kind in psycopg.postgres.types if kind.array_oid),
]
_POWERFUL_ROLES = """
    SELECT rolsuper, rolname FROM pg_roles
    WHERE pg_has_role(oid, 'MEMBER') AND (rolsuper OR rolname IN
        ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'))
    ORDER BY rolsuper DESC
"""
_WRITES_TO_SHARED_CATALOGS = """
    SELECT sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
        + pg_stat_get_xact_tuples_deleted(oid))
    FROM pg_class WHERE relisshared AND relkind = 'r' AND relname <> 'pg_shdepend'
"""


class Postgres(Driver):
    title = "PostgreSQL"
    dialect = "postgres"
    errors = (psycopg.Error,)

    def engine_options(self) -> dict[str, Any]:
        # DISCARD ALL would drop the statements that psycopg prepares by itself.
        options = {"prepare_threshold": None, "client_encoding": "utf8"}
        patience = {} if "connect_timeout" in self.url.query else {"connect_timeout": CONNECT_SECONDS}
        return {"connect_args": options | patience, "use_native_hstore": False}

    @contextmanager
    def cursor(self, connection: Connection, sql: str) -> Iterator[Any]:
        raw: Any = connection.connection.driver_connection
        # Both kinds use the extended protocol, in which the server takes just one statement.
        cursor = raw.cursor(binary=True) if _NO_CURSOR.match(sql) else raw.cursor(name="answer")
        _load_as_text(cursor)
        try:
            raw.read_only = True
            # The limit holds even if we are killed. A cursor is otherwise planned for its first rows alone.
            raw.execute(
                f"SET LOCAL statement_timeout = {math.ceil(self.seconds * 1000)}; "
                "SET LOCAL cursor_tuple_fraction = 1; SET LOCAL standard_conforming_strings = on"
            )
            with watchdog(self.seconds, raw.cancel_safe):
                yield cursor.execute(sql)
        finally:
            try:
                raw.rollback()
                raw.autocommit = True
                raw.execute("DISCARD ALL")
                raw.autocommit = False
            except psycopg.Error:
                connection.invalidate()
            cursor.close()

    @contextmanager
    def write(self, connection: Connection, sql: str) -> Iterator[Any]:
        raw: Any = connection.connection.driver_connection
        raw.read_only = False
        with raw.transaction(), raw.cursor() as cursor:
            _load_as_text(cursor)
            raw.execute(
                f"SET LOCAL statement_timeout = {math.ceil(self.seconds * 1000)}; "
                "SET LOCAL standard_conforming_strings = on"
            )
            before = raw.execute(_WRITES_TO_SHARED_CATALOGS).fetchone()  # earlier transactions may still count
            with watchdog(self.seconds, raw.cancel_safe):
                with raw.pipeline():  # which uses the extended protocol, and so takes just one statement
                    cursor.execute(sql)
                yield cursor
            if raw.execute(_WRITES_TO_SHARED_CATALOGS).fetchone() != before:
                raise Refused("Refused: this would change roles or settings that other databases share.")

    def excess_rights(self, connection: Connection) -> str | None:
        role = connection.exec_driver_sql(_POWERFUL_ROLES).first()
        if role is None:
            return None
        return "is a superuser" if role.rolsuper else f"has the role {role.rolname}"


def _load_as_text(cursor: Any) -> None:
    for oid in _AS_TEXT:
        cursor.adapters.register_loader(oid, TextLoader)

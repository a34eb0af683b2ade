"""Copies on a PostgreSQL server. A run is alive while it has a connection that is named after its copies."""

import logging
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from typing import Any

from psycopg import sql
from psycopg.conninfo import make_conninfo
from sqlalchemy import create_engine
from sqlalchemy.exc import DBAPIError

from tooltrial.envs.database.writable.copies import SNAPSHOT, Copies
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.drivers.base import CONNECT_SECONDS
from tooltrial.servers.database.errors import driver_message
from tooltrial.servers.database.settings import shown, with_database
from tooltrial.system.errors import InputError, RunError
from tooltrial.system.redaction import redact_message

log = logging.getLogger(__name__)

_COPY = re.compile(r"(tooltrial_copy_[0-9a-f]{16}_)\d+")
_ORIGINAL = """
    SELECT datname AS name, pg_encoding_to_char(encoding) AS encoding, datcollate, datctype,
        current_setting('search_path') AS search_path, current_setting('TimeZone') AS zone,
        pg_has_role(datdba, 'USAGE') AND NOT EXISTS
            (SELECT FROM pg_stat_activity WHERE datid = d.oid AND pid <> pg_backend_pid()) AS can_be_template,
        EXISTS (SELECT FROM pg_foreign_table UNION SELECT FROM pg_extension WHERE extname = 'dblink') AS reaches_out
    FROM pg_database d WHERE datname = current_database()
"""
_END_SESSIONS = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {} AND usename = current_user"


class PostgresCopies(Copies):
    def __init__(self, original: Database) -> None:
        super().__init__(original)
        self.prefix = f"tooltrial_copy_{secrets.token_hex(8)}_"
        self._server = create_engine(
            with_database(original.url, "postgres"),  # a connection to the original would keep others from copying it
            isolation_level="AUTOCOMMIT",
            pool_size=1,
            max_overflow=-1,
            pool_pre_ping=True,
            connect_args={"application_name": self.prefix, "connect_timeout": CONNECT_SECONDS},
        )

    def drop(self, number: str) -> None:
        with suppress(DBAPIError):
            self._drop(self.prefix + number)

    def _take_snapshot(self) -> None:
        with self._original.connection() as connection:
            self._facts = facts = connection.exec_driver_sql(_ORIGINAL).one()
        self._original.close()
        if facts.reaches_out:
            raise InputError(
                f"{shown(self._original.url)} has foreign tables or dblink, through which a copy could write to "
                "another database. Use writable=true on a database without them."
            )
        snapshot = sql.Identifier(self.prefix + SNAPSHOT)
        if facts.can_be_template or not shutil.which("pg_dump"):
            self._run("CREATE DATABASE {} TEMPLATE {}", snapshot, sql.Identifier(facts.name))
        else:
            like_it = "CREATE DATABASE {} TEMPLATE template0 ENCODING {} LC_COLLATE {} LC_CTYPE {}"
            self._run(like_it, snapshot, facts.encoding, facts.datcollate, facts.datctype)
            with tempfile.TemporaryFile() as dump:
                self._client(["pg_dump", "--format=custom", "--no-subscriptions"], facts.name, stdout=dump)
                dump.seek(0)
                restore = ["pg_restore", "--no-owner", "--no-acl", "--single-transaction"]
                self._client(restore, self.prefix + SNAPSHOT, stdin=dump)
        self._run("REVOKE CONNECT ON DATABASE {} FROM PUBLIC", snapshot)

    def _copy_snapshot(self, number: str) -> None:
        copy = sql.Identifier(self.prefix + number)
        self._run("CREATE DATABASE {} TEMPLATE {}", copy, sql.Identifier(self.prefix + SNAPSHOT))
        self._run(  # a template's settings and grants are not copied
            "REVOKE CONNECT ON DATABASE {0} FROM PUBLIC; ALTER DATABASE {0} SET TimeZone = {1}; "
            "SELECT set_config('search_path', {2}, true); ALTER DATABASE {0} SET search_path FROM CURRENT",
            *(copy, self._facts.zone, self._facts.search_path),
        )

    def _drop_abandoned(self) -> None:
        # In this order: a run connects before it makes a copy.
        owned = self._run("SELECT datname FROM pg_database WHERE pg_has_role(datdba, 'USAGE')")
        alive = set(self._run("SELECT application_name FROM pg_stat_activity"))
        if self._is_closed:
            alive.discard(self.prefix)
        for name in owned:
            if (copy := _COPY.fullmatch(name)) and copy[1] not in alive:
                try:
                    self._drop(name)
                except DBAPIError as error:
                    log.warning(f"The database copy {name} is left to the next run: {driver_message(error)}")

    def _release(self) -> None:
        with suppress(DBAPIError):  # the server is gone, as the run has said; the next run drops what is left
            self._drop_abandoned()
        self._server.dispose()

    def _drop(self, name: str) -> None:
        self._run(_END_SESSIONS, name)
        self._run("DROP DATABASE IF EXISTS {}", sql.Identifier(name))

    def _run(self, statement: str, *parts: Any) -> list[Any]:
        """Returns the first column, if there is one."""
        with self._server.connect() as connection:
            text = sql.SQL(statement).format(*parts).as_string()
            result = connection.exec_driver_sql(text.replace("%", "%%"))
            return list(result.scalars()) if result.returns_rows else []

    def _client(self, command: list[str], database: str, **streams: Any) -> None:
        """The password goes by the environment, since others can read a command line."""
        options = self._server.dialect.create_connect_args(with_database(self._original.url, database))[1]
        password = {"PGPASSWORD": options["password"]} if "password" in options else {}
        address = make_conninfo(**{key: value for key, value in options.items() if key not in ("password", "context")})
        command += ["--no-password", f"--dbname={address}"]
        done = subprocess.run(command, env=os.environ | password, stderr=subprocess.PIPE, **streams)
        if done.returncode:
            cause = redact_message(done.stderr.decode(errors="replace").strip()[-500:])
            raise RunError(f"{shown(self._original.url)} is in use or is another's, and {command[0]} failed: {cause}")

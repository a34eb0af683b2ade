"""Throwaway SQLite, PostgreSQL and MySQL servers on loopback. `.ci/databases` installs the programs."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

PASSWORD = "reader-pass-7c1f"
_START_SECONDS = 180


class Absent(Exception):
    """The server's program or driver is not installed."""


class SQLiteServer:
    name = "sqlite"

    def __init__(self, folder):
        self.folder = folder

    def url(self, database, user=None):
        return f"sqlite:///{self.folder}/{database}.sqlite"

    def create(self, *statements, name=None):
        """A new database, with the statements run in it; returns its name."""
        name = name or f"db_{uuid4().hex[:10]}"
        self._create(name)
        self.run(name, *statements)
        return name

    def run(self, database, *statements):
        """Run statements as the owner, and return the last one's rows."""
        with closing(self.connect(database)) as connection, closing(connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def connect(self, database):
        return sqlite3.connect(self.folder / f"{database}.sqlite", isolation_level=None)

    def _create(self, name):
        self.run(name, "VACUUM")


class _Daemon(SQLiteServer):
    """Its accounts: `admin` is a superuser, `writer` may change data, and `reader` may only SELECT."""

    def __init__(self, folder):
        self.folder = folder
        self.port = _free_port()

    def url(self, database, user="writer"):
        return f"{self.name}://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    @contextmanager
    def running(self):
        account = {}
        if os.geteuid() == 0:  # neither server runs as root
            shutil.chown(self.folder, "nobody")
            account = {"user": "nobody"}
        prepare, serve = self._commands()
        log = self.folder / "log"
        with log.open("w") as output:
            options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **account}
            assert subprocess.run(prepare, **options).returncode == 0, log.read_text()
            process = subprocess.Popen(serve, **options)
        try:
            self._wait(process, log)
            self._add_accounts()
            yield self
        finally:
            process.send_signal(self._STOP)
            process.wait()

    def _wait(self, process, log):
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                return self.connect(None).close()
            except Exception:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)


class PostgresServer(_Daemon):
    name = "postgresql"
    _STOP = signal.SIGQUIT

    def connect(self, database):
        import psycopg

        return psycopg.connect(
            host=str(self.folder), port=self.port, user="admin", dbname=database or "postgres", autocommit=True
        )

    def _commands(self):
        initdb = _program("initdb", "psycopg", "usr/lib/postgresql/*/bin", "opt/homebrew/opt/postgresql*/bin")
        data = self.folder / "data"
        access = ["-U", "admin", "--auth-local=trust", "--auth-host=scram-sha-256"]
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder]
        return (
            [initdb, "-D", data, *access, "-E", "UTF8", "--locale=C", "--no-sync"],
            [initdb.with_name("postgres"), "-D", data, *listen, "-F"],
        )

    def _add_accounts(self):
        self.run(
            None,
            f"ALTER ROLE admin PASSWORD '{PASSWORD}'",
            f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data",
            f"CREATE ROLE writer LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data, pg_write_all_data",
        )

    def _create(self, name):
        self.run(None, f"CREATE DATABASE {name} OWNER writer")


class MySQLServer(_Daemon):
    name = "mysql"
    _STOP = signal.SIGKILL

    def connect(self, database):
        import pymysql

        return pymysql.connect(unix_socket=str(self.folder / "socket"), user="root", database=database, autocommit=True)

    def _commands(self):
        mysqld = _program("mysqld", "pymysql", "opt/mysql/bin", "usr/sbin", "usr/local/mysql/bin")
        common = [mysqld, "--no-defaults", f"--datadir={self.folder}/data", "--innodb-flush-method=nosync"]
        common += ["--innodb-redo-log-capacity=32M", "--innodb-doublewrite=OFF", "--skip-log-bin"]
        listen = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket", "--mysqlx=OFF"]
        return [*common, "--initialize-insecure"], [*common, *listen, f"--secure-file-priv={self.folder}/files"]

    @contextmanager
    def running(self):
        (self.folder / "files").mkdir()
        (self.folder / "files").chmod(0o777)
        with super().running():
            yield self

    def _add_accounts(self):
        rights = {
            "admin": "ALL",
            "writer": "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, EXECUTE, LOCK TABLES",
            "reader": "SELECT",
        }
        for user, granted in rights.items():
            self.run(None, f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'", f"GRANT {granted} ON *.* TO {user}")

    def _create(self, name):
        self.run(None, f"CREATE DATABASE {name}")


@contextmanager
def database_server(engine):
    """Raises Absent. The folder is not pytest's, which another account cannot enter."""
    with tempfile.TemporaryDirectory(prefix="db-") as folder:
        if engine == "sqlite":
            yield SQLiteServer(Path(folder))
        else:
            with {"postgresql": PostgresServer, "mysql": MySQLServer}[engine](Path(folder)).running() as server:
                yield server


def _program(name, driver, *folders):
    if find_spec(driver) is None:
        raise Absent(f"{driver} is not installed")
    usual = [path for folder in folders for path in sorted(Path("/").glob(f"{folder}/{name}"), reverse=True)]
    for path in filter(None, [shutil.which(name), *usual]):
        if "MariaDB" not in subprocess.run([path, "--version"], capture_output=True, text=True).stdout:
            return Path(path).resolve()
    raise Absent(f"{name} is not installed: run .ci/databases")


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

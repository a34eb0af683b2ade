"""Puts the bundled database into an engine."""

import hashlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, Table, create_engine, inspect
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.schema import CreateTable

from tooltrial.servers.database.errors import driver_message
from tooltrial.servers.database.sample.rows import Row, sample_rows
from tooltrial.servers.database.sample.tables import METADATA
from tooltrial.servers.database.settings import require_driver, shown
from tooltrial.system.errors import InputError, RunError
from tooltrial.system.paths import cache_dir, replacing


def bundled_url() -> URL:
    """A SQLite file in the cache, made on first use. Its name changes with the code that makes it."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    try:
        path = cache_dir("database") / f"cars-{hashlib.sha256(sources).hexdigest()[:12]}.sqlite"
        if not path.exists():
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with replacing(path) as scratch:
                        load_sample(URL.create("sqlite", database=str(scratch)))
    except OSError as error:
        raise RunError(f"Cannot store the bundled database: {error}. Set TOOLTRIAL_CACHE_DIR.") from None
    return URL.create("sqlite", database=str(path))


def load_sample(url: URL, *, replace: bool = False) -> dict[str, int]:
    """Create and fill the tables, and return how many rows each has."""
    require_driver(url)
    rows = sample_rows()
    try:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            if url.get_backend_name() == "sqlite":
                connection.exec_driver_sql("BEGIN")  # its driver would commit each CREATE and DROP
            _make_room(connection, replace)
            _create_and_fill(connection, rows)
    except (SQLAlchemyError, TypeError, ValueError) as error:  # the last two: a URL's bad option
        raise RunError(f"Cannot load {shown(url)}: {driver_message(error)}") from None
    return {name: len(values) for name, values in rows.items()}


def _make_room(connection: Connection, replace: bool) -> None:
    inspector = inspect(connection)
    taken = [table for table in METADATA.sorted_tables if inspector.has_table(table.name)]
    for table in taken:
        if [column["name"] for column in inspector.get_columns(table.name)] != table.columns.keys():
            raise InputError(f"The database has a table '{table.name}' of its own. Load into an empty database.")
    if taken and not replace:
        names = ", ".join(table.name for table in taken)
        raise InputError(f"The database already has the tables {names}. To drop them and load again, add --replace.")
    if taken:
        quote = connection.dialect.identifier_preparer.format_table
        names_in_turn = [quote(table) for table in reversed(taken)]
        # In one statement where the engine can, so that a table in use leaves all of them in place.
        for names in names_in_turn if connection.dialect.name == "sqlite" else [", ".join(names_in_turn)]:
            connection.exec_driver_sql(f"DROP TABLE {names}")


def _create_and_fill(connection: Connection, rows: dict[str, list[Row]]) -> None:
    try:
        for table in METADATA.sorted_tables:
            _create(connection, table)
            _insert(connection, table, rows[table.name])
            if connection.dialect.name != "mysql":
                connection.exec_driver_sql(f"ANALYZE {table.name}")
        connection.commit()
    except BaseException:
        if connection.dialect.name == "mysql":  # it cannot roll back a CREATE
            with suppress(SQLAlchemyError):
                connection.rollback()
                METADATA.drop_all(connection)
        raise


def _create(connection: Connection, table: Table) -> None:
    if connection.dialect.supports_comments:
        table.create(connection)
        return
    sql = str(CreateTable(table).compile(connection))
    for column in table.columns:
        if column.comment:
            sql = sql.replace(f"\t{column.name} ", f"\t{column.name} /* {column.comment} */ ")
    connection.exec_driver_sql(sql)
    for index in table.indexes:
        index.create(connection)


def _insert(connection: Connection, table: Table, rows: list[Row]) -> None:
    if connection.dialect.name == "postgresql":
        with connection.connection.cursor() as cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:  # type: ignore[attr-defined]
            for row in rows:
                copy.write_row(row)
    else:
        marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(table.columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)

"""The tables of a database, read from its catalog and written out for a model."""

import re
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Inspector, inspect, literal_column, select
from sqlalchemy import table as named_table
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import CompileError, DBAPIError, SAWarning

from tooltrial.servers.database.database import Database
from tooltrial.servers.database.errors import QueryError
from tooltrial.servers.database.results import show_cell
from tooltrial.system.errors import did_you_mean
from tooltrial.system.redaction import clip

_FRESH_SECONDS = 300
_SAMPLED_ROWS = 100
_SAMPLE_WIDTH = 40
_FEW_VALUES = 6
_BINARY_TYPE = re.compile("BLOB|BYTEA|BINARY")
_SQLITE_COMMENT = re.compile(r"""(?m)^[ \t,]*["`\[]?(\w+)["`\]]?[ \t].*?(?:--(.*)|/\*(.*?)\*/)""")


@dataclass
class Column:
    name: str
    """Quoted where SQL needs it, like every name here."""
    type: str
    comment: str = ""


@dataclass
class Table:
    name: str
    columns: list[Column]
    key: list[str] = field(default_factory=list)
    references: list[tuple[list[str], str, list[str]]] = field(default_factory=list)
    """Each foreign key's columns, with the table and the columns that they point at."""
    comment: str = ""
    description: str | None = None

    @property
    def outline(self) -> str:
        return f"{self.name}({', '.join(column.name for column in self.columns)})"


class Schema:
    """What was read is kept for five minutes."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._tables: list[Table] = []
        self._stale_at = 0.0
        self._lock = threading.Lock()

    def tables(self) -> list[Table]:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                with self._database.connection() as connection, warnings.catch_warnings():
                    warnings.simplefilter("ignore", SAWarning)  # about types that SQLAlchemy does not know
                    self._tables = sorted(_Reader(connection).tables(), key=lambda table: table.name)
                self._stale_at = time.monotonic() + _FRESH_SECONDS
            return self._tables

    def find(self, name: str) -> Table:
        tables, wanted = self.tables(), _unquoted(name.strip())
        matches = (
            [table for table in tables if _unquoted(table.name) == wanted]
            or [table for table in tables if _unquoted(table.name).lower() == wanted.lower()]
            or [
                table
                for table in tables
                if _unquoted(table.name).lower().split(".")[-1] == wanted.lower().split(".")[-1]
            ]
        )
        if len(matches) != 1:
            hint = did_you_mean(name[:200], (table.name for table in matches or tables))
            raise QueryError(f"There is no table named '{name[:200]}'.{hint}")
        return matches[0]

    def describe(self, table: Table) -> str:
        """A CREATE TABLE line, the form that models know best, with comments and sample values."""
        if table.description is None:
            table.description = _description(table, self._samples(table))
        return table.description

    def _samples(self, table: Table) -> dict[str, list[Any]]:
        keys = {*table.key, *(name for names, _, _ in table.references for name in names)}
        columns = [column for column in table.columns if not _BINARY_TYPE.search(column.type)]
        names = [column.name for column in columns if column.name not in keys or "INT" not in column.type]
        order = f" ORDER BY {', '.join(table.key)}" if table.key else ""
        samples: dict[str, list[Any]] = {name: [] for name in names}
        sql = f"SELECT {', '.join(names)} FROM {table.name}{order} LIMIT {_SAMPLED_ROWS}"
        with suppress(QueryError), self._database.query(sql) as rows:  # the account may lack the right
            for row in rows.values:
                for name, value in zip(names, row, strict=True):
                    if value is not None and not isinstance(value, bytes):
                        samples[name].append(clip(value, _SAMPLE_WIDTH + 1) if isinstance(value, str) else value)
        return samples


def _description(table: Table, samples: dict[str, list[Any]]) -> str:
    parts = []
    for column in table.columns:
        words = [column.name, column.type, "PRIMARY KEY" if table.key == [column.name] else ""]
        words += [f"REFERENCES {to}({', '.join(at)})" for own, to, at in table.references if own == [column.name]]
        words.append(_remark(column.comment, _examples(samples.get(column.name, []))))
        parts.append(" ".join(filter(None, words)))
    if len(table.key) > 1:
        parts.append(f"PRIMARY KEY ({', '.join(table.key)})")
    for own, to, at in table.references:
        if len(own) > 1:
            parts.append(f"FOREIGN KEY ({', '.join(own)}) REFERENCES {to}({', '.join(at)})")
    return f"CREATE TABLE {table.name} ({', '.join(parts)}); {_remark(table.comment)}".strip()


def _examples(values: list[Any]) -> str:
    """Every word of what looks like a short list, since a filter must spell it right; else a value or two."""
    distinct = list(dict.fromkeys(values))
    if not distinct:
        return ""
    is_word = isinstance(distinct[0], str) and not distinct[0][:1].isdigit()
    count = 1 if not is_word else _FEW_VALUES if len(distinct) <= _FEW_VALUES else 2
    return "e.g. " + ", ".join(map(_literal, distinct[:count]))


def _literal(value: Any) -> str:
    if not isinstance(value, str):
        return show_cell(value)
    text = value if len(value) <= _SAMPLE_WIDTH else f"{clip(value, _SAMPLE_WIDTH)}…"
    return "'" + text.replace("'", "''") + "'"


def _remark(*texts: str) -> str:
    text = " ".join("; ".join(filter(None, texts)).split()).replace("*/", "* /")
    return f"/* {text} */" if text else ""


def _unquoted(name: str) -> str:
    return re.sub('["`]', "", name)


class _Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._inspector: Inspector = inspect(connection)
        self._dialect = connection.dialect

    def tables(self) -> Iterator[Table]:
        inspector = self._inspector
        if self._dialect.name == "postgresql":
            for schema in inspector.get_schema_names():
                if schema != "information_schema":
                    yield from self._read(schema, None)
        elif self._dialect.name == "sqlite" or inspector.default_schema_name:
            for name in (*inspector.get_table_names(), *inspector.get_view_names()):
                with suppress(DBAPIError):  # a view whose table is gone
                    yield self._read_one(name)

    def _read_one(self, name: str) -> Table:
        with suppress(DBAPIError, StopIteration):
            return next(self._read(None, [name]))
        # MySQL shows no view's definition to an account that may only SELECT.
        columns = self._connection.execute(select(literal_column("*")).select_from(named_table(name)).limit(0)).keys()
        return Table(self._quoted(name), [Column(self._quoted(column), "") for column in columns])

    def _read(self, schema: str | None, names: list[str] | None) -> Iterator[Table]:
        inspector = self._inspector
        scope: dict[str, Any] = {"schema": schema, "filter_names": names, "kind": ObjectKind.ANY}
        keys, references = inspector.get_multi_pk_constraint(**scope), inspector.get_multi_foreign_keys(**scope)
        comments = inspector.get_multi_table_comment(**scope) if self._dialect.supports_comments else {}
        for place, columns in inspector.get_multi_columns(**scope).items():
            remarks = self._sqlite_comments(place[1]) if self._dialect.name == "sqlite" else {}
            yield Table(
                name=self._qualified(*place),
                columns=[
                    Column(
                        self._quoted(c["name"]), self._type(c["type"]), c.get("comment") or remarks.get(c["name"], "")
                    )
                    for c in columns
                ],
                key=[*map(self._quoted, keys[place]["constrained_columns"])] if place in keys else [],
                references=[
                    (
                        [*map(self._quoted, key["constrained_columns"])],
                        self._qualified(key["referred_schema"], key["referred_table"]),
                        [*map(self._quoted, key["referred_columns"])],
                    )
                    for key in references.get(place, [])
                ],
                comment=(comments[place]["text"] if place in comments else None) or "",
            )

    def _sqlite_comments(self, table: str) -> dict[str, str]:
        """SQLite has no comments but those in the text of CREATE TABLE."""
        sql = self._connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).scalar()
        return {name: (dashed or starred).strip() for name, dashed, starred in _SQLITE_COMMENT.findall(sql or "")}

    def _type(self, kind: Any) -> str:
        try:
            return re.sub(r"(?<=CHAR)\(\d+\)| (COLLATE|CHARACTER SET) .*", "", kind.compile(self._dialect))
        except CompileError:
            return ""

    def _quoted(self, name: str) -> str:
        quoted = self._dialect.identifier_preparer.quote(name)
        return quoted if self._dialect.name == "sqlite" else quoted.replace("%%", "%")

    def _qualified(self, schema: str | None, name: str) -> str:
        is_default = schema in (None, self._inspector.default_schema_name)
        return self._quoted(name) if is_default else f"{self._quoted(schema or '')}.{self._quoted(name)}"

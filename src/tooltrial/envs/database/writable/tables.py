"""Reads a database whole, and tells how a copy has changed. It runs in a worker, away from the timed trials."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from typing import Any

from sqlalchemy import Inspector, inspect
from sqlalchemy.exc import SAWarning

from tooltrial.eval_functions.sql.results import comparable
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.errors import QueryError

MAX_ROWS = 1_000_000
_READ_SECONDS = 300

Row = tuple[tuple[str, Hashable], ...]
"""Each column's name and value, sorted by name."""
Place = tuple[str, str]
"""A table and one of its columns, in lower case."""


class TooManyRows(Exception):
    pass


@dataclass
class Table:
    quoted: str
    definition: set[str]
    """A phrase for each column, key and index, without what is a matter of taste: their names, a type's spelling."""
    keys: set[str] = field(default_factory=set)
    """The columns that the database may fill: a primary key of one column, and those with a sequence."""
    references: dict[str, Place] = field(default_factory=dict)
    view: str | None = None
    columns: list[str] = field(default_factory=list)
    rows: list[Sequence[Any]] = field(default_factory=list)


@dataclass
class Change:
    removed: Counter[Row]
    added: Counter[Row]
    definition: set[str]
    """The phrases that came or went."""
    keys: set[str]
    references: dict[str, Place]


Changes = dict[str, Change]


def names_in(untouched: str) -> list[str]:
    """Each table, and each `table.column`."""
    tables = _untouched(untouched)
    return [*tables, *(f"{name}.{column}" for name, table in tables.items() for column in table.columns)]


def changes_in(url: str, untouched: str, ignored: Sequence[str]) -> Changes:
    def counts(name: str) -> bool:
        return not any(fnmatchcase(name, pattern) for pattern in ignored)

    before, changes = _untouched(untouched), {}
    after = _read(url, before)
    for name in filter(counts, before | after):
        old, new = (tables.get(name) or Table("", set()) for tables in (before, after))
        if (old.definition, old.rows) == (new.definition, new.rows):
            continue
        gone, come = Counter(old.rows), Counter(new.rows)
        if old.columns == new.columns:
            gone, come = gone - come, come - gone
        kept = {column for column in (*old.columns, *new.columns) if counts(f"{name}.{column}")}
        removed, added = _named(gone, old.columns, kept), _named(come, new.columns, kept)
        if removed != added or old.definition != new.definition:
            definition = old.definition ^ new.definition
            changes[name] = Change(removed - added, added - removed, definition, new.keys & kept, new.references)
    return changes


def _named(rows: Counter[Sequence[Any]], columns: Sequence[str], kept: set[str]) -> Counter[Row]:
    order = sorted((column, at) for at, column in enumerate(columns) if column in kept)
    named: Counter[Row] = Counter()
    for row, times in rows.items():
        named[tuple((column, _plain(row[at])) for column, at in order)] += times
    return named


def _plain(value: Any) -> Hashable:
    """Without a float's last digits, which depend on the order of the arithmetic."""
    return comparable(float(f"{value:.14g}") if isinstance(value, float) else value)


@lru_cache(maxsize=2)
def _untouched(url: str) -> dict[str, Table]:
    return _read(url, None)


def _read(url: str, before: dict[str, Table] | None) -> dict[str, Table]:
    """A view has rows of its own only where it is new or redefined. A trial may double what a database can hold."""
    warnings.simplefilter("ignore", SAWarning)  # of unknown types; for good, since `catch_warnings` races with threads
    room = MAX_ROWS if before is None else 2 * MAX_ROWS
    with closing(Database(url, _READ_SECONDS)) as database:
        with database.connection() as connection:
            tables = dict(_definitions(inspect(connection)))
        for name, table in tables.items():
            if table.view is None:
                room -= _fill(table, database, room)
            elif before is not None and (name not in before or before[name].view != table.view):
                with suppress(QueryError):  # SQLite accepts a view of what does not exist
                    room -= _fill(table, database, room)
    return tables


def _fill(table: Table, database: Database, room: int) -> int:
    with database.query_unparsed(f"SELECT * FROM {table.quoted}") as rows:
        table.columns, table.rows = [name.lower() for name in rows.columns], list(islice(rows.values, room + 1))
    if len(table.rows) > room:
        raise TooManyRows
    return len(table.rows)


def _definitions(inspector: Inspector) -> Iterator[tuple[str, Table]]:
    def name_of(schema: str | None, name: str) -> str:
        return (name if schema in (None, inspector.default_schema_name) else f"{schema}.{name}").lower()

    def quoted(*names: str | None) -> str:
        return ".".join('"' + name.replace('"', '""') + '"' for name in names if name)

    has_schemas = inspector.dialect.name != "sqlite"
    for schema in set(inspector.get_schema_names()) - {"information_schema"} if has_schemas else [None]:
        keys, references = inspector.get_multi_pk_constraint(schema), inspector.get_multi_foreign_keys(schema)
        indexes, uniques = inspector.get_multi_indexes(schema), inspector.get_multi_unique_constraints(schema)
        for place, columns in inspector.get_multi_columns(schema).items():
            key = keys[place]["constrained_columns"]
            table = Table(quoted(schema, place[1]), {*map(_column_phrase, columns), f"primary key {key}".lower()})
            table.definition |= {
                f"{'unique ' * bool(index.get('unique', True))}index on {index['column_names']}".lower()
                for index in (*indexes[place], *uniques[place])
            }
            counted = [one["name"] for one in columns if "identity" in one or "nextval(" in str(one["default"])]
            table.keys = {name.lower() for name in (*counted, *(key if len(key) == 1 else ()))}
            for link in references[place]:
                target = name_of(link["referred_schema"], link["referred_table"])
                for own, theirs in zip(link["constrained_columns"], link["referred_columns"], strict=False):
                    table.references[own.lower()] = target, theirs.lower()
                    table.definition.add(f"{own} references {target}".lower())
            yield name_of(*place), table
        for name in inspector.get_view_names(schema):
            source = inspector.get_view_definition(name, schema)
            yield name_of(schema, name), Table(quoted(schema, name), {"view"}, view=source)


def _column_phrase(column: Any) -> str:
    kind = "any"
    with suppress(NotImplementedError):
        kind = column["type"].python_type.__name__
    default = "" if column["default"] is None else f" default {str(column['default']).partition('::')[0]}"
    return f"column {column['name']} {kind}{'' if column['nullable'] else ' not null'}{default}".lower()

"""Compares a trial's changes with the gold's, leaving free what the database itself made up."""

import re
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tooltrial.envs.database.writable.tables import Change, Changes, Place, Row, TooManyRows, changes_in
from tooltrial.eval_functions.wording import shorten
from tooltrial.servers.database.results import show_cell

_INSERT = re.compile(r"""(?is)\binto\s+(?:[^\s(]+\.)?["`\[]?([^\s("`\]]+)["`\]]?(?:\s+as\s+\w+)?\s*(\([^)]*\))?""")
_GENERATED = "(generated)"
_LINKS_FOLLOWED = 4
_CLOCK_SLACK_SECONDS = 2
_UNCHANGED = Change(Counter(), Counter(), set(), set(), {})


@dataclass(frozen=True)
class _Varying:
    """A column in which two runs of the gold differ, as with a clock or a random default."""

    steady: set[Hashable]
    """The values that both runs wrote."""
    times: tuple[float, float] | None
    """The range of the others, where they are times."""

    def covers(self, value: Hashable, slack: float) -> bool:
        if value is None or value in self.steady:
            return False
        moment = _as_time(value)
        return self.times is None or (moment is not None and self.times[0] - slack <= moment <= self.times[1] + slack)


@dataclass(frozen=True)
class Gold:
    changes: Changes = field(default_factory=dict)
    generated: set[Place] = field(default_factory=set)
    """The keys of new rows that it leaves to the database."""
    varying: dict[Place, _Varying] = field(default_factory=dict)
    started: float = field(default_factory=time.time)


def gold_of(statements: Sequence[str], first: Changes, second: Changes, started: float) -> Gold:
    """From two runs of the gold, at least a second apart."""
    gold, inserts = Gold(first, started=started), _INSERT.findall("\n".join(statements).lower())
    for name, change in first.items():
        lists = [columns for table, columns in inserts if table == name.rpartition(".")[2]]
        if change.added.total() > change.removed.total():
            given = {key for key in change.keys for listed in lists if not listed or key in re.split(r"\W+", listed)}
            gold.generated.update((name, key) for key in change.keys - given)
        once, again = _values(change.added), _values(second.get(name, _UNCHANGED).added)
        for column, values in once.items():
            if others := values - again.get(column, set()):
                times = [moment for value in others if (moment := _as_time(value)) is not None]
                gold.varying[name, column] = _Varying(values - others, (min(times), max(times)) if times else None)
    return gold


def difference(url: str, untouched: str, ignored: Sequence[str], gold: Gold, started: float) -> str | None:
    """How the copy's tables end otherwise than after the gold; None where they do not."""
    try:
        seen = changes_in(url, untouched, ignored)
    except TooManyRows:
        return "The tables have grown far past the gold's."
    if gold.changes and not seen:
        return f"Nothing was changed; the gold changes {', '.join(gold.changes)}."
    slack = time.time() - min(started, gold.started) + _CLOCK_SLACK_SECONDS
    ours, theirs = _Ending(seen, gold, slack), _Ending(gold.changes, gold, slack)
    for name in sorted(seen | gold.changes):
        if phrases := seen.get(name, _UNCHANGED).definition ^ gold.changes.get(name, _UNCHANGED).definition:
            return f"The definition of {name} is wrong as to: {shorten('; '.join(sorted(phrases)), 300)}."
        surplus = ours.net(name)
        surplus.subtract(theirs.net(name))
        found = {"has {} that it should not": +surplus, "lacks {}": -surplus}
        if parts := [words.format(_some(rows)) for words, rows in found.items() if rows]:
            return f"The table {name} {', and '.join(parts)}."
    return None


class _Ending:
    """Changes in a form that two right ways of making them share."""

    def __init__(self, changes: Changes, gold: Gold, slack: float) -> None:
        self._changes, self._varying, self._slack = changes, gold.varying, slack
        self._new: dict[tuple[Place, Hashable], Row] = {}
        for name, key in gold.generated:
            change = changes.get(name, _UNCHANGED)
            known = {None, *_values(change.removed).get(key, ())}
            self._new |= {
                ((name, key), value): row for row in change.added if (value := dict(row).get(key)) not in known
            }

    def net(self, name: str) -> Counter[Row]:
        """How many more, or fewer, of each row the table has than at first."""
        change = self._changes.get(name, _UNCHANGED)
        net = Counter(self._row(name, row, _LINKS_FOLLOWED) for row in change.added.elements())
        net.subtract(change.removed)
        return net

    def _row(self, name: str, row: Row, links: int) -> Row:
        return tuple((column, self._cell((name, column), value, links)) for column, value in row)

    def _cell(self, place: Place, value: Hashable, links: int) -> Hashable:
        """A foreign key to a new row stands for that row's content, whichever key the row was given."""
        target = self._changes[place[0]].references.get(place[1])
        if target and (row := self._new.get((target, value))):
            return self._row(target[0], row, links - 1) if links else _GENERATED
        is_new_key = not target and (place, value) in self._new
        varies = place in self._varying and self._varying[place].covers(value, self._slack)
        return _GENERATED if is_new_key or varies else value


def _values(rows: Counter[Row]) -> dict[str, set[Hashable]]:
    values: dict[str, set[Hashable]] = {}
    for column, value in (cell for row in rows for cell in row):
        values.setdefault(column, set()).add(value)
    return values


def _as_time(value: Hashable) -> float | None:
    try:
        return datetime.fromisoformat(value).timestamp() if isinstance(value, str) else None
    except (ValueError, OverflowError):
        return None


def _some(rows: Counter[Row]) -> str:
    def shown(value: Hashable) -> str:
        return "(a new row)" if isinstance(value, tuple) else shorten(show_cell(value), 40)

    first = shorten(", ".join(f"{column}={shown(value)}" for column, value in next(iter(rows))), 300)
    return f"1 row ({first})" if rows.total() == 1 else f"{rows.total():,} rows (such as {first})"

"""Compares a query's result with the gold's."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

Column = Sequence[Hashable]

RELATIVE_TOLERANCE = 1e-6
_FLOAT_NOISE = 1e-12
_MAX_PAIRINGS = 5_000
_MAX_CANDIDATE_ROWS = 2_000_000
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?([+-][\d:]+)?")


class TooAmbiguous(Exception):
    """There are too many ways to pair the columns or rows to try them all."""


def comparable(value: Any) -> Hashable:
    """A cell without the differences that come only from its type. Whole numbers are exact, others are floats."""
    if isinstance(value, str):
        if _INTEGER.fullmatch(value):  # as SQLite's strftime gives a year
            return int(value)
        return midnight[1] if (midnight := _MIDNIGHT.fullmatch(value)) else value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return str(Decimal(value))
        is_whole = value == int(value) and (isinstance(value, Decimal) or abs(value) <= 2**53)
        return int(value) if is_whole else float(value)
    return value if value is None or isinstance(value, int | bytes) else str(value)


def holds_gold(
    result: Sequence[Column], gold: Sequence[Column], tolerance: float = 0.0, ranks: Sequence[int] | None = None
) -> bool:
    """Whether some of the result's columns, in some order, make the gold's rows, each as often as the gold has it.

    With `ranks`, one for each of the gold's rows, order counts too: only rows of equal rank may change places.
    """
    if len(result) < len(gold) or any(len(column) != len(gold[0]) for column in result):
        return False
    fixed = [] if ranks is None else [ranks]

    def agree(ours: Sequence[int], theirs: Sequence[int]) -> bool:
        return _same_rows([result[at] for at in ours], [gold[at] for at in theirs], fixed, tolerance)

    candidates = [[ours for ours in range(len(result)) if agree([ours], [theirs])] for theirs in range(len(gold))]
    order = sorted(range(len(gold)), key=lambda theirs: len(candidates[theirs]))
    pending: list[list[int]] = [[]]
    for _ in range(_MAX_PAIRINGS):
        if not pending:
            return False
        chosen = pending.pop()
        if len(chosen) > 1 and not agree(chosen, order[: len(chosen)]):
            continue
        if len(chosen) == len(gold):
            return True
        free = {tuple(result[ours]): ours for ours in reversed(candidates[order[len(chosen)]]) if ours not in chosen}
        pending += [[*chosen, ours] for ours in free.values()]  # of identical columns, one is enough to try
    raise TooAmbiguous


def as_displayed(gold: Sequence[Column], result: Sequence[Column], places: Iterable[int]) -> list[Column]:
    """The gold, with each column that the result holds only rounded to one of `places` rounded likewise."""

    def forms(column: Column) -> Iterator[Column]:
        yield column
        for count in places:
            yield [comparable(_half_up(cell, count)) if isinstance(cell, float) else cell for cell in column]
            yield [comparable(round(cell, count)) if isinstance(cell, float) else cell for cell in column]

    return [next((form for form in forms(column) if holds_gold(result, [form])), column) for column in gold]


def _half_up(value: float, places: int) -> Decimal:
    return Decimal(repr(value)).scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)


def _same_rows(ours: Sequence[Column], theirs: Sequence[Column], fixed: Sequence[Column], tolerance: float) -> bool:
    if Counter(zip(*fixed, *ours, strict=True)) == Counter(zip(*fixed, *theirs, strict=True)):
        return True
    inexact = [
        tolerance >= 1 or any(isinstance(cell, float) for column in pair for cell in column)
        for pair in zip(ours, theirs, strict=True)
    ]
    if not any(inexact):
        return False
    inexact = [False] * len(fixed) + inexact
    left, right = _grouped([*fixed, *ours], inexact), _grouped([*fixed, *theirs], inexact)
    return left.keys() == right.keys() and all(_can_pair(left[key], right[key], tolerance) for key in left)


def _grouped(columns: Sequence[Column], inexact: Sequence[bool]) -> dict[Hashable, list[tuple[float, ...]]]:
    """Each row's inexact numbers, under all else in the row."""
    groups: defaultdict[Hashable, list[Any]] = defaultdict(list)
    for row in zip(*columns, strict=True):
        loose = [may_differ and isinstance(cell, int | float) for cell, may_differ in zip(row, inexact, strict=True)]
        key = tuple(... if is_loose else cell for cell, is_loose in zip(row, loose, strict=True))
        groups[key].append(tuple(cell for cell, is_loose in zip(row, loose, strict=True) if is_loose))
    return groups


def _can_pair(ours: list[tuple[float, ...]], theirs: list[tuple[float, ...]], tolerance: float) -> bool:
    def close(left: Sequence[float], right: Sequence[float]) -> bool:
        return all(_close(a, b, tolerance) for a, b in zip(left, right, strict=True))

    if len(ours) != len(theirs):
        return False
    ours, theirs = sorted(ours), sorted(theirs)
    if all(map(close, ours, theirs)):
        return True
    # Nearly equal numbers can sort either way, so rows are paired by a maximum matching.
    firsts, pairs, tried = [row[0] for row in theirs], [], 0
    for at, row in enumerate(ours):
        reach = 2 * (tolerance + _FLOAT_NOISE + abs(row[0]) * RELATIVE_TOLERANCE)
        near = range(bisect_left(firsts, row[0] - reach), bisect_right(firsts, row[0] + reach))
        if (tried := tried + len(near)) > _MAX_CANDIDATE_ROWS:
            raise TooAmbiguous
        partners = [(at, other) for other in near if close(row, theirs[other])]
        if not partners:
            return False
        pairs += partners
    return _has_perfect_matching(pairs, len(ours))


def _has_perfect_matching(pairs: list[tuple[int, int]], size: int) -> bool:
    from scipy.sparse import csr_matrix  # slow to import, and seldom needed
    from scipy.sparse.csgraph import maximum_bipartite_matching

    graph = csr_matrix(([1] * len(pairs), tuple(zip(*pairs, strict=True))), shape=(size, size))
    return bool((maximum_bipartite_matching(graph) >= 0).all())


def _close(a: float, b: float, tolerance: float) -> bool:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a - b) <= tolerance
    return math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE, abs_tol=tolerance + _FLOAT_NOISE)

"""How well a grader agrees with people. The intervals allow for answers to one question being graded alike."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tooltrial.eval_functions.statistics.intervals import Interval, Z, tango, wilson


class Pair(NamedTuple):
    grader: bool
    person: bool


Confusion = Counter[Pair]

BOTH_RIGHT, ONLY_GRADER, ONLY_PERSON, BOTH_WRONG = (
    Pair(True, True), Pair(True, False), Pair(False, True), Pair(False, False),
)  # fmt: skip


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval


@dataclass(frozen=True)
class Agreement:
    confusion: Confusion
    agreement: Estimate | None
    kappa: Estimate | None
    """Cohen's; None where both sides always give the same one verdict."""
    false_accepts: Estimate | None
    """Of the answers that people call wrong."""
    false_rejects: Estimate | None
    """Of the answers that people call right."""


def measure_agreement(verdicts: Iterable[tuple[str, Pair]]) -> Agreement:
    """From each row's question and verdicts."""
    groups: dict[str, Confusion] = defaultdict(Counter)
    for question, pair in verdicts:
        groups[question][pair] += 1
    tables = list(groups.values())
    confusion: Confusion = sum(tables, Counter())

    def rate(hits: Sequence[Pair], misses: Sequence[Pair]) -> Estimate | None:
        return _rate([(sum(t[pair] for pair in hits), sum(t[pair] for pair in (*hits, *misses))) for t in tables])

    agreement = rate([BOTH_RIGHT, BOTH_WRONG], [ONLY_GRADER, ONLY_PERSON])
    return Agreement(
        confusion=confusion,
        agreement=agreement,
        kappa=agreement and _kappa_estimate(confusion, tables, agreement),
        false_accepts=rate([ONLY_GRADER], [BOTH_WRONG]),
        false_rejects=rate([ONLY_PERSON], [BOTH_RIGHT]),
    )


def measure_gain(differences: Sequence[tuple[str, int]]) -> Estimate | None:
    """From each row's question, and 1, 0 or -1 for whether a grader did better there than the baseline."""
    if not differences:
        return None
    groups: dict[str, list[int]] = defaultdict(list)
    for question, difference in differences:
        groups[question].append(difference)
    counts, rows = Counter(difference for _, difference in differences), len(differences)
    mean = (counts[1] - counts[-1]) / rows
    sums = [(sum(group), len(group)) for group in groups.values()]
    effect = _design_effect(sums, mean, (counts[1] + counts[-1]) / rows - mean**2)
    effective = max(1, round(rows / effect))
    return Estimate(mean, tango(counts[1] * effective / rows, counts[-1] * effective / rows, effective))


def _rate(groups: Sequence[tuple[int, int]]) -> Estimate | None:
    rows = sum(size for _, size in groups)
    if not rows:
        return None
    rate = sum(hits for hits, _ in groups) / rows
    return Estimate(rate, wilson(rate, max(1, round(rows / _design_effect(groups, rate, rate * (1 - rate))))))


def _design_effect(groups: Sequence[tuple[int, int]], mean: float, variance: float) -> float:
    """Kish's: how many rows are worth one independent row. With no variance to go by, a whole question's."""
    sizes = [size for _, size in groups if size]
    if variance < 1e-12 or len(sizes) < 2:
        return sum(sizes) / len(sizes)
    return max(1.0, sum((total - mean * size) ** 2 for total, size in groups) / (sum(sizes) * variance))


def _kappa_scale(confusion: Confusion) -> Callable[[float], float] | None:
    """From agreement to kappa, at these rates of accepting."""
    rows = confusion.total()
    grader = confusion[BOTH_RIGHT] + confusion[ONLY_GRADER]
    person = confusion[BOTH_RIGHT] + confusion[ONLY_PERSON]
    by_chance = grader * person + (rows - grader) * (rows - person)
    if by_chance == rows**2:
        return None
    return lambda agreement: (agreement * rows**2 - by_chance) / (rows**2 - by_chance)


def _kappa(confusion: Confusion) -> float | None:
    scale = _kappa_scale(confusion)
    return scale((confusion[BOTH_RIGHT] + confusion[BOTH_WRONG]) / confusion.total()) if scale else None


def _kappa_estimate(confusion: Confusion, tables: Sequence[Confusion], agreement: Estimate) -> Estimate | None:
    """By the jackknife over questions; where that shows no spread, from the interval of the agreement."""
    scale = _kappa_scale(confusion)
    if scale is None:
        return None
    kappa = scale(agreement.value)
    without = [value for table in tables if (value := _kappa(confusion - table)) is not None]
    mean = math.fsum(without) / max(1, len(without))
    spread = math.sqrt(math.fsum((value - mean) ** 2 for value in without) * (1 - 1 / len(tables)))
    low, high = (kappa - Z * spread, kappa + Z * spread) if spread > 1e-9 else map(scale, agreement.interval)
    return Estimate(kappa, (max(-1.0, low), min(1.0, high)))

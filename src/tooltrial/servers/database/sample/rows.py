"""The bundled database's rows, from a seed. The bundled tasks' answers depend on every draw.

Only `Random.random` is used, the one method whose sequence Python promises to keep.
"""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from itertools import accumulate
from random import Random
from typing import Any, TypeVar

T = TypeVar("T")
Row = tuple[Any, ...]

_SEED = 2022
_ORDERS = 60_000
_YEARS = (2022, 2023, 2024)
_MONTH_WEIGHTS = (7, 7, 11, 9, 9, 10, 8, 7, 10, 9, 9, 12)

_REGIONS = [
    (1, "Highlands", "6.50"),
    (2, "Coast", "8.25"),
    (3, "Plains", "5.75"),
    (4, "Lakes", "7.00"),
    (5, "Desert", "4.50"),
    (6, "Capital", "9.10"),
]
_MODELS = [
    (1, "Wren", "hatchback", "petrol", 4, 17_900, 2015),
    (2, "Finch", "hatchback", "electric", 4, 26_400, 2021),
    (3, "Heron", "sedan", "petrol", 5, 28_700, 2016),
    (4, "Egret", "sedan", "hybrid", 5, 33_200, 2019),
    (5, "Osprey", "sedan", "electric", 5, 47_800, 2023),
    (6, "Kestrel", "suv", "petrol", 5, 35_600, 2017),
    (7, "Condor", "suv", "diesel", 7, 52_300, 2014),
    (8, "Merlin", "suv", "hybrid", 5, 41_500, 2020),
    (9, "Albatross", "suv", "electric", 7, 68_900, 2024),
    (10, "Pelican", "van", "diesel", 9, 38_100, 2018),
    (11, "Puffin", "van", "electric", 3, 44_700, 2022),
    (12, "Falcon", "coupe", "petrol", 2, 74_500, 2019),
]
_MODEL_WEIGHTS = (14, 9, 11, 10, 7, 17, 5, 13, 6, 4, 3, 1)
_CITIES = [
    start + end
    for end in ("ford", "haven", "bury")
    for start in ("Alder", "Birch", "Cedar", "Elm", "Fern", "Hazel", "Maple", "Oak", "Rowan", "Willow")
]


def sample_rows() -> dict[str, list[Row]]:
    """Each table's rows, with their values in the order of its columns. Dates and decimals are text."""
    draw = _Draws(_SEED)
    dealers = list(_dealers(draw))
    return {
        "regions": list(_REGIONS),
        "dealers": dealers,
        "models": list(_MODELS),
        "orders": list(_orders(draw, dealers)),
        "stock": [(d[0], m[0], draw.between(0, 40)) for d in dealers for m in _MODELS if draw.between(1, 10) > 2],
        "targets": [(d[0], year, d[5] * draw.between(15, 24)) for d in dealers for year in _YEARS],
    }


class _Draws:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed).random

    def between(self, low: int, high: int) -> int:
        return low + int(self._random() * (high - low + 1))

    def chooser(self, items: Sequence[T], weights: Sequence[int]) -> Callable[[], T]:
        bounds = list(accumulate(weights))
        return lambda: items[bisect(bounds, self._random() * bounds[-1])]


def _dealers(draw: _Draws) -> Iterator[Row]:
    region = draw.chooser([row[0] for row in _REGIONS], (3, 6, 4, 4, 2, 5))
    regions = {city: region() for city in _CITIES}
    names = [(city, trade) for trade in ("Motors", "Autos") for city in _CITIES][:48]
    for number, (city, trade) in enumerate(names, start=1):
        opened = date(1998, 1, 1) + timedelta(draw.between(0, 8600))
        yield number, f"{city} {trade}", city, regions[city], opened.isoformat(), draw.between(8, 48)


def _orders(draw: _Draws, dealers: list[Row]) -> Iterator[Row]:
    first, last = date(_YEARS[0], 1, 1), date(_YEARS[-1], 12, 31)
    days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
    day = draw.chooser(days, [_MONTH_WEIGHTS[each.month - 1] * (8 + each.year - first.year) for each in days])
    dealer = draw.chooser(dealers, [row[5] * draw.between(8, 12) for row in dealers])
    model = draw.chooser(_MODELS, _MODEL_WEIGHTS)
    channel = draw.chooser(("showroom", "online", "fleet"), (62, 30, 8))
    status = draw.chooser(("delivered", "cancelled", "pending"), (88, 8, 4))
    for number, ordered in enumerate(sorted(day() for _ in range(_ORDERS)), start=1):
        while (car := model())[6] > ordered.year:
            pass
        way, state = channel(), status()
        quantity = draw.between(2, 12) if way == "fleet" else 1
        discount = draw.between(5, 18) if way == "fleet" else draw.between(0, 8)
        delivered = ordered + timedelta(draw.between(3, 70 if car[3] == "electric" else 40))
        if state == "delivered" and delivered > last:
            state = "pending"
        delivery = delivered.isoformat() if state == "delivered" else None
        amount = car[5] * quantity * (100 - discount) // 100
        yield number, dealer()[0], car[0], ordered.isoformat(), delivery, state, way, quantity, discount, amount

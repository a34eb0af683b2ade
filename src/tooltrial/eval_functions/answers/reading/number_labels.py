"""A numeric label, and the numbers that match it."""

import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from tooltrial.eval_functions.answers.reading.markup import to_plain
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.eval_functions.answers.reading.words import unit_ratio
from tooltrial.records.task import Label

_RELATIVE_NOISE = Fraction(1, 10**9)
_FLOAT_NOISE = Fraction(1, 10**12)
_ASKS_FOR_A_FALL = re.compile(r"\b(?:loss|los[et]|decrease|decline|drop|fall|expenditure|capex|outflow|dividends)\b")
_ASKS_FOR_A_CHANGE = re.compile(r"\b(?:change|growth|net income)\b")


def number_label(label: Label) -> Quantity | None:
    """None unless it is one number, with at most a unit. Its step is 0 where it asks for the exact value."""
    if isinstance(label, bool):
        return None
    if isinstance(label, int):
        return Quantity(0, 0, Fraction(label))
    if isinstance(label, float):
        written = Decimal(repr(label)).normalize()
        is_whole = label.is_integer() and (abs(label) < 2**53 or len(written.as_tuple().digits) == 1)
        return Quantity(0, 0, Fraction(written), Fraction(10) ** int(written.as_tuple().exponent) * (not is_whole))
    text = to_plain(label)
    quantity = next(find_quantities(text), None)
    if quantity is None or re.match(r"0\d|\+|\d+ \d+ \d+$", text) or text[: quantity.start].strip("$€£¥₹ "):
        return None  # "007" is a code
    unit = text[quantity.end :].strip(".")
    if (unit and not (quantity.units and re.fullmatch(r" [a-z]+|[a-z]{2}", unit))) or (quantity.in_words and not unit):
        return None
    step = quantity.step if re.search(r"\.\d", text) else Fraction(0)
    return replace(quantity, step=step, units=quantity.units if unit else ())


def accepts(label: Quantity, found: Quantity, question: Question, tolerance: float | None, roles: set[str]) -> bool:
    if (
        label.units
        and found.units
        and not ({*label.units} & {*found.units} or unit_ratio(found.units[0], label.units[0]))
    ):
        return False
    if "echo" in roles:  # the question's number earns nothing by lying near the label
        return label.value in _readings(label, found, replace(question, units=frozenset()))
    values = _readings(label, found, question)
    if _ASKS_FOR_A_FALL.search(question.text) and (found.value < 0 or "fall" in roles):
        values += [-value for value in values]
    elif "fall" in roles:
        values = [-abs(value) for value in values] + ([] if _ASKS_FOR_A_CHANGE.search(question.text) else values)
    if tolerance is not None:
        return any(abs(value - label.value) <= Fraction(repr(tolerance)) for value in values)
    is_rounded = question.scale > 1 or label.scale > 1
    return any(
        _is_near(label, value, found.scientific) or (is_rounded and _rounds_to(label, value)) for value in values
    )


def _readings(label: Quantity, found: Quantity, question: Question) -> list[Fraction]:
    """What a written number can stand for, in the label's unit and scale: 12.5% is 12.5, and it is 0.125."""
    if found.percent != label.percent:
        return [found.value, found.value / 100 if found.percent else found.value * 100]
    if question.scale > 1:
        if found.scale > 1:
            return [found.value / question.scale] + [found.value] * (label.scale > 1 or label.value >= 10**6)
        if found.units == ("dollar",):  # "2,346 dollars" is said in full, where "$2,346" may be a table's cell
            return [found.value / question.scale, *[found.value] * (label.scale > 1)]
        return [found.value, found.value * question.scale if label.scale > 1 else found.value / question.scale]
    if found.units == ("hour", "minute"):
        return [found.value, found.value * 60]
    asked = label.units or (() if "convert" in question.text else question.units)
    ratios = [ratio for unit in asked if found.units and (ratio := unit_ratio(found.units[0], unit))]
    return [found.value * ratio for ratio in ratios] or [found.value]


def _is_near(label: Quantity, value: Fraction, scientific: bool) -> bool:
    distance, step = abs(value - label.value), label.step
    if not step:
        if value.denominator == 1 and not scientific:
            return distance == 0
        return distance <= (abs(label.value) * _RELATIVE_NOISE or _FLOAT_NOISE)
    if distance * 2 == step:  # half way: people round away from zero, programs to the even digit
        return abs(value) < abs(label.value) or label.value / step % 2 == 0
    # A label with all the digits of a float ends in noise.
    return distance * 2 < step or (step < abs(label.value) / 10**14 and distance < step * 10**3)


def _rounds_to(label: Quantity, value: Fraction) -> bool:
    """A figure in millions is a rounded one, and its closing zeros, as in 5.40, are only its format."""
    step = next((s for s in (Fraction(label.scale, 10**n) for n in range(4)) if label.value % s == 0), label.step)
    return abs(value - label.value) <= (step / 2 if step < label.scale else min(step / 2, abs(label.value) / 100))

"""A numeric label, and the numbers that match it."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from tooltrial.eval_functions.answers.reading.markup import to_plain
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.question import Question
from tooltrial.records.task import Label

_RELATIVE_NOISE = Fraction(1, 10**9)
_FLOAT_NOISE = Fraction(1, 10**12)
_NAMES_SCALE = re.compile(r"\bin (?:hundred|thousand|million|billion|trillion)s\b|how many (?:thousand|[mb]illion)")


@dataclass(frozen=True)
class NumberLabel:
    value: Fraction
    step: Fraction
    """The place to which an answer is rounded; 0 asks for the exact value."""
    percent: bool = False

    def accepts(self, quantity: Quantity, question: Question, tolerance: float | None, *, echo: bool) -> bool:
        """`echo` marks a number from the question, which earns nothing by lying near the label."""
        readings = self._readings(quantity, question)
        if echo:
            return self.value in readings
        if tolerance is not None:
            return any(abs(value - self.value) <= Fraction(repr(tolerance)) for value in readings)
        return any(self._is_near(value, quantity.scientific) for value in readings)

    def _readings(self, quantity: Quantity, question: Question) -> list[Fraction]:
        """The values that a written number can stand for: 12.5% is 12.5, and it is 0.125."""
        readings = [quantity.value]
        if quantity.percent != self.percent:
            readings.append(quantity.value / 100 if quantity.percent else quantity.value * 100)
        if quantity.minutes is not None:
            readings.append(Fraction(quantity.minutes))
        if quantity.scale > 1 and _NAMES_SCALE.search(question.text):
            readings.append(quantity.value / quantity.scale)
        return readings

    def _is_near(self, value: Fraction, scientific: bool) -> bool:
        distance = abs(value - self.value)
        if not self.step:
            if value.denominator == 1 and not scientific:
                return distance == 0
            return distance <= (abs(self.value) * _RELATIVE_NOISE or _FLOAT_NOISE)
        if distance * 2 == self.step:  # half way: people round away from zero, programs to the even digit
            return abs(value) < abs(self.value) or self.value / self.step % 2 == 0
        # A label with all the digits of a float ends in noise.
        return distance * 2 < self.step or (self.step < abs(self.value) / 10**14 and distance < self.step * 10**3)


def number_label(label: Label) -> NumberLabel | None:
    """None for a label that is not one number and nothing else. "007" is a code, and so text."""
    if isinstance(label, bool):
        return None
    if isinstance(label, int):
        return NumberLabel(Fraction(label), Fraction(0))
    if isinstance(label, float):
        written = Decimal(repr(label)).normalize()
        is_whole = label.is_integer() and (abs(label) < 2**53 or len(written.as_tuple().digits) == 1)
        return NumberLabel(Fraction(written), Fraction(0 if is_whole else Fraction(10) ** _exponent(written)))
    return _from_text(to_plain(label).text.strip())


def _exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)


def _from_text(text: str) -> NumberLabel | None:
    quantity = next(find_quantities(text), None)
    if quantity is None or quantity.in_words or quantity.minutes is not None or re.match(r"0\d|\+|\d+ \d+ \d+$", text):
        return None
    if text[: quantity.start].strip("$€£¥₹ ") or text[quantity.end :].strip("."):
        return None
    is_rounded = re.search(r"\.\d", text) is not None
    return NumberLabel(quantity.value, quantity.step if is_rounded else Fraction(0), quantity.percent)

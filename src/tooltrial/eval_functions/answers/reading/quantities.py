"""Finds the numbers in plain text, exactly, and passes over digits that are no quantity."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from tooltrial.eval_functions.answers.reading.dates import DATE
from tooltrial.eval_functions.answers.reading.number_words import CHINESE, ENGLISH, SCALES, chinese_value, english_value
from tooltrial.eval_functions.answers.reading.words import HAN, unit_name

SUFFIXES = SCALES | {"k": 10**3, "m": 10**6, "mn": 10**6, "mm": 10**6, "b": 10**9, "bn": 10**9}
SUFFIXES |= {"lakh": 10**5, "crore": 10**7, "万": 10**4, "亿": 10**8}
_DECIMAL = (
    r"(?:\d{1,3}(?:,\d{3})++(?!\d)|\d{1,2}(?:,\d\d){1,3},\d{3}(?!\d)|[1-9]\d{0,2}(?: \d{3}(?![\d/]))++|\d++)"
    r"(?:\.\d++)?|(?<![\w.])\.\d++"
)
_ROOT = r"(?:√ ?|sqrt)(?:\d{1,15}(?![\d.]\d)|\(\d{1,15}\))"
_NOT_A_QUANTITY = [
    r"https?://\S+|www\.\S+",
    r"(?<=[a-z.]) ?\[\d{1,2}\](?=[.,\[]| ?$)(?<!is \[\d\])(?<!is \[\d\d\])",  # a citation
    r"\b(?:step|case|method|part|figure|base|page|note) #?\d{1,3}\b(?![.,]\d)|\b(?:10|8)-[kq]\b|第.步",
    r"\b(?:day|week|month|year|item|option) \d{1,2}(?=:)",
    r"\b(?:\d{1,2}|[a-z]{3,6})[- ](?:decimal(?: (?:place|point|digit))?s?|significant \w+|sig\.? ?figs?|d\.?p|s\.f)\b"
    r"(?<!the decimal)|\bnearest [\d.,]*\w+|[\d一两二三四五六]位(?:小数|有效数字)",
    r"\d++(?:\.\d++){2,}|\d++(?::\d++)+|(?<=\d):1\b",  # a version, a time or a ratio
    r"(?<=[a-z])(?:\^ ?\(?-?\d{1,2}\)?|(?<!\dx)(?<!\bx)(?<!usd)(?<!eur)(?<!gbp)(?<!rs)_?\d++(?:\.\d++)?)|_\d++",
    r"(?<=\bx)\d(?= ?=)|(?-i:(?<=[A-Z]{2})-\d++)",  # x1 =, COVID-19
]
_FORMS = [
    r"(?P<hours>\d{1,6}) ?(?:hours?|hrs?|h|小时),? ?(?:and )?(?P<minutes>[0-5]?\d) ?(?:min(?:ute)?s?\b|分钟?)",
    rf"(?P<chinese>{CHINESE})",
    rf"(?:(?P<factor>\d{{1,15}}(?:\.\d{{1,15}})?) ?)?(?P<constant>π|(?<=\d)pi\b|(?<=\d )pi\b|{_ROOT})"
    r"(?:/(?P<divisor>[1-9]\d{0,14}))?",
    r"(?:(?P<whole>\d{1,15}) (?:and )?(?=\d{1,3}/))?(?P<above>\d{1,400}+) ?/ ?(?P<below>[1-9]\d{0,400}+)"
    r"(?![.,]\d| ?/ ?\d|\^)",
    r"10\^\(?(?P<power>[-+]?\d{1,4})(?![.]?\d)\)?",
    rf"(?P<digits>{_DECIMAL})"
    r"(?:(?:e| ?[*x] ?10 ?\^ ?)(?P<open>\()?(?P<exponent>[-+]?\d{1,4})(?!\d)(?(open)\)))?"
    r"(?:[ -]?(?P<scale>hundred|thousand|[mb]illion|trillion|lakh|crore|[bm]n|(?<=\d)(?-i:[kKMB]|MM))s?\b"
    r"|(?P<money>[mb])\b)?",
    rf"(?P<english>{ENGLISH})",
]
# Nothing starts inside a word or at a space, and saying so first halves the time.
_QUANTITY = re.compile(rf"(?aim)(?!(?<=[a-z])[a-z]| (?!\[))(?:{'|'.join(_NOT_A_QUANTITY + _FORMS)})")
_CURRENCY = r"[$€£¥₹]"
# A hyphen after a number, a word or a bracket joins or subtracts.
_MINUS = re.compile(
    rf"(?:(?<![A-Za-z\d)\]%°!π-])(?<![\d)] )-{_CURRENCY}?|(?:[=≈]|\bis) - |\bnegative {_CURRENCY}?"
    r"|(?:^|[=:]|\bis|\bof) ?minus |负|零下)$",
    re.IGNORECASE,
)
_BELOW_ZERO = re.compile(r"(?: degrees| ?°[CF]?)?(?: \w{7,10})? below zero")
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)")
_UNIT = re.compile(rf"(?i) ?(?:°|degrees? (?=[cfk]))?(?:square |cubic |more |fewer )?([{HAN}¢]|[a-z]+)(?: ([a-z]+))?")


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    value: Fraction
    """As written: 12.5 for 12.5%."""
    step: Fraction = Fraction(0)
    """The place of the last written digit; 0 for an exact form, such as a fraction."""
    percent: bool = False
    scientific: bool = False
    in_words: bool = False
    scale: int = 1
    """What a word such as "million" multiplied it by."""
    parts: tuple[int, ...] = ()
    """The numbers in a form that is still to be worked out: a fraction's two, or the one under a root."""
    units: tuple[str, ...] = ()
    """The words that may be its unit."""

    @property
    def amount(self) -> Fraction:
        return self.value / 100 if self.percent else self.value


def find_quantities(text: str) -> Iterator[Quantity]:
    """Every number in order. Of a date, only the year is one."""
    text = DATE.sub(_keep_year, text)
    for match in _QUANTITY.finditer(text):
        if match.lastgroup and (quantity := _read(match)):
            yield _with_sign_and_unit(quantity, text)


def _keep_year(date: re.Match[str]) -> str:
    return re.sub(r"(\d{4})|.", lambda part: part[1] or "#", date[0])


def _read(match: re.Match[str]) -> Quantity | None:
    start, end = match.span()
    if match["digits"]:
        return _read_digits(match)
    if match["english"]:
        return Quantity(start, end, english_value(match[0]), in_words=True, scale=SCALES.get(match[0].split()[-1], 1))
    if match["chinese"]:
        percent, scale = match[0].startswith("百分之"), SUFFIXES.get(match[0][-1], 1)
        value = chinese_value(match[0]) * (100 if percent else 1)
        return Quantity(start, end, value, percent=percent, in_words=not match[0][0].isdigit(), scale=scale)
    if match["above"]:
        above, below = int(match["above"]), int(match["below"])
        parts = () if match["whole"] else (above, below)
        return Quantity(start, end, int(match["whole"] or 0) + Fraction(above, below), parts=parts)
    if match["power"]:
        return Quantity(start, end, Fraction(10) ** int(match["power"]), parts=(10, int(match["power"])))
    if match["hours"]:
        return Quantity(start, end, int(match["hours"]) + Fraction(int(match["minutes"]), 60), units=("hour", "minute"))
    return _read_constant(match)


def _read_digits(match: re.Match[str]) -> Quantity:
    digits = re.sub("[, ]", "", match["digits"])
    is_money = match["money"] and match.string.endswith(tuple(_CURRENCY[1:-1]), 0, match.start())  # $5m, but 5m long
    scale = SUFFIXES.get((match["money"] if is_money else match["scale"] or "").lower(), 1)
    magnitude = Fraction(10) ** int(match["exponent"] or 0) * scale
    return Quantity(
        start=match.start(),
        end=match.end() - bool(match["money"] and not is_money),
        value=Fraction(Decimal(digits)) * magnitude,
        step=magnitude / 10 ** len(digits.partition(".")[2]),
        scientific=match["exponent"] is not None,
        scale=scale,
    )


def _read_constant(match: re.Match[str]) -> Quantity | None:
    """A multiple of π or of a root, such as 25π or √2/2."""
    under_root = tuple(map(int, re.findall(r"\d+", match["constant"])))
    if not (under_root or match["factor"] or match["divisor"]):
        return None
    constant = Fraction(math.sqrt(under_root[0]) if under_root else math.pi)
    value = Fraction(match["factor"] or 1) * constant / int(match["divisor"] or 1)
    return Quantity(*match.span(), value, parts=() if match["factor"] or match["divisor"] else under_root)


def _with_sign_and_unit(quantity: Quantity, text: str) -> Quantity:
    if minus := _MINUS.search(text, max(0, quantity.start - 14), quantity.start):
        lead = re.match(r"(?i)(?:[=≈:]|is|of)? ?", minus[0])
        quantity = replace(quantity, start=minus.start() + (lead.end() if lead else 0), value=-quantity.value)
    elif below_zero := _BELOW_ZERO.match(text, quantity.end):
        quantity = replace(quantity, end=below_zero.end(), value=-quantity.value)
    if percent := _PERCENT.match(text, quantity.end):
        return replace(quantity, end=percent.end(), percent=True, units=("percent",))
    if "$" in text[max(0, quantity.start - 1) : quantity.start + 2]:
        return replace(quantity, units=("dollar", "$"))
    words = _UNIT.match(text, quantity.end)
    names = [unit_name(word.casefold()) for word in words.groups("")] if words else [""]
    return replace(quantity, units=tuple(filter(None, names))) if names[0] and not quantity.units else quantity

"""A result with other values in the same shape, for the fault `wrong`. JSON stays JSON, with the same keys."""

import re
from decimal import Decimal
from random import Random

_NO_KEY = r'(?![\w -]{0,60}"\s*:)'
# Not a part of a date, a time, a version or an id. In compact JSON, a comma parts two numbers.
_NUMBER = re.compile(
    r"(?<![\w./\\])(?<!\d:)(?<!\w-)(?:(?<![\[,:])[1-9]\d{0,2}(?:,\d{3})++(?!,?\d)|0|[1-9]\d{0,999}+)(?:\.\d{1,999}+)?+"
    rf"(?=[eE][-+]?\d|(?![\w/]|[-:.]\d)){_NO_KEY}",
    re.ASCII,
)
_DATE = re.compile(r"\b(?:19|20)\d\d(?=-\d\d-\d\d)")
_TRUTH = re.compile(rf"\b(?:[Tt]rue|[Ff]alse|[Yy]es|[Nn]o)\b(?! \w){_NO_KEY}")
_OPPOSITES = {"true": "false", "false": "true", "yes": "no", "no": "yes"}
_NAME = re.compile(rf"(?<![\w\\])(?!Infinity)[A-Z][a-z]{{2,}}\b{_NO_KEY}")
_WORD = re.compile(rf"(?<![\w\\])(?!null\b|NaN\b|Infinity\b)\w++{_NO_KEY}")
_YEARS = range(1900, 2100)


def falsified(text: str, dice: Random) -> str:
    """Every number, date and truth is changed. Failing those, names trade places, or else a word is misspelt."""
    altered = _NUMBER.sub(lambda number: _other_number(number[0], dice), text)
    altered = _DATE.sub(lambda year: _other_number(year[0], dice), altered)
    altered = _TRUTH.sub(lambda truth: _opposite(truth[0]), altered)
    if altered != text:
        return altered
    if len(names := list(dict.fromkeys(_NAME.findall(text)))) > 1:
        traded = dict(zip(names, [*names[1:], names[0]], strict=True))
        return _NAME.sub(lambda name: traded[name[0]], text)
    word = max(_WORD.finditer(text), key=lambda found: len(found[0]), default=None)
    return text if word is None else text[: word.end() - 1] + _other_sign(word[0][-1]) + text[word.end() :]


def _other_number(written: str, dice: Random) -> str:
    """Off by 5 to 25%, so that rounding does not hide it; a year is off by a few."""
    whole, _, decimals = written.replace(",", "").partition(".")
    units = int(whole + decimals)
    is_year = written.isdigit() and units in _YEARS
    change = dice.randint(1, 4) if is_year else max(1, units * dice.randint(5, 25) // 100)
    units += dice.choice((change, -change)) if units > change else change
    return format(Decimal(f"{units}e-{len(decimals)}"), ",f" if "," in written else "f")


def _opposite(truth: str) -> str:
    opposite = _OPPOSITES[truth.lower()]
    return opposite.capitalize() if truth[0].isupper() else opposite


def _other_sign(sign: str) -> str:
    choices = "12" if sign.isdigit() else "AO" if sign.isupper() else "ao"
    return choices[sign == choices[0]]

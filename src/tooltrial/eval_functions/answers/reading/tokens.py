"""Text as tokens that compare equal across case, accents, plurals, and ways to write a number or a date."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from tooltrial.eval_functions.answers.reading.dates import DATE, MONTHS, read_date
from tooltrial.eval_functions.answers.reading.number_words import ORDINALS
from tooltrial.eval_functions.answers.reading.quantities import Quantity, find_quantities
from tooltrial.eval_functions.answers.reading.words import HAN, stem, unit_name

_MARKS = "\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e"  # accents and vowel signs, which \w leaves out
_TOKEN = re.compile(
    rf"(?P<han>[{HAN}])|(?P<initials>\b(?:[A-Za-z]\.){{2,}}|\b(?:[A-Z]\.)+[A-Z]\b)|(?P<digits>\d+(?:[.:]\d+)*)"
    rf"|(?P<word>(?:[^\W\d_{HAN}]|[{_MARKS}])+(?:'[a-z]{{1,2}}\b|\+\+|(?<=\b[A-Z])[+#-](?!\w))?)|[&%]"
)
_ARTICLES = frozenset({"the", "的"})  # "a" stays, for the sake of "vitamin A"
_SPELLED_OUT = {
    "&": "and", "%": "percent", "can't": "can not", "cannot": "can not", "won't": "will not", "st": "saint",
    "mt": "mount", "dr": "doctor", "jr": "junior", "bce": "bc", "vs": "versus", "an": "a",
}  # fmt: skip
_NUMBER = "#"


class Token(NamedTuple):
    key: str
    start: int
    end: int

    @property
    def is_number(self) -> bool:
        return self.key[0] == _NUMBER or self.key[0].isdigit()


def written_tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Tokens of plain text, with numbers and dates left as they were written."""
    end = len(text) if end is None else end
    matches = _TOKEN.finditer(text, start, end + 1)  # the next character tells "A-" from "A-320"
    return [Token(key, *match.span()) for match in matches if match.start() < end for key in _keys(match[0])]


def read_tokens(text: str) -> list[Token]:
    """Tokens of plain text, with each number and date in one spelling."""
    tokens: list[Token] = []
    position = 0
    for value in sorted([*_dates(text), *_numbers(text)], key=lambda tokens: tokens[0].start):
        if value[0].start >= position:
            tokens += [*written_tokens(text, position, value[0].start), *value]
            position = value[0].end
    tokens += written_tokens(text, position)
    return [
        token._replace(key=unit_name(token.key) or token.key) if index and tokens[index - 1].is_number else token
        for index, token in enumerate(tokens)
    ]


def _keys(written: str) -> list[str]:
    word = "".join(
        sign for sign in unicodedata.normalize("NFKD", written.casefold()) if not "\u0300" <= sign <= "\u036f"
    )
    if word[:1].isdigit():
        return [_number_key(int(word)) if re.fullmatch(r"[1-9][0-9]{0,17}", word) else word]
    word = _SPELLED_OUT.get(word, word).replace(".", "").replace("n't", " not").partition("'")[0]
    return [
        _number_key(ORDINALS[part]) if part in ORDINALS else stem(part)
        for part in word.split()
        if part not in _ARTICLES
    ]


def _number_key(numerator: int, denominator: int = 1) -> str:
    return f"{_NUMBER}{numerator:x}/{denominator:x}"  # Python refuses to write a very long integer in decimal


def _dates(text: str) -> Iterator[list[Token]]:
    for match in DATE.finditer(text):
        year, month, day = read_date(match)
        keys = [year and _number_key(year), MONTHS[month - 1], day and _number_key(day)]
        yield [Token(key, *match.span()) for key in keys if key]


def _numbers(text: str) -> Iterator[list[Token]]:
    for quantity in find_quantities(text):
        if not re.match(r"0\d", text[quantity.start : quantity.end]):  # 007 is a code
            yield _number_tokens(quantity, text)


def _number_tokens(quantity: Quantity, text: str) -> list[Token]:
    end = quantity.end + 2 * bool(re.match(r"(?:st|nd|rd|th)\b", text[quantity.end : quantity.end + 3]))
    keys = [_number_key(*quantity.value.as_integer_ratio()), *["percent"] * quantity.percent]
    return [Token(key, quantity.start, end) for key in keys]

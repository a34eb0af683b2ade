"""Text as tokens that compare equal across case, accents, plurals, and ways to write a number or a date."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tooltrial.eval_functions.answers.reading.dates import DATE, MONTHS, read_date
from tooltrial.eval_functions.answers.reading.number_words import ORDINALS
from tooltrial.eval_functions.answers.reading.quantities import find_quantities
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


class Token(NamedTuple):
    key: str
    start: int
    end: int

    @property
    def is_number(self) -> bool:
        return self.key.startswith("<")


@lru_cache(maxsize=64)
def read_tokens(text: str) -> list[Token]:
    """Tokens of plain text, with each number and date in one spelling."""
    tokens: list[Token] = []
    position = 0
    for value in sorted([*_dates(text), *_numbers(text)], key=lambda tokens: tokens[0].start):
        if value[0].start >= position:
            tokens += [*_words(text, position, value[0].start), *value]
            position = value[0].end
    tokens += _words(text, position, len(text))
    return [
        token._replace(key=unit_name(token.key) or token.key) if index and tokens[index - 1].is_number else token
        for index, token in enumerate(tokens)
    ]


def find_runs(wanted: list[Token], tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """Where whole tokens spell the wanted ones, wherever the spaces fall: "e-mail" is "email"."""
    target = "".join(token.key for token in wanted)
    for first, token in enumerate(tokens):
        position, last = 0, first
        while last < len(tokens) and target.startswith(tokens[last].key, position):
            position += len(tokens[last].key)
            if position == len(target) and (len(target) > 5 or last - first + 1 == len(wanted)):  # not "no on"
                yield token.start, tokens[last].end
            last += 1


def _words(text: str, start: int, end: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(text, start, end + 1):  # the next character tells "A-" from "A-320"
        word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", match[0].casefold()))
        if word[:1].isdigit():
            keys = [_number_key(int(word)) if re.fullmatch(r"[1-9][0-9]{0,17}", word) else f"<{word}>"]
        else:
            parts = _SPELLED_OUT.get(word, word).replace(".", "").replace("n't", " not").partition("'")[0].split()
            keys = [_number_key(ORDINALS[part]) if part in ORDINALS else stem(part) for part in parts]
        yield from (Token(key, *match.span()) for key in keys if key not in _ARTICLES and match.start() < end)


def _number_key(numerator: int, denominator: int = 1) -> str:
    return f"<{numerator:x}/{denominator:x}>"  # Python refuses to write a very long integer in decimal


def _dates(text: str) -> Iterator[list[Token]]:
    for match in DATE.finditer(text):
        year, month, day = read_date(match)
        keys = [year and _number_key(year), MONTHS[month - 1], day and _number_key(day)]
        yield [Token(key, *match.span()) for key in keys if key]


def _numbers(text: str) -> Iterator[list[Token]]:
    for quantity in find_quantities(text):
        if not re.match(r"0\d", text[quantity.start : quantity.end]):  # 007 is a code
            end = quantity.end + 2 * bool(re.match(r"(?:st|nd|rd|th)\b", text[quantity.end : quantity.end + 3]))
            keys = [_number_key(*quantity.value.as_integer_ratio()), *["percent"] * quantity.percent]
            yield [Token(key, quantity.start, end) for key in keys]

"""Whether a tool's result holds a value: as whole words, as a whole number, or as fields of a JSON object."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# Thai, Chinese, Japanese and Korean join their words, so no letter of theirs continues one.
_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"
_NUMBER = re.compile(
    rf"(?<!{_LETTER})(?<!{_LETTER}-)(?<!\d[.:])(?>-?(?:(?<!\d,)[1-9]\d{{0,2}}(?:,\d{{3}})++(?!,?\d)|\d+)(?:\.\d+)?)"
    rf"(?!{_LETTER}|-{_LETTER}|[.:]\d)",
)
_MINUS = re.compile(r"(?<!\w)[-−][$€£¥]?(?=\d)")
_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_JSON_START = re.compile(r'\A"|\{\s*["}]|\[\s*(?:["\[\]{]|(?:-?[\d.]+|true|false|null)\s*[,\]])')
_JSON_MARK = re.compile(r'["\\\[\]{}]')
_MAX_FALSE_STARTS = 1000


class Contents:
    """A result, with the JSON in it decoded at any depth, also where a string holds JSON."""

    def __init__(self, result: str) -> None:
        self._as_written: list[str] = []
        self._texts: list[str] = []
        self._numbers: list[float] = []
        self._containers: list[Any] = []
        pending: list[Any] = [result]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                self._as_written.append(item)
                for part in _prose_and_json(item):
                    (self._texts if isinstance(part, _Prose) else pending).append(part)
            elif isinstance(item, dict | list):
                self._containers.append(item)
                pending += [*item, *item.values()] if isinstance(item, dict) else item
            elif (number := _as_number(item)) is not None:
                self._numbers.append(number)
            else:
                self._texts.append(json.dumps(item))

    def holds(self, value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(_fits(value, container) for container in self._containers)
        if (number := _as_number(value)) is not None:
            signed = (_MINUS.sub("-", text) for text in self._texts)
            written = (_as_number(found.replace(",", "")) for text in signed for found in _NUMBER.findall(text))
            return any(_same_number(number, other) for other in (*self._numbers, *written))
        words = _folded(str(value))
        pattern = _as_whole_words(words)
        return any(
            pattern.search(_folded(text)) for text in (self._as_written if _JSON_MARK.search(words) else self._texts)
        )


class _Prose(str):
    """Text that is not, or lies between, JSON."""


def _prose_and_json(text: str) -> Iterator[Any]:
    taken = position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _JSON_START.search(text, position)):
        try:
            value, position = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position, false_starts = start.start() + 1, false_starts + 1
            continue
        yield _Prose(text[taken : start.start()])
        yield value
        taken = position
    yield _Prose(text[taken:])


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _as_whole_words(words: str) -> re.Pattern[str]:
    """A hyphen continues a word. A dot does so in a name such as a.txt, and after a digit. A time may follow a date."""
    joint = "[.-]" if "." in words[:-1] or words[-1].isdigit() else "-"
    before = f"(?<!{_LETTER})(?<!{_LETTER}{joint})" if re.match(_LETTER, words[0]) else ""
    if re.match(r"[$€£¥]?\d", words):  # a debt is another amount
        before += r"(?<!(?<!\w)[-−])"
    after = rf"(?:(?!{joint}?{_LETTER})|(?<=\d)(?=t\d\d:))" if re.match(_LETTER, words[-1]) else ""
    return re.compile(before + re.escape(words) + after)


def _fits(wanted: Any, found: Any) -> bool:
    """An object may have more fields, and a list more items unless none is wanted. The rest is exact."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(key in found and _fits(part, found[key]) for key, part in wanted.items())
    if isinstance(wanted, list):
        if not (wanted and isinstance(found, list)):
            return bool(wanted == found)
        return all(any(_fits(part, item) for item in found) for part in wanted)
    if (number := _as_number(wanted)) is not None and not (isinstance(wanted, str) and isinstance(found, str)):
        return _same_number(number, _as_number(found))
    return type(wanted) is type(found) and bool(wanted == found)


def _as_number(value: Any) -> float | None:
    if isinstance(value, str) and _NUMERAL.fullmatch(value):
        with suppress(ValueError):  # thousands of digits
            value = json.loads(value)
    return value if type(value) in (int, float) else None


def _same_number(wanted: float, found: float | None) -> bool:
    """Sums of cents are seldom exact, and long ids must be."""
    is_inexact = isinstance(found, float) and abs(wanted) < 1e12
    return found is not None and (wanted == found or (is_inexact and math.isclose(wanted, found, rel_tol=1e-13)))

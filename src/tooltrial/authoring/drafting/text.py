"""Values and words in other people's text."""

import re
from collections.abc import Iterator
from typing import Any

from tooltrial.eval_functions.answers.reading.words import FUNCTION_WORDS, WORD, stem

_ROOT_LETTERS = 5


def pattern_of(value: str) -> re.Pattern[str]:
    """The whole value: `/srv` is not in `/srv/a`, nor 12 in 12.5."""
    flags = re.IGNORECASE if value.replace(" ", "").isalpha() else re.NOFLAG
    return re.compile(rf"(?a)(?<![\w/-])(?<!\w\.){re.escape(value)}(?![\w/-]|\.\w)", flags)


def holds(text: str, value: str) -> bool:
    return bool(pattern_of(value).search(text))


def words(text: str) -> list[str]:
    """The words that carry meaning, also inside a name such as `maxCount`."""
    found = WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return [word for word in found if word not in FUNCTION_WORDS]


def roots(text: str) -> list[str]:
    """Equal for most forms of a word."""
    return [stem(word)[:_ROOT_LETTERS] for word in words(text)]


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value in JSON data, with its key."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    elif value not in (None, ""):
        yield name, value

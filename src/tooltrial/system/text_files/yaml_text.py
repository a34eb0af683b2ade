"""YAML that keeps text as typed: `no`, `007`, `12:30` and dates are text, and no tag builds an object.

Values are built from the parser's events, so the limits hold before anything deep or huge exists.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.values import MAX_DEPTH, TOO_DEEP, is_too_deep, typed_float, typed_int

MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 64_000_000

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?\Z")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_TAG}str")
_KNOWN_TAGS = (None, *_TEXT_TAGS, *(_TAG + name for name in ("int", "float", "bool", "null", "seq", "map")))
# "Close issue #5" and "#FF0000" lose their end to a comment. A comment that is meant has a space after the sign.
_LIKELY_TEXT = re.compile(r"[ \t]+#(?:[0-9]|[0-9a-fA-F]{6}\b)")
_LIKELY_VALUE = re.compile(r"[ \t]+#\w")
_CAUSES = {
    "mapping values are not allowed": "text that holds ': ' needs quotes, or the line is indented too far",
    "escape": "inside double quotes a backslash must be written twice; or use single quotes",
    "quoted scalar": "the quote that opens in line {} is not closed",
    "flow": "the bracket that opens in line {} is not closed, or a comma is missing",
    "simple key": "line {} lacks the ': ' between a name and its value",
    "cannot start any token": "text that starts with @, ` or % needs quotes",
    "while parsing a block": "it does not line up with what starts in line {}, or text follows a closing quote",
}
_ANY_CAUSE = "check its indentation, and put text that starts with a sign in quotes"


def parse_yaml(text: str, source: str) -> Any:
    documents = parse_yaml_documents(text, source)
    if len(documents) > 1:
        raise InputError(f"{source} holds {len(documents)} YAML documents, divided by '---'; one is expected.")
    return documents[0] if documents else None


def parse_yaml_documents(text: str, source: str) -> list[Any]:
    """Every document that is not empty."""
    try:
        documents = list(_Builder(text, source).documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}, line {line}: not valid YAML: {_cause(error, text, line)}.") from None
    except yaml.YAMLError:
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise InputError(f"{source}, line {line}: not valid YAML: it holds a control character.") from None
    if any(map(is_too_deep, documents)):  # aliases can stack what each stays within the limit
        raise InputError(f"{source}: {TOO_DEEP}.")
    return [document for document in documents if document is not None]


def _cause(error: yaml.MarkedYAMLError, text: str, line: int) -> str:
    """The parser's finding in our words, without its excerpt, which may hold a secret."""
    if re.match(r" *[\t\xa0]", "".join(text.split("\n")[line - 1 : line])):
        return "the line is indented with a tab or a no-break space; use plain spaces"
    if re.search(r"(?m)^ *+(- )?\w*+[:-]\xa0", text):
        return "a no-break space follows a ':' or '-' here or nearby; use a plain space"
    if "nesting depth" in str(error.problem):  # the parser's own limit, met while it looks ahead
        return TOO_DEEP
    found = f"{error.problem} {error.context}"
    begun = error.context_mark.line + 1 if error.context_mark else line
    return next((cause for words, cause in _CAUSES.items() if words in found), _ANY_CAUSE).format(begun)


class _Builder:
    def __init__(self, text: str, source: str) -> None:
        self._text = text
        self._source = source
        self._events: Iterator[Any] = yaml.parse(text, Loader=LOADER)
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = self._characters = 0
        self._aliased_values = self._aliased_characters = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._value(event, depth=1)

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in _KNOWN_TAGS:
            raise self._error(event, "a value starts with '!', which makes it a tag; put the text in quotes")
        values, characters = self._values, self._characters
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif depth > MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values, self._characters - characters)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be text; text that starts with '{' or '[' needs quotes")
            if key.value in own:
                raise self._error(key, f"the key '{one_line(key.value)}' is given twice")
            self._characters += len(key.value)
            value = self._value(next(self._events), depth + 1)
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for defaults in value if isinstance(value, list) else [value]:
                if not isinstance(defaults, dict):
                    raise self._error(key, "'<<' merges only mappings")
                merged = defaults | merged
        return merged | own

    def _scalar(self, event: Any) -> Any:
        text: str = event.value
        self._characters += len(text)
        if event.tag in _TEXT_TAGS or (event.style and not event.tag):
            return text
        if number := NUMBER.match(text):
            return typed_float(text) if number[1] or number[2] else typed_int(text)
        if (_LIKELY_TEXT if text else _LIKELY_VALUE).match(self._text, event.end_mark.index):
            raise self._error(event, "'#' starts a comment here. Put the text in quotes, or a space after the '#'")
        return _WORDS.get(text, text)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, "an alias names no finished anchor; text that starts with '*' needs quotes")
        value, values, characters = self._anchors[event.anchor]
        self._values += values
        self._characters += characters
        self._aliased_values += values
        self._aliased_characters += characters
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_characters > MAX_ALIASED_CHARACTERS:
            limit = f"{MAX_ALIASED_VALUES:,} values or {MAX_ALIASED_CHARACTERS:,} characters"
            raise self._error(event, f"aliases expand to more than {limit}")
        return value

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._source}, line {event.start_mark.line + 1}: {cause}.")

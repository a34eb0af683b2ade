"""What a question must say and must not, checked by code. A wording that fails is dropped, never mended."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tooltrial.authoring.drafting.text import holds, pattern_of, roots
from tooltrial.records.tools import ToolDefinition

UNSTEADY = "another result on a second try"
GIVES_ANSWER = "the question gives away the answer"
NAMES_TOOL = "the question names a tool"
REPEATS = "repeats another task"
UNGROUNDED = "the answer is not in the result"
INCOMPLETE = "the question lacks or alters an argument"
AMBIGUOUS = "the question does not single out the answer"
UNUSABLE = "no usable reply from the writer"
NO_CHANGE = "no read-only tool shows the change"

_SHORTEST_QUESTION, _LONGEST_QUESTION = 8, 600
_OPAQUE = re.compile(r"\b[0-9a-f]{8}[0-9a-f-]{16,}\b")
_LITERAL = re.compile(r"\d+|(?<!\w)/\w+")
_YES_OR_NO = re.compile(r"(?i)(is|are|was|were|does|did|has|have)\b")
_ASKING = re.compile(r"(?i)\b(what|which|who|whom|when|where|how)\b")


class Dropped(Exception):
    """Its message is one of the reasons above."""


@dataclass
class Brief:
    tools: Sequence[ToolDefinition]
    card: str
    """What the writer is shown."""
    arguments: list[tuple[str, Any]] = field(default_factory=list)
    """To be named. One that is code, such as a query, may be put in words."""
    quoted: list[str] = field(default_factory=list)
    """To be copied exactly."""
    anchors: list[tuple[str, str]] = field(default_factory=list)
    """The field and value that pick a record. Free text says little unless its field stands before it."""
    hidden: list[str] = field(default_factory=list)
    """The answer, and whatever a first call is to find."""
    wanted: str = ""
    """The field that is asked for."""
    other_fields: Sequence[str] = ()
    one_of_each: list[set[str]] = field(default_factory=list)
    """Roots that tell this tool from each rival, or that name a field on the way."""

    def check(self, question: str) -> None:
        if not _SHORTEST_QUESTION <= len(question) <= _LONGEST_QUESTION or not question.isprintable():
            raise Dropped(UNUSABLE)
        rest = self.own_words(question)
        if any(_is_named(tool, rest) for tool in self.tools):
            raise Dropped(NAMES_TOOL)
        if any(gives_away(question, value) for value in self.hidden):
            raise Dropped(GIVES_ANSWER)
        has_all = (
            all(holds(question, value) for value in self.quoted)
            and all(_names(question, name, value) for name, value in self.arguments)
            and all(_introduces(question, name, value) for name, value in self.anchors)
        )
        if not has_all or set(_LITERAL.findall(rest)) - set(_LITERAL.findall(self.card)):
            raise Dropped(INCOMPLETE)
        is_closed = self.hidden and _YES_OR_NO.match(question)
        if is_closed or not self._asks_for_field(rest) or not all(some & set(roots(rest)) for some in self.one_of_each):
            raise Dropped(AMBIGUOUS)

    @property
    def told(self) -> set[str]:
        return {*self.quoted, *(str(value) for _, value in (*self.arguments, *self.anchors))}

    def own_words(self, question: str) -> str:
        """The question without the values that it was given."""
        for value in sorted(self.told, key=len, reverse=True):
            question = pattern_of(value).sub("…", question)
        return question

    def _asks_for_field(self, text: str) -> bool:
        """It has the field's words, and no other field heads it: "the commit message" asks for a message."""
        wanted = set(roots(self.wanted))
        if not wanted <= set(roots(text)):
            return False
        fields = wanted.union(*map(roots, self.other_fields))
        asking = _ASKING.search(text)
        head = None
        for word in re.findall(r"[^\W_]{2,}", text[asking.start() if asking else 0 :]):
            if found := [root for root in roots(word) if root in fields]:
                head = found[-1]
            elif head:
                break
        return not wanted or head is None or head in wanted


def gives_away(question: str, answer: str) -> bool:
    """Also as a part of a name: `h11-0.16.0.zip` gives away 0.16.0."""
    if re.fullmatch(r"[\d\W]+", answer):
        return bool(re.search(rf"(?<![^\W_])(?<!\d\.){re.escape(answer)}(?![^\W_]|\.\d)", question))
    answer_parts, question_parts = (set(re.findall(r"[^\W_]+", text.casefold())) for text in (answer, question))
    return answer_parts <= question_parts


def shortened(card: str) -> str:
    """A small model miscopies a hash, and is slow at it, so it is shown the start."""
    return _OPAQUE.sub(lambda whole: whole[0][:7], card)


def lengthened(question: str, card: str) -> str:
    for whole in _OPAQUE.findall(card):
        question = re.sub(rf"\b{whole[:7]}\b", whole, question)
    return question


def _is_named(tool: ToolDefinition, text: str) -> bool:
    """A name that is one plain word, such as `multiply`, counts only where it is used as a name."""
    parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.name))
    name = re.escape(tool.name)
    as_name = rf"""[`'"]{name}[`'"]|\b{name}(?:\(| tool| function)|\b(?:use|using|call|tool) {name}\b"""
    return bool(re.search(rf"\b{'[ _.-]?'.join(parts)}\b" if len(parts) > 1 else as_name, text, re.IGNORECASE))


def _introduces(question: str, name: str, value: str) -> bool:
    found = pattern_of(value).search(question)
    if not found or " " not in value or "name" in roots(name):
        return bool(found)
    return bool(set(roots(name)) & set(roots(question[: found.start()])[-2:]))


def _names(question: str, name: str, value: Any) -> bool:
    said = set(roots(question))
    if isinstance(value, bool):
        return bool(said & set(roots(name)))
    text = f"{value:g}" if isinstance(value, float) and value.is_integer() else str(value)
    if holds(question, text) or len(text.split()) <= 3:
        return holds(question, text)
    literals = ["".join(parts) for parts in re.findall(r"""'%?([^'%]+)%?'|\b(\d+(?:\.\d+)?)\b""", text)]
    terms = set(roots(re.sub(r"\b[A-Z]{2,}\b", "", text)))
    return all(holds(question, literal) for literal in literals) and 2 * len(terms & said) >= len(terms)

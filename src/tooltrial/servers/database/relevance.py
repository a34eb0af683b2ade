"""Ranks tables by their bearing on a question, for a schema that is too large to show whole."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from tooltrial.servers.database.schema import Table

_NAME_WEIGHT = 3.0
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zà-ÿ]+|\d+|[^\W_]")
_FILLERS = {"a", "an", "and", "are", "by", "for", "how", "in", "is", "many", "of", "on", "the", "to", "what", "which"}


def relevant_tables(question: str, tables: Sequence[Table]) -> list[Table]:
    """The tables that share words with the question, best first, each followed by those that it refers to."""
    asked = _words(question)
    shared = {table.name: asked & _words(_text_of(table)) for table in tables}
    spread = Counter(word for words in shared.values() for word in words)

    def score(table: Table) -> float:
        named = _words(table.name)
        return sum(
            math.log(1 + len(tables) / spread[word]) * (1 + _NAME_WEIGHT / len(named) if word in named else 1)
            for word in sorted(shared[table.name])
        )

    by_name = {table.name: table for table in tables}
    ranked: list[str] = []
    for table in sorted((table for table in tables if shared[table.name]), key=score, reverse=True):
        ranked += [table.name, *(to for _, to, _ in table.references)]
    best = set(ranked[:5])
    links = [table.name for table in tables if len(best & {to for _, to, _ in table.references}) > 1]
    return [by_name[name] for name in dict.fromkeys([*ranked[:5], *links, *ranked[5:]]) if name in by_name]


def _text_of(table: Table) -> str:
    return " ".join([table.name, table.comment, *(f"{column.name} {column.comment}" for column in table.columns)])


def _words(text: str) -> set[str]:
    """In lower case and singular. In scripts without spaces, each character is a word."""
    words = {word.lower() for word in _WORD.findall(text)} - _FILLERS
    return {re.sub(r"(ies|y|es|s|e)$", "", word) if len(word) > 3 else word for word in words}

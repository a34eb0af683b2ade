"""From a question in plain language to rows, through a model that is shown the tables that bear on it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tooltrial.servers.database.errors import QueryError
from tooltrial.servers.database.results import cut
from tooltrial.servers.database.schema import Schema, Table
from tooltrial.servers.database.settings import DatabaseSettings
from tooltrial.servers.signals import Complete
from tooltrial.system.concurrency import in_thread

MAX_QUESTION_CHARACTERS = 20_000
_SHOWN_SQL_BYTES = 4000

# The question comes last, so that a provider can cache all that goes before it.
_WRITE = """A {engine} database has these tables:
{tables}

Write one {engine} SELECT query that answers the question. Reply with only the query, in a ```sql block.
Question: {question}"""
_REPAIR = """

This query failed:
{sql}
Error: {error}
Reply with only a corrected query."""
_CHOOSE = """A database has these tables: {names}

Reply with only the names of the tables that are needed to answer the question.
Question: {question}"""

_FENCED = re.compile(r"(?s)```(?:[ \t]*+\w*+[ \t]*+\r?\n|(?i:sql) )?(.*?)(?:```|\Z)")
_QUERY_START = re.compile(r"(?m)^[ \t]*+(?i:select\b|with\s+(recursive\s+)?\w+\s*(\(|as\b))|(?<=: )SELECT\b")
_STATEMENT = re.compile(r"(?i)\s*(/\*|--|\(|(with|insert|update|delete|drop|create|alter|replace|truncate|explain)\b)")
_NAME_WEIGHT = 3.0
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zà-ÿ]+|\d+|[^\W_]")
_FILLERS = {"a", "an", "and", "are", "by", "for", "how", "in", "is", "many", "of", "on", "the", "to", "what", "which"}


@dataclass(frozen=True)
class Translator:
    engine: str
    schema: Schema
    run: Callable[[str], str]
    complete: Complete
    settings: DatabaseSettings

    async def answer(self, question: str) -> str:
        if not question.strip() or len(question) > MAX_QUESTION_CHARACTERS:
            raise QueryError(f"Ask a question of 1 to {MAX_QUESTION_CHARACTERS:,} characters.")
        prompt = _WRITE.format(engine=self.engine, tables=await self._tables_for(question), question=question)
        for _ in range(1 + self.settings.repairs):
            sql = sql_in(await self.complete(prompt))
            shown = cut(sql, _SHOWN_SQL_BYTES)
            try:
                return f"SQL: {shown}\n\n{await in_thread(partial(self.run, sql))}"
            except QueryError as error:
                failure = str(error)
            prompt += _REPAIR.format(sql=shown, error=failure)
        raise QueryError(f"No working query was found. The last was: {shown}\n{failure}")

    async def _tables_for(self, question: str) -> str:
        tables = await in_thread(self.schema.tables)
        if sum(len(table.outline) for table in tables) <= self.settings.max_schema_bytes:
            whole = await in_thread(lambda: "\n".join(map(self.schema.describe, tables)))
            if len(whole.encode()) <= self.settings.max_schema_bytes:
                return whole
        ranked = await in_thread(partial(relevant_tables, question, tables))
        ranked = ranked or await self._chosen_by_model(question, tables) or tables
        return await in_thread(partial(self._as_many_as_fit, ranked))

    async def _chosen_by_model(self, question: str, tables: Sequence[Table]) -> list[Table]:
        """For a question that shares no word with the schema, as one in another language."""
        names = cut(", ".join(table.name for table in tables), self.settings.max_schema_bytes)
        return relevant_tables(await self.complete(_CHOOSE.format(names=names, question=question)), tables)

    def _as_many_as_fit(self, tables: Sequence[Table]) -> str:
        room, lines = self.settings.max_schema_bytes, []
        for table in tables:
            if len(table.outline.encode()) < room:
                line = self.schema.describe(table)
                lines.append(line if len(line.encode()) < room else table.outline)
            elif not lines:
                lines.append(cut(table.outline, room))
            else:
                break
            room -= len(lines[-1].encode()) + 1
        return "\n".join(lines)


def sql_in(reply: str) -> str:
    """The query in a model's reply. A write is kept whole, to be refused, and never trimmed to a SELECT inside it."""
    reply = reply.rpartition("</think>")[2]
    if blocks := [block.strip() for block in _FENCED.findall(reply) if block.strip()]:
        return str(next((block for block in blocks if _QUERY_START.search(block)), blocks[0]))
    start = None if _STATEMENT.match(reply) else _QUERY_START.search(reply)
    return re.split(r"(?<=;)[ \t]*\n\s*\n(?=[A-Z][a-z])", reply[start.start() if start else 0 :])[0].strip()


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

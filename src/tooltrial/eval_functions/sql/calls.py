"""Finds the SQL in a trial's calls, and tells the calls whose SQL cannot be seen."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tooltrial.eval_functions.calls.pairing import definition_of
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall

REPORTED = "sql"
"""In a call's evidence: the query that the bundled server ran, or None where it ran none."""

_QUERY = re.compile(r"(?is)(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+(select|with|values|table)\b")
_SHOWN_QUERY = re.compile(r"(?ims)```sql\s(.+?)```|^SQL: *(.+?)(?:\n\n|;$|\Z)")
_PLAIN_LANGUAGE = re.compile(r"(?i)(natural|plain)[ _-](language|english)|(text|nl)[ _-]?(2|to)[ _-]?sql|自然语言")
_SQL = re.compile(r"(?i)(?<![a-z])(sql|select)(?![a-z])")
_SENTENCE = re.compile(r"\S\s+\S|[\u3040-\u9fff]")


def sql_of(call: ToolCall) -> str | None:
    """The query for data that a call ran: as its server reported it, as its result shows it, or as it was sent."""
    if REPORTED in call.evidence:
        return str(call.evidence[REPORTED] or "") or None
    sent = next(filter(_QUERY.match, _strings(call.args.get("sql", call.args))), None)
    # An argument of another name may be a question that starts with "Select".
    return sent if "sql" in call.args else _shown_sql(call.result) or sent


def hides_sql(call: ToolCall, tools: Sequence[ToolDefinition]) -> bool:
    """Whether a call put a question to a server that keeps its SQL to itself."""
    if REPORTED in call.evidence or "sql" in call.args or _shown_sql(call.result):
        return False
    tool = definition_of(call, tools)
    if tool is not None and _takes_questions(tool):
        return True
    is_question = sql_of(call) is None and any(map(_SENTENCE.search, _strings(call.args)))
    return is_question and not any(_SQL.search(_text_of(each)) and not _takes_questions(each) for each in tools)


def _takes_questions(tool: ToolDefinition) -> bool:
    return bool(_PLAIN_LANGUAGE.search(_text_of(tool))) and "sql" not in tool.input_schema.get("properties", ())


def _text_of(tool: ToolDefinition) -> str:
    return f"{tool.name} {tool.description} {json.dumps(tool.input_schema, ensure_ascii=False)}"


def _shown_sql(result: str) -> str | None:
    try:
        data = json.loads(result)
    except (ValueError, RecursionError):
        shown = [fenced or labelled for fenced, labelled in _SHOWN_QUERY.findall(result)]
    else:
        shown = list(_strings(data.get("sql"))) if isinstance(data, dict) else []
    return next((sql.strip() for sql in reversed(shown) if _QUERY.match(sql)), None)


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else reversed(data):
            yield from _strings(item)

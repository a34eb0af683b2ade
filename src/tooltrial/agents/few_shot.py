"""Worked examples that go before every question."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tooltrial.records.conditions import STEPS
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError, describe_invalid
from tooltrial.system.text_files import read_text, read_yaml
from tooltrial.system.text_files.json_text import parse_json_lines
from tooltrial.system.text_files.values import plain

_SPEAKER = re.compile(r"^(user|assistant|tool): ?", re.MULTILINE)


class _Call(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: Any


class _Example(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    question: str = Field(min_length=1)
    steps: list[list[_Call]] = Field(default_factory=list)
    answer: str = Field(min_length=1)


def read_examples(path: Path) -> list[Message]:
    """The dialogues of a few-shot file, one after another."""
    messages: list[Message] = []
    call_ids = (f"ex{number:07}" for number in count(1))  # nine letters and digits: Mistral accepts no other id
    for number, entry in enumerate(_entries(path), start=1):
        try:
            is_transcript = isinstance(entry, dict) and isinstance(entry.get("messages_display"), str)
            example = _Example.model_validate(_from_transcript(entry["messages_display"]) if is_transcript else entry)
        except ValidationError as error:
            raise InputError(f"{path}, example {number}: {describe_invalid(error, _Example)}") from None
        except ValueError:
            raise InputError(f"{path}, example {number}: a tool line is not JSON.") from None
        messages += _as_messages(example, call_ids)
    return messages


def examples_for(examples: Sequence[Message], tools: Sequence[ToolDefinition]) -> list[Message]:
    """The examples as an arm can use them. Without tools, each keeps just its question and answer."""
    if tools and tools[0].server == STEPS:  # they were rewritten for the strategy, and show tools that it hides
        return list(examples)
    shown = []
    for dialogue in dialogues(examples):
        names = {call.name for message in dialogue for call in message.calls}
        aliases = {name: tool.alias for name in names for tool in tools if tool.is_named(name)}
        if len(aliases) < len(names):
            shown += [] if tools else [dialogue[0], dialogue[-1]]  # beside tools, it would teach doing without them
            continue
        for message in dialogue:
            calls = [call.model_copy(update={"name": aliases[call.name]}) for call in message.calls]
            shown.append(message.model_copy(update={"calls": calls}))
    return shown


def with_ids_of(stored: Sequence[Message], examples: Sequence[Message]) -> list[Message]:
    """The examples under the call ids that a run stored, which an earlier release made in another form."""
    old, new = ([call.id for message in some for call in message.calls] for some in (stored, examples))
    ids = dict(zip(new, old, strict=True)) if len(old) == len(new) else {}
    return [
        message.model_copy(
            update={
                "call_id": ids.get(message.call_id or "", message.call_id),
                "calls": [call.model_copy(update={"id": ids.get(call.id, call.id)}) for call in message.calls],
            }
        )
        for message in examples
    ]


def dialogues(messages: Sequence[Message]) -> list[list[Message]]:
    found: list[list[Message]] = []
    for message in messages:
        if message.role == "user":
            found.append([])
        found[-1].append(message)
    return found


def _entries(path: Path) -> list[Any]:
    if path.suffix.lower() in (".yaml", ".yml"):
        entries = read_yaml(path)
    else:
        values = [value for _, value in parse_json_lines(read_text(path), str(path))]
        entries = plain(values[0] if len(values) == 1 and isinstance(values[0], list) else values)
    if not isinstance(entries, list):
        raise InputError(f"{path} must hold a list of examples.")
    return entries


def _from_transcript(transcript: str) -> dict[str, Any]:
    """Reads `user: …`, `assistant: …` and `tool: {JSON}` lines. Remarks between calls are left out."""
    parts = _SPEAKER.split(transcript)
    example: dict[str, Any] = {"steps": []}
    for speaker, text in zip(parts[1::2], parts[2::2], strict=True):
        if speaker == "tool":
            example["steps"].append([json.loads(text)])
        else:
            example["question" if speaker == "user" else "answer"] = text.strip()
    return example


def _as_messages(example: _Example, call_ids: Iterator[str]) -> list[Message]:
    messages = [Message(role="user", text=example.question)]
    for step in filter(None, example.steps):
        calls = {next(call_ids): call for call in step}
        requests = [CallRequest(id=call_id, name=call.tool, args=call.args) for call_id, call in calls.items()]
        messages.append(Message(role="assistant", calls=requests))
        for call_id, call in calls.items():
            result = call.result if isinstance(call.result, str) else json.dumps(call.result, ensure_ascii=False)
            messages.append(Message(role="tool", text=result, call_id=call_id))
    return [*messages, Message(role="assistant", text=example.answer)]

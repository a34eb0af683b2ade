"""What a hosted model wrote, checked and turned into a Reply. The rules are the same for every provider."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json

from tooltrial.models.base import ModelFailure, Prefix, Reply
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.usage import Usage

UNNAMED_TOOL = "unnamed_tool"
# Why a reply ended, in each provider's words.
CUT_OFF = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded", "abort"}
)
FILTERED = frozenset({"content_filter", "content_filtered", "guardrail_intervened"})
_THINKING = re.compile(r"\s*<(think|thinking|reasoning)>(.*?)</\1>\s*", re.DOTALL)


class DraftCall(NamedTuple):
    id: object
    name: object
    arguments: object
    """JSON text, or what the provider made of it."""


@dataclass
class Draft:
    text: str
    calls: list[DraftCall]
    usage: Usage | None
    reasoning: list[dict[str, Any]] = field(default_factory=list)
    cut_off: bool = False
    filtered: bool = False


def finish(draft: Draft, model: str, prefix: Prefix, messages: Sequence[Message]) -> Reply:
    """Raises ModelFailure for a reply that was stopped early: half an answer must not be graded as a whole one."""
    if draft.filtered:
        raise ModelFailure("rejected", f"The provider's content filter stopped {model}'s reply.", usage=draft.usage)
    if draft.cut_off and not draft.calls:
        raise ModelFailure("rejected", cut_off_message(model), usage=draft.usage)
    text, reasoning = _whole(draft.text), draft.reasoning
    if thinking := _THINKING.match(text):  # or numbers that the model only considered would be graded
        text, reasoning = text[thinking.end() :], [*reasoning, {"type": "inline", "text": thinking[2].strip()}]
    message = Message(
        role="assistant",
        text=text if text.strip() else "",
        calls=_calls(draft, [*prefix.examples, *messages]) if draft.calls else [],
        reasoning=[{**block, "model": model} for block in reasoning],
    )
    return Reply(message, draft.usage)


def cut_off_message(model: str) -> str:
    return f"The reply of {model} was cut off at its limit on output tokens. Raise max_output_tokens."


def usage_from(input_tokens: object, output_tokens: object, read: object, written: object) -> Usage | None:
    """None unless both counts are there. No request is empty, so an input of zero means "not counted"."""
    if not (isinstance(input_tokens, int) and isinstance(output_tokens, int)) or input_tokens < 1 or output_tokens < 0:
        return None
    return Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=max(0, read) if isinstance(read, int) else 0,
        cache_write_tokens=max(0, written) if isinstance(written, int) else 0,
    )


def _whole(text: str) -> str:
    """Without half a surrogate pair, which JSON can spell and no request or record can hold."""
    return text.encode(errors="replace").decode()


def _calls(draft: Draft, earlier: Sequence[Message]) -> list[CallRequest]:
    taken = {call.id for message in earlier for call in message.calls}
    calls = []
    for index, (call_id, name, arguments) in enumerate(draft.calls):
        # Some endpoints give no ids, and some number each turn's calls from zero.
        if not isinstance(call_id, str) or not call_id or call_id in taken:
            call_id = f"call_{len(earlier)}_{index}"
        while call_id in taken:
            call_id += "x"
        taken.add(call_id)
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        args = read_arguments(written)
        if draft.cut_off and index == len(draft.calls) - 1 and not (args and isinstance(arguments, str)):
            args = None  # only whole JSON text shows that nothing is missing
        calls.append(
            CallRequest(
                id=call_id,
                name=_whole(name) if isinstance(name, str) and name else UNNAMED_TOOL,
                args=args or {},
                malformed=(_whole(written) or "(nothing)") if args is None else None,
            )
        )
    return calls


def read_arguments(written: str) -> dict[str, Any] | None:
    if written.strip() in ("", "null"):  # how several endpoints say "no arguments"
        return {}
    try:
        args = from_json(written.encode())
        # The parser's limit on nesting must hold inside a record or a request too, so it is tried 100 levels down.
        from_json("[" * 100 + json.dumps(args, allow_nan=False) + "]" * 100)
    except ValueError:
        return None
    return args if isinstance(args, dict) else None

"""What a hosted model wrote, checked and turned into a Reply. The rules are the same for every provider."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from pydantic_core import from_json

from tooltrial.models.base import ModelFailure, Prefix, Reply
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.usage import Usage

UNNAMED_TOOL = "unnamed_tool"
# Why a reply ended, in each provider's words.
_CUT_OFF = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded", "abort"}
)
_FILTERED = frozenset(
    {"content_filter", "content_filtered", "guardrail_intervened", "refusal"}
    | {"safety", "recitation", "language", "blocklist", "prohibited_content", "spii"}
)
_BROKEN_OFF = frozenset(
    {"incomplete", "reasoning_deadline_exceeded", "max_messages", "malformed_model_output"}
    | {"other", "malformed_response", "missing_thought_signature", "too_many_tool_calls"}
)
_BAD_CALL_ENDINGS = ("malformed_function_call", "malformed_tool_use", "unexpected_tool_call")
# How Groq, Nova, Ollama and Ollama's client fail when the model wrote a call that they cannot read.
_BAD_CALL_ERROR = re.compile(
    r"tool_use_failed|invalid sequence as part of ToolUse|error parsing tool call|\bmessage\.tool_calls\.\d+\.function"
)
_NAME_IN_CALL = re.compile(r"""(?:<function=|"name":\s*")([\w.-]{1,64})""")
_UNREAD = "(a call that the provider could not read)"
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
    ending: str = ""
    """Why it ended, in the provider's words and in lower case."""
    unread_call: str = _UNREAD
    """What the model wrote, where the ending says that its call could not be read."""


def ending_of_response(status: object, details: Any) -> str:
    """For the Responses API, where any reason means that the reply is incomplete."""
    reason = (details or {}).get("reason")
    if reason in _CUT_OFF | _FILTERED | _BROKEN_OFF:
        return str(reason)
    return "incomplete" if reason else str(status or "")


def unreadable_call(said: str, body: Any = None) -> Draft | None:
    """The model's turn, if this error only says that its call could not be read."""
    if not _BAD_CALL_ERROR.search(said):
        return None
    error = body.get("error", body) if isinstance(body, dict) else None
    written = error.get("failed_generation") if isinstance(error, dict) else None
    return Draft("", [], None, ending=_BAD_CALL_ENDINGS[0], unread_call=str(written or _UNREAD))


def finish(draft: Draft, model: str, prefix: Prefix, messages: Sequence[Message]) -> Reply:
    """Raises ModelFailure for a reply that was stopped early: half an answer must not be graded as a whole one."""
    if draft.ending in _FILTERED:
        raise ModelFailure("rejected", f"The provider's content filter stopped {model}'s reply.", usage=draft.usage)
    if draft.ending in _BROKEN_OFF:
        raise ModelFailure("rejected", f"The provider broke off {model}'s reply: {draft.ending}.", usage=draft.usage)
    if draft.ending in _CUT_OFF and not draft.calls:
        raise ModelFailure("rejected", cut_off_message(model), usage=draft.usage)
    has_unread_call = draft.ending.endswith(_BAD_CALL_ENDINGS) and not draft.calls
    if has_unread_call:
        named = _NAME_IN_CALL.search(draft.unread_call)
        draft = replace(draft, calls=[DraftCall(None, named and named[1], _UNREAD)])
    text, reasoning = _whole(draft.text), draft.reasoning
    if thinking := _THINKING.match(text):  # or numbers that the model only considered would be graded
        text, reasoning = text[thinking.end() :], [*reasoning, {"type": "inline", "text": thinking[2].strip()}]
    message = Message(
        role="assistant",
        text=text if text.strip() else "",
        calls=_calls(draft, [*prefix.examples, *messages]) if draft.calls else [],
        reasoning=[{**block, "model": model} for block in reasoning],
    )
    if has_unread_call:
        message.calls[0].malformed = _whole(draft.unread_call)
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
            # Nine letters and digits: Mistral accepts no other id.
            call_id = next(made for number in count(len(taken) + 1) if (made := f"call{number:05}") not in taken)
        taken.add(call_id)
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        args = read_arguments(written)
        if draft.ending in _CUT_OFF and index == len(draft.calls) - 1 and not (args and isinstance(arguments, str)):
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

"""The engine's streamed chunks, gathered into a reply."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from tooltrial.models.base import ModelFailure
from tooltrial.models.local.call_parser import Written, call_from_json, malformed_call, parse_reply
from tooltrial.models.local.engine import refusal
from tooltrial.records.usage import Usage


@dataclass
class Completion:
    content: str = ""
    functions: defaultdict[int, dict[str, str]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(str)))
    """The calls that llama.cpp read by the model's own template: each one's `name` and `arguments`."""
    usage: Usage | None = None
    is_cut_off: bool = False
    unreadable: str | None = None
    """llama.cpp's complaint, when the output broke the template's format."""

    def written(self, tool_names: Collection[str]) -> Written:
        if not tool_names:
            return Written(self.content.strip(), [])
        if self.functions:
            calls = [call_from_json(call["name"], call["arguments"] or "{") for call in self.functions.values()]
            return Written(self.content.strip(), calls)
        written = parse_reply(self.content, tool_names)
        if self.unreadable and not written.calls:
            return Written(written.text, [malformed_call(self.unreadable)])
        return written


async def gather_completion(chunks: AsyncGenerator[dict[str, Any], None]) -> Completion:
    completion = Completion()
    async with aclosing(chunks):
        async for chunk in chunks:
            if "error" in chunk:
                _add_error(completion, chunk["error"])
            if timings := chunk.get("timings"):
                completion.usage = Usage(
                    input_tokens=timings["cache_n"] + timings["prompt_n"],
                    output_tokens=timings["predicted_n"],
                    cache_read_tokens=timings["cache_n"],
                )
            for choice in chunk.get("choices", []):
                _add_delta(completion, choice["delta"])
                completion.is_cut_off |= choice.get("finish_reason") == "length"
    return completion


def _add_delta(completion: Completion, delta: dict[str, Any]) -> None:
    completion.content += delta.get("content") or ""
    for call in delta.get("tool_calls") or []:
        for part, text in call.get("function", {}).items():
            completion.functions[call["index"]][part] += text


def _add_error(completion: Completion, error: dict[str, Any]) -> None:
    message = str(error.get("message"))
    if "Failed to parse" in message or "does not match the expected" in message:
        completion.unreadable = message
        return
    failure = refusal(error)
    raise ModelFailure(failure.kind, str(failure), usage=completion.usage)

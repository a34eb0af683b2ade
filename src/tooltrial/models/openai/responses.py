"""The Responses API: for OpenAI's own search, and for models that have no other API. ChatOpenAI writes the request."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_openai import ChatOpenAI

from tooltrial.models.base import Prefix
from tooltrial.models.history import own_reasoning
from tooltrial.models.langchain_messages import system_messages, to_langchain
from tooltrial.models.openai.bodies import read_body, read_usage
from tooltrial.models.openai.completions import write_tool
from tooltrial.models.openai.poster import Poster, encode
from tooltrial.models.replies import Draft, DraftCall
from tooltrial.records.messages import Message


class Responses:
    """Requests that share a prefix. The provider stores none, so reasoning travels encrypted."""

    def __init__(self, chat: ChatOpenAI, poster: Poster, prefix: Prefix, *, search: bool) -> None:
        self._poster = poster
        self._chat = chat.model_copy(update={"use_responses_api": True})
        self._opening = system_messages(prefix.system) + self._write(prefix.examples)
        self._options: dict[str, Any] = {"store": False}
        if (chat.profile or {}).get("reasoning_output"):
            self._options["include"] = ["reasoning.encrypted_content"]
        if tools := [write_tool(tool) for tool in prefix.tools] + ([{"type": "web_search"}] if search else []):
            self._options["tools"] = tools

    async def send(self, messages: Sequence[Message]) -> Draft:
        payload = self._chat._get_request_payload(self._opening + self._write(messages), **self._options)
        # Read raw, because ChatOpenAI raises on arguments that are no object, and loses a failure's code.
        content = await self._poster.post("/responses", encode(payload))
        return read_body(self._chat.model_name, content, _read_response)

    def _write(self, messages: Sequence[Message]) -> list[BaseMessage]:
        model = self._chat.model_name
        return [to_langchain(message, own_reasoning(message, model, "reasoning")) for message in messages]


def _read_response(response: Any) -> Draft:
    def items(kind: str) -> list[dict[str, Any]]:
        return [item for item in response["output"] if item["type"] == kind]

    # Earlier messages only announce a search.
    parts = [part for message in items("message")[-1:] for part in message["content"]]
    stopped_by = (response.get("incomplete_details") or {}).get("reason")
    return Draft(
        text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        calls=[
            DraftCall(call.get("call_id"), call.get("name"), call.get("arguments")) for call in items("function_call")
        ],
        usage=read_usage(response),
        reasoning=[item for item in items("reasoning") if item.get("encrypted_content")],
        cut_off=stopped_by == "max_output_tokens",
        filtered=stopped_by == "content_filter",
    )

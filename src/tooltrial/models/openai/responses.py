"""The Responses API, by ChatOpenAI's stock path: for OpenAI's own search, and for models that have no other API."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_openai import ChatOpenAI

from tooltrial.models.base import Prefix
from tooltrial.models.history import own_reasoning
from tooltrial.models.langchain_messages import blocks_of, system_messages, to_langchain, usage_of
from tooltrial.models.openai.completions import write_tool
from tooltrial.models.openai.errors import error_in_reply
from tooltrial.models.replies import Draft, DraftCall
from tooltrial.records.messages import Message


class Responses:
    """Requests that share a prefix. The provider stores none, so reasoning travels encrypted."""

    def __init__(self, chat: ChatOpenAI, prefix: Prefix, *, search: bool) -> None:
        self._chat = chat.model_copy(update={"use_responses_api": True})
        self._opening = system_messages(prefix.system) + self._write(prefix.examples)
        self._options: dict[str, Any] = {"store": False}
        if (chat.profile or {}).get("reasoning_output"):
            self._options["include"] = ["reasoning.encrypted_content"]
        if tools := [write_tool(tool) for tool in prefix.tools] + ([{"type": "web_search"}] if search else []):
            self._options["tools"] = tools

    async def send(self, messages: Sequence[Message]) -> Draft:
        try:
            reply = await self._chat.ainvoke(self._opening + self._write(messages), **self._options)
        except (ValueError, LookupError, TypeError, AttributeError) as error:  # a failed response, or none at all
            raise error_in_reply(self._chat.model_name, f"the response failed or is unreadable: {error}") from None
        stopped_by = (reply.response_metadata.get("incomplete_details") or {}).get("reason")
        return Draft(
            text=reply.text or "".join(block["refusal"] for block in blocks_of(reply, "refusal")),
            calls=[
                DraftCall(call.get("call_id"), call.get("name"), call.get("arguments"))
                for call in blocks_of(reply, "function_call")
            ],
            usage=usage_of(reply),
            reasoning=[block for block in blocks_of(reply, "reasoning") if block.get("encrypted_content")],
            cut_off=stopped_by == "max_output_tokens",
            filtered=stopped_by == "content_filter",
        )

    def _write(self, messages: Sequence[Message]) -> list[BaseMessage]:
        model = self._chat.model_name
        return [to_langchain(message, own_reasoning(message, model, "reasoning")) for message in messages]

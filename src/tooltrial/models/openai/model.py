"""A model at OpenAI, or at any endpoint that speaks its API."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.openai.completions import write_tool
from tooltrial.models.openai.endpoint import find_endpoint, is_served_by_openai
from tooltrial.models.openai.errors import refusal, unreachable
from tooltrial.models.replies import finish
from tooltrial.records.messages import Message
from tooltrial.system.errors import InputError

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI

    from tooltrial.models.openai.responses import Responses
    from tooltrial.models.openai.short_cut import ShortCut

_QWEN = re.compile(r"(?i)qwen|qwq")


class OpenAIModel(Model):
    _chat: "ChatOpenAI | None" = None

    @property
    def chat(self) -> "ChatOpenAI":
        assert self._chat is not None, "the model is not open"
        return self._chat

    @property
    def sampling(self) -> dict[str, Any]:
        sent = {"temperature": self.chat.temperature, "max_output_tokens": self.chat.max_tokens}
        return {name: value for name, value in sent.items() if value is not None}

    async def open(self) -> None:
        self._endpoint = find_endpoint()
        from tooltrial.models.openai.client import create_chat
        from tooltrial.models.openai.poster import Poster

        self._chat = create_chat(self.name, self.settings, self._endpoint)
        self._poster = Poster(self._chat.root_async_client)

    async def warm(self, prefix: Prefix) -> None:
        self._route(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        import openai

        try:
            draft = await self._route(prefix).send(messages)
        except openai.APIStatusError as error:
            raise refusal(self.name, error.status_code, error.body, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise unreachable(self._endpoint.url, error) from None
        return finish(draft, self.name, prefix, messages)

    async def close(self) -> None:
        if self._chat is not None:
            chat, self._chat = self._chat, None
            await self._poster.close()
            await chat.root_async_client.close()

    def _route(self, prefix: Prefix) -> "ShortCut | Responses":
        route: ShortCut | Responses | None
        chat, route = prefix.cache.get(f"openai:{self.name}", (None, None))
        if route is None or chat is not self.chat:
            route = self._new_route(prefix)
            prefix.cache[f"openai:{self.name}"] = self.chat, route
        return route

    def _new_route(self, prefix: Prefix) -> "ShortCut | Responses":
        from tooltrial.models.openai.responses import Responses
        from tooltrial.models.openai.short_cut import ShortCut

        search = bool(prefix.options.get("builtin_search"))
        if search and not is_served_by_openai(self.name):
            if _QWEN.search(self.name):
                return ShortCut(self.chat, self._poster, prefix, {"enable_search": True})
            raise InputError(f"{self.name} has no built-in search that tooltrial knows: OpenAI's and Qwen's models do.")
        if search or self.chat._use_responses_api({"tools": [write_tool(tool) for tool in prefix.tools[:1]]}):
            return Responses(self.chat, self._poster, prefix, search=search)
        return ShortCut(self.chat, self._poster, prefix, {})

"""A model at OpenAI, or at any endpoint that speaks its API."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.hosted import COMMON_SETTINGS, HostedModel, refusing_bad_settings
from tooltrial.models.ollama import CONTEXT_WARNING, OLLAMA_PORT
from tooltrial.models.openai.endpoint import OPENAI, OPENAI_URL, is_served_by_openai, uses_responses
from tooltrial.models.openai.errors import refusal, unreachable
from tooltrial.models.openai.requests import Requests, wants_reasoning_back
from tooltrial.models.replies import finish, unreadable_call
from tooltrial.records.messages import Message

if TYPE_CHECKING:
    from langchain_openai.chat_models.base import BaseChatOpenAI

    from tooltrial.models.openai.poster import Poster


class OpenAIModel(HostedModel):
    variables = ("OPENAI_",)
    endpoint_variables = OPENAI.url_variables
    known_settings = (*COMMON_SETTINGS, "api")
    _poster: "Poster | None" = None

    @property
    def sampling(self) -> dict[str, Any]:
        return super().sampling | ({"max_output_tokens": limit} if (limit := self.settings.max_output_tokens) else {})

    @property
    def warnings(self) -> list[str]:
        return super().warnings + [CONTEXT_WARNING] * (urlsplit(self._endpoint.url).port == OLLAMA_PORT)

    async def open(self) -> None:
        self._endpoint = endpoint = OPENAI.find(self.settings)
        responses = uses_responses(self.name, endpoint.url, self.settings)
        from langchain_openai import ChatOpenAI

        from tooltrial.models.openai.chat import create_chat
        from tooltrial.models.openai.poster import Poster

        with refusing_bad_settings():
            chat = create_chat(
                ChatOpenAI, self.settings, responses, model=self.name, base_url=endpoint.url, api_key=endpoint.key
            )
        assert chat.http_async_client is not None
        self._poster, self._chat_with_new_limit = Poster(chat.root_async_client, chat.http_async_client), chat
        if chat.max_tokens and not (responses or is_served_by_openai(self.name, endpoint.url)):
            # DeepSeek and Ollama read only the limit's old name, and pass over the new one in silence.
            chat = chat.model_copy(update={"max_tokens": None, "extra_body": {"max_tokens": chat.max_tokens}})
        self._use(chat)

    def through_langchain(self, prefix: Prefix) -> Model | None:
        return None if prefix.options or wants_reasoning_back(self.name, self._endpoint.url) else self._stock

    async def warm(self, prefix: Prefix) -> None:
        self._requests(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        import openai

        assert self._poster is not None, "the model is not open"
        chat, requests = self._chat, self._requests(prefix)
        try:
            response = await self._poster.post(requests.path, requests.body(messages))
        except openai.APIConnectionError as error:
            raise unreachable(self._endpoint.url, error) from None
        if response.is_success:
            return finish(requests.read(response.content), self.name, prefix, messages)
        if chat is not self._chat_with_new_limit and "max_completion_tokens" in response.text:
            self._use(self._chat_with_new_limit)  # one of OpenAI's reasoning models, under another name
            return await self.reply(prefix, messages)
        said, status = response.text.strip(), response.status_code
        with suppress(ValueError, RecursionError):
            said = response.json()
        if draft := unreadable_call(response.text, said):
            return finish(draft, self.name, prefix, messages)
        hint = self._endpoint.hint(status)
        if status in (404, 405) and requests.path == "responses" and self._endpoint.url != OPENAI_URL:
            hint += " If it has no Responses API, add --api chat_completions."
        raise refusal(self.name, status, said, response.headers, hint)

    async def close(self) -> None:
        if self._poster is not None:
            poster, self._poster = self._poster, None
            await poster.close()
            await self._chat.root_async_client.close()

    def _use(self, chat: "BaseChatOpenAI") -> None:
        self._chat = chat
        self._adopt(chat)

    def _requests(self, prefix: Prefix) -> Requests:
        return prefix.derived(self._chat, lambda: Requests(self._chat, self._endpoint.url, prefix))

"""A model at OpenAI, or at any endpoint that speaks its API."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.openai.endpoint import find_endpoint
from tooltrial.models.openai.errors import refusal, unreachable
from tooltrial.models.openai.requests import Requests
from tooltrial.models.replies import finish
from tooltrial.records.messages import Message
from tooltrial.system.errors import InputError, describe
from tooltrial.system.redaction import redact_message

if TYPE_CHECKING:
    from tooltrial.models.openai.poster import Poster

_CONNECT_SECONDS = 10.0


class OpenAIModel(Model):
    variables = ("OPENAI_",)
    endpoint_variables = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
    _poster: "Poster | None" = None

    @property
    def sampling(self) -> dict[str, Any]:
        return self._stock.sampling

    async def open(self) -> None:
        self._endpoint = endpoint = find_endpoint()
        import httpx2
        import openai
        from langchain_openai import ChatOpenAI
        from pydantic import SecretStr

        from tooltrial.models.langchain.model import LangChainModel
        from tooltrial.models.openai.poster import Poster

        settings = self.settings
        try:
            # No limit on connections: the run limits its trials, and a wait here would pass for the model's latency.
            http = openai.DefaultAsyncHttpxClient(
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None)
            )
            self._chat = ChatOpenAI(
                model=self.name,
                base_url=endpoint.url,
                api_key=SecretStr(endpoint.key),
                temperature=settings.temperature,
                max_completion_tokens=settings.max_output_tokens,
                timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, _CONNECT_SECONDS)),
                max_retries=0,
                stream_usage=True,
                openai_proxy=None,
                http_async_client=http,
                client=object(),  # in place of the blocking client, which is slow to build and never used
            )
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            message = f"Check the endpoint, proxy and certificate settings: {describe(error)}"
            raise InputError(redact_message(message)) from None
        self._stock = LangChainModel(self._chat, settings)
        self._poster = Poster(self._chat.root_async_client, http)

    def through_langchain(self, prefix: Prefix) -> Model | None:
        return None if prefix.options else self._stock

    async def warm(self, prefix: Prefix) -> None:
        self._requests(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        import openai

        assert self._poster is not None, "the model is not open"
        requests = self._requests(prefix)
        try:
            response = await self._poster.post(requests.path, requests.body(messages))
        except openai.APIConnectionError as error:
            raise unreachable(self._endpoint.url, error) from None
        if not response.is_success:
            said = response.text.strip()
            with suppress(ValueError, RecursionError):
                said = response.json()
            raise refusal(self.name, response.status_code, said, response.headers)
        return finish(requests.read(response.content), self.name, prefix, messages)

    async def close(self) -> None:
        if self._poster is not None:
            poster, self._poster = self._poster, None
            await poster.close()
            await self._chat.root_async_client.close()

    def _requests(self, prefix: Prefix) -> Requests:
        return prefix.derived(self._chat, lambda: Requests(self._chat, prefix))

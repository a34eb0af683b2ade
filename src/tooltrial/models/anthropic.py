"""Claude at Anthropic, through langchain-anthropic."""

from typing import Any

from tooltrial.models.endpoint import Service
from tooltrial.models.hosted import CLAUDE_OUTPUT_TOKENS, HostedModel, refusing_bad_settings
from tooltrial.system.extras import require_extra

ANTHROPIC = Service(
    url_variables=("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    default_url="https://api.anthropic.com",
    headers_variable="ANTHROPIC_CUSTOM_HEADERS",
    tidy=lambda url: url.removesuffix("/v1"),
)


class AnthropicModel(HostedModel):
    variables = ("ANTHROPIC_",)
    endpoint_variables = ANTHROPIC.url_variables
    _http: Any = None

    async def open(self) -> None:
        require_extra("anthropic", "langchain_anthropic", purpose="An anthropic: model")
        endpoint, settings = ANTHROPIC.find(self.settings), self.settings
        import anthropic
        import httpx2
        from langchain_anthropic import ChatAnthropic

        is_token = endpoint.key_source == "ANTHROPIC_AUTH_TOKEN"
        key: dict[str, Any] = {"api_key": "", "auth_token": endpoint.key} if is_token else {"api_key": endpoint.key}
        with refusing_bad_settings():
            limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
            self._http = anthropic.DefaultAsyncHttpxClient(limits=limits)
            chat: Any = ChatAnthropic(
                model_name=self.name,
                base_url=endpoint.url,
                timeout=settings.timeout,
                max_retries=0,
                anthropic_proxy=None,
                http_async_client=self._http,
                **key,
            )
        chat.max_tokens = settings.max_output_tokens or min(chat.max_tokens, CLAUDE_OUTPUT_TOKENS)
        chat.reasoning_effort = settings.reasoning_effort
        if (chat.profile or {}).get("temperature") is not False:
            chat.temperature = settings.temperature
        self._adopt(chat, endpoint)

    async def close(self) -> None:
        if self._http is not None:
            await self._http.aclose()

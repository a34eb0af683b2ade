"""A ChatOpenAI that makes one attempt."""

import httpx2
import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from tooltrial.models.base import ModelSettings
from tooltrial.models.openai.endpoint import Endpoint
from tooltrial.system.errors import InputError, describe
from tooltrial.system.redaction import redact_message

_CONNECT_SECONDS = 10.0


def create_chat(model: str, settings: ModelSettings, endpoint: Endpoint) -> ChatOpenAI:
    try:
        return ChatOpenAI(
            model=model,
            base_url=endpoint.url,
            api_key=SecretStr(endpoint.key),
            temperature=settings.temperature,
            max_completion_tokens=settings.max_output_tokens,
            timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, _CONNECT_SECONDS)),
            max_retries=0,
            openai_proxy=None,
            http_async_client=_create_http_client(),
            client=object(),  # in place of the blocking client, which is slow to build and never used
        )
    except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
        raise InputError(
            redact_message(f"Check the endpoint, proxy and certificate settings: {describe(error)}")
        ) from None


def _create_http_client() -> httpx2.AsyncClient:
    """No limit on connections: the run limits its trials, and a wait here would pass for the model's latency."""
    return openai.DefaultAsyncHttpxClient(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None))

"""A deployment at Azure OpenAI, through langchain-openai."""

import os
import re
from typing import Any

from tooltrial.models.endpoint import Service
from tooltrial.models.hosted import COMMON_SETTINGS, HostedModel, refusing_bad_settings
from tooltrial.models.openai.endpoint import uses_responses

AZURE = Service(
    url_variables=("AZURE_OPENAI_ENDPOINT",),
    key_variables=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    example_url="https://RESOURCE.openai.azure.com",
    headers_variable="OPENAI_CUSTOM_HEADERS",
    tidy=lambda url: re.sub(r"/openai(/v1)?$", "", url),
)


class AzureModel(HostedModel):
    """On the v1 API, unless OPENAI_API_VERSION asks for a dated one."""

    variables = ("AZURE_OPENAI_", "OPENAI_API_VERSION")
    endpoint_variables = AZURE.url_variables
    known_settings = (*COMMON_SETTINGS, "api")
    _chat: Any = None

    async def open(self) -> None:
        endpoint = AZURE.find(self.settings)
        responses = uses_responses(self.name, endpoint.url, self.settings)
        from langchain_openai import AzureChatOpenAI, ChatOpenAI

        from tooltrial.models.openai.chat import create_chat

        is_dated = re.match(r"\d", os.environ.get("OPENAI_API_VERSION", ""))
        options: dict[str, Any] = {"base_url": f"{endpoint.url}/openai/v1", "api_key": endpoint.key}
        if is_dated:
            is_token = endpoint.key_source == "AZURE_OPENAI_AD_TOKEN"
            options |= {"base_url": f"{endpoint.url}/openai", "azure_endpoint": None}
            options["azure_ad_token"] = endpoint.key if is_token else None
        with refusing_bad_settings():
            kind = AzureChatOpenAI if is_dated else ChatOpenAI
            self._chat = create_chat(kind, self.settings, responses, model=self.name, **options)
        self._adopt(self._chat, endpoint)

    async def close(self) -> None:
        if self._chat is not None:
            await self._chat.root_async_client.close()

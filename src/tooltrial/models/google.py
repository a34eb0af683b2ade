"""Gemini at Google's Gemini API, through langchain-google-genai."""

import json
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tooltrial.models.base import Prefix, Reply
from tooltrial.models.endpoint import Service
from tooltrial.models.history import result_text, with_images_apart
from tooltrial.models.hosted import HostedModel, refusing_bad_settings
from tooltrial.models.schemas import as_object
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError
from tooltrial.system.extras import require_extra

GOOGLE = Service(
    url_variables=("GOOGLE_GEMINI_BASE_URL",),
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    default_url="https://generativelanguage.googleapis.com",
    tidy=lambda url: re.sub(r"/v1(beta)?$", "", url),
)


def _quoted(message: Message) -> Message:
    """LangChain parses a result that looks like JSON, and a long number would then lose digits. This one stays text."""
    from tooltrial.models.langchain.messages import holds_media

    if message.role != "tool" or holds_media(message):
        return message
    return Message(role="tool", call_id=message.call_id, text=json.dumps({"output": result_text(message)}))


class GoogleModel(HostedModel):
    """Always with a key and never on Vertex AI, so the client looks for no other credentials."""

    variables = (*GOOGLE.url_variables, *GOOGLE.key_variables)
    endpoint_variables = GOOGLE.url_variables
    _chat: Any = None

    async def open(self) -> None:
        require_extra("google", "langchain_google_genai", purpose="A google: model")
        for name in ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"):
            if os.environ.get(name, "").lower() in ("true", "1"):
                raise InputError(f"google: is the Gemini API, not Vertex AI. Unset {name}, or pass model= from Python.")
        endpoint, settings = GOOGLE.find(self.settings), self.settings
        from langchain_google_genai import ChatGoogleGenerativeAI

        with refusing_bad_settings():
            self._chat = ChatGoogleGenerativeAI(
                model=self.name,
                base_url=endpoint.url,
                api_key=endpoint.key,
                vertexai=False,
                use_interactions_api=False,
                temperature=None,
                max_tokens=settings.max_output_tokens,
                timeout=settings.timeout,
                max_retries=1,  # it counts attempts
            )
        self._chat.temperature = settings.temperature
        if settings.temperature is not None:
            self._chat.temperature = self._temperature_sent()
        self._chat.reasoning_effort = settings.reasoning_effort
        self._adopt(self._chat, endpoint, self._bind)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        quoted = prefix.derived(self, lambda: replace(prefix, examples=list(map(_quoted, prefix.examples)), cache={}))
        return await super().reply(quoted, list(map(_quoted, with_images_apart(messages))))

    async def close(self) -> None:
        if self._chat is not None:
            await self._chat.aclose()

    def _temperature_sent(self) -> Any:
        """LangChain leaves it out for the newer models, and their profiles do not say so."""
        from langchain_core.messages import HumanMessage

        with warnings.catch_warnings(action="ignore"):
            return self._chat._prepare_request([HumanMessage("?")])["config"].temperature

    def _bind(self, tools: Sequence[ToolDefinition]) -> Any:
        """As JSON Schema. `bind_tools` would drop limits, formats and defaults, and make a string of any free value."""
        from google.genai.types import FunctionDeclaration, Tool

        declarations = [
            FunctionDeclaration(
                name=tool.alias or tool.name,
                description=tool.description or None,
                parameters_json_schema=as_object(tool.input_schema),
            )
            for tool in tools
        ]
        return self._chat.bind(tools=[Tool(function_declarations=declarations)])

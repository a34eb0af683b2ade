"""A model at an Ollama server, through langchain-ollama."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from tooltrial.models.base import Prefix, Reply
from tooltrial.models.endpoint import Service
from tooltrial.models.hosted import HostedModel, refusing_bad_settings
from tooltrial.models.schemas import for_ollama, takes_only_text
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError
from tooltrial.system.extras import require_extra

OLLAMA_PORT = 11434
CONTEXT_WARNING = (
    "Ollama cuts a prompt that exceeds its context without a word, and that context may be only 4,096 tokens. Tools "
    "and long results then count against their arm. Use an ollama: id, and set OLLAMA_CONTEXT_LENGTH, such as to 32768."
)


def _as_url(host: str) -> str:
    """OLLAMA_HOST often has no scheme, and then may have no port."""
    if "://" not in host:
        host = "http://" + re.sub(r"^(\[.*\]|[^:/]+)(?=/|$)", rf"\1:{OLLAMA_PORT}", re.sub("^:", "127.0.0.1:", host))
    return re.sub(r"/(v1|api)$", "", host)


OLLAMA = Service(
    url_variables=("OLLAMA_HOST",),
    key_variables=("OLLAMA_API_KEY",),
    default_url=f"http://127.0.0.1:{OLLAMA_PORT}",
    needs_key=False,
    tidy=_as_url,
)


class OllamaModel(HostedModel):
    variables = ("OLLAMA_",)
    endpoint_variables = OLLAMA.url_variables

    @property
    def sampling(self) -> dict[str, Any]:
        return super().sampling | ({"context_length": self._chat.num_ctx} if self._chat.num_ctx else {})

    @property
    def warnings(self) -> list[str]:
        return [] if self._chat.num_ctx else [CONTEXT_WARNING]

    async def open(self) -> None:
        require_extra("ollama", "langchain_ollama", purpose="An ollama: model")
        endpoint, settings = OLLAMA.find(self.settings), self.settings
        context = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip() or "0"
        if not re.fullmatch("[0-9]{1,9}", context):
            raise InputError(f"OLLAMA_CONTEXT_LENGTH must be a number of tokens, such as 32768, not '{context}'.")
        import httpx
        from langchain_ollama import ChatOllama

        with refusing_bad_settings():
            self._chat = ChatOllama(
                model=self.name,
                base_url=endpoint.url,
                temperature=settings.temperature,
                num_predict=settings.max_output_tokens,
                num_ctx=int(context) or None,
                reasoning=False if settings.reasoning_effort == "none" else settings.reasoning_effort,
                client_kwargs={
                    "timeout": settings.timeout,
                    "headers": {"Authorization": f"Bearer {endpoint.key}"},
                    # ChatOllama cannot be closed, so it keeps no connection.
                    "limits": httpx.Limits(max_connections=None, max_keepalive_connections=0),
                },
            )
        self._adopt(self._chat, endpoint, self._bind)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        """ChatOllama makes a list or an object of any string that looks like one. This makes it a string again."""
        from tooltrial.models.langchain.messages import as_checked

        reply = await super().reply(prefix, messages)
        schemas = {tool.alias or tool.name: tool.input_schema for tool in prefix.tools}
        for call in reply.message.calls:
            for name, value in call.args.items():
                if isinstance(value, list | dict) and takes_only_text(schemas.get(call.name, {}), name):
                    call.args[name] = json.dumps(value, ensure_ascii=False)
        if reply.message.source is not None:
            reply.message.source = as_checked(reply.message.source, reply.message)
        return reply

    def _bind(self, tools: Sequence[ToolDefinition]) -> Any:
        from tooltrial.models.openai.completions import write_tool

        return self._chat.bind_tools([write_tool(for_ollama(tool)) for tool in tools])

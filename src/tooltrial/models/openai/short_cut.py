"""Chat completions, posted as ready JSON through the ChatOpenAI's own SDK client.

The stock path converts, transforms and encodes every tool again for each request, and builds two layers of
objects from each reply. tests/models/test_short_cut.py holds this path's requests and results equal to its.
"""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI

from tooltrial.models.base import Prefix
from tooltrial.models.openai.bodies import read_body
from tooltrial.models.openai.completions import read_completion, write_message, write_tool
from tooltrial.models.replies import Draft
from tooltrial.records.messages import Message

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class ShortCut:
    """Requests that share a prefix, which is encoded once."""

    def __init__(self, chat: ChatOpenAI, prefix: Prefix, extra_body: dict[str, Any]) -> None:
        self._client = chat.root_async_client
        self._model = chat.model_name
        # ChatOpenAI still decides the parameters, and the role of the system prompt.
        body = chat._get_request_payload([SystemMessage(prefix.system)] if prefix.system else [], **extra_body)
        opening = body.pop("messages") + [write_message(message, self._model) for message in prefix.examples]
        if prefix.tools:
            body["tools"] = [write_tool(tool) for tool in prefix.tools]
        self._head = _encode(body)[:-1] + b',"messages":' + _encode(opening)[:-1] + (b"," if opening else b"")

    async def send(self, messages: Sequence[Message]) -> Draft:
        tail = _encode([write_message(message, self._model) for message in messages])[1:]
        content = await self._client.post("/chat/completions", content=self._head + tail + b"}", cast_to=bytes)
        return read_body(self._model, content, read_completion)


def _encode(data: object) -> bytes:
    return _ENCODER.encode(data).encode(errors="replace")

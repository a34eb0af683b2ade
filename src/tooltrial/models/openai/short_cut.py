"""Chat completions, posted as ready JSON.

The stock path converts, transforms and encodes every tool again for each request, and builds two layers of
objects from each reply. tests/models/test_short_cut.py holds this path's requests and results equal to its.
"""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI

from tooltrial.models.base import Prefix
from tooltrial.models.openai.bodies import read_body
from tooltrial.models.openai.completions import read_completion, write_message, write_tool
from tooltrial.models.openai.poster import Poster, encode
from tooltrial.models.replies import Draft
from tooltrial.records.messages import Message


class ShortCut:
    """Requests that share a prefix, which is encoded once."""

    def __init__(self, chat: ChatOpenAI, poster: Poster, prefix: Prefix, extra_body: dict[str, Any]) -> None:
        self._poster = poster
        self._model = chat.model_name
        # ChatOpenAI still decides the parameters, and the role of the system prompt.
        body = chat._get_request_payload([SystemMessage(prefix.system)] if prefix.system else [], **extra_body)
        opening = body.pop("messages") + [write_message(message, self._model) for message in prefix.examples]
        if prefix.tools:
            body["tools"] = [write_tool(tool) for tool in prefix.tools]
        self._head = encode(body)[:-1] + b',"messages":' + encode(opening)[:-1] + (b"," if opening else b"")

    async def send(self, messages: Sequence[Message]) -> Draft:
        tail = encode([write_message(message, self._model) for message in messages])[1:]
        content = await self._poster.post("/chat/completions", self._head + tail + b"}")
        return read_body(self._model, content, read_completion)

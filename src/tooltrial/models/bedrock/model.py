"""A model on Amazon Bedrock: by its id, an inference profile or an ARN."""

from collections.abc import Sequence
from typing import Any

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.hosted import HostedModel, refuse_search
from tooltrial.models.schemas import is_nova
from tooltrial.records.messages import Message
from tooltrial.system.concurrency import in_thread


class BedrockModel(HostedModel):
    variables = ("AWS_", "BEDROCK_")
    endpoint_variables = ("AWS_ENDPOINT_URL",)
    _client: Any = None

    async def open(self) -> None:
        from tooltrial.models.bedrock.client import create_client

        self._client = await in_thread(lambda: create_client(self.name, self.settings))
        from tooltrial.models.bedrock.converse import ConverseModel, add_hooks, create_chat
        from tooltrial.models.bedrock.nova import ForNova

        add_hooks(self._client)
        chat = create_chat(self.name, self.settings, self._client)
        self._adopt(chat)
        ways: list[Model] = [ConverseModel(chat, self.settings), self._stock]
        self._direct, self._streaming = (ForNova(way) if is_nova(self.name) else way for way in ways)

    def through_langchain(self, prefix: Prefix) -> Model:
        return self._streaming

    async def warm(self, prefix: Prefix) -> None:
        refuse_search(self.name, prefix)
        await self._direct.warm(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        return await self._direct.reply(prefix, messages)

    async def close(self) -> None:
        if self._client is not None:
            self._client.close()

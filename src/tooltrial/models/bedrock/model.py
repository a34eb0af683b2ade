"""A model on Amazon Bedrock: by its id, an inference profile or an ARN."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.replies import finish
from tooltrial.records.messages import Message
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError

if TYPE_CHECKING:
    from langchain_aws import ChatBedrockConverse

    from tooltrial.models.bedrock.converse import Converse


class BedrockModel(Model):
    _chat: "ChatBedrockConverse | None" = None

    @property
    def chat(self) -> "ChatBedrockConverse":
        assert self._chat is not None, "the model is not open"
        return self._chat

    @property
    def sampling(self) -> dict[str, Any]:
        sent = {"temperature": self.chat.temperature, "max_output_tokens": self.chat.max_tokens}
        return {name: value for name, value in sent.items() if value is not None}

    async def open(self) -> None:
        from tooltrial.models.bedrock.client import create_client

        client = await in_thread(lambda: create_client(self.name, self.settings))
        from tooltrial.models.bedrock.converse import create_chat

        self._chat = create_chat(self.name, self.settings, client)

    async def warm(self, prefix: Prefix) -> None:
        self._converse(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        converse = self._converse(prefix)
        # boto3 blocks. A thread for each request has no pool to wait for, and a cancelled one cannot delay exit.
        draft = await in_thread(lambda: converse.send(messages))
        return finish(draft, self.name, prefix, messages)

    async def close(self) -> None:
        if self._chat is not None:
            chat, self._chat = self._chat, None
            chat.client.close()

    def _converse(self, prefix: Prefix) -> "Converse":
        chat, converse = prefix.cache.get(f"bedrock:{self.name}", (None, None))
        if chat is not self.chat:
            converse = self._new_converse(prefix)
            prefix.cache[f"bedrock:{self.name}"] = self.chat, converse
        return cast("Converse", converse)

    def _new_converse(self, prefix: Prefix) -> "Converse":
        from tooltrial.models.bedrock.converse import Converse

        if prefix.options.get("builtin_search"):
            raise InputError(f"{self.name} has no built-in search that tooltrial knows: OpenAI's and Qwen's models do.")
        return Converse(self.chat, prefix)

"""A model on Amazon Bedrock: by its id, an inference profile or an ARN."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.replies import finish
from tooltrial.records.messages import Message
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError

if TYPE_CHECKING:
    from tooltrial.models.bedrock.converse import Converse


class BedrockModel(Model):
    variables = ("AWS_", "BEDROCK_")
    endpoint_variables = ("AWS_ENDPOINT_URL",)
    _client: Any = None

    @property
    def sampling(self) -> dict[str, Any]:
        return self._stock.sampling

    async def open(self) -> None:
        from tooltrial.models.bedrock.client import create_client

        self._client = await in_thread(lambda: create_client(self.name, self.settings))
        from tooltrial.models.bedrock.converse import add_hooks, create_chat
        from tooltrial.models.langchain.model import LangChainModel

        add_hooks(self._client)
        self._chat = create_chat(self.name, self.settings, self._client)
        self._stock = LangChainModel(self._chat, self.settings)

    def through_langchain(self, prefix: Prefix) -> Model:
        return self._stock

    async def warm(self, prefix: Prefix) -> None:
        self._converse(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        converse = self._converse(prefix)
        # boto3 blocks. A thread for each request has no pool to wait for, and a cancelled one cannot delay exit.
        draft = await in_thread(lambda: converse.send(messages))
        return finish(draft, self.name, prefix, messages)

    async def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _converse(self, prefix: Prefix) -> "Converse":
        from tooltrial.models.bedrock.converse import Converse

        if prefix.options.get("builtin_search"):
            raise InputError(f"{self.name} has no built-in search that tooltrial knows: OpenAI's and Qwen's models do.")
        return prefix.derived(self._chat, lambda: Converse(self._chat, prefix))

"""Any LangChain chat model as one of ours. Its own callbacks fire, and it streams where a stream is asked for."""

from collections.abc import Sequence
from typing import Any

from langchain_core.exceptions import (
    ModelAuthenticationError,
    ModelError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from tooltrial.models.base import CHAT_MODEL_PREFIX, Model, ModelFailure, ModelSettings, Prefix, Reply
from tooltrial.models.failures import failure, kind_of_status
from tooltrial.models.history import legal_name
from tooltrial.models.langchain.messages import as_checked, for_provider, system_messages, usage_of
from tooltrial.models.openai.completions import write_tool
from tooltrial.models.replies import CUT_OFF, FILTERED, Draft, DraftCall, finish
from tooltrial.records.messages import Message
from tooltrial.system.errors import InputError, describe

_PROVIDERS = {"aws": "bedrock", "google_genai": "google"}
_ENDING_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


def id_of(chat: BaseChatModel) -> str:
    """Such as `langchain:openai:gpt-6-luna`; its price is looked up by the last two parts."""
    package = type(chat).__module__.partition(".")[0].removeprefix("langchain_")
    names = (getattr(chat, key, None) for key in ("model_name", "model", "model_id"))
    name = next((name for name in names if isinstance(name, str) and name), type(chat).__name__)
    return f"{CHAT_MODEL_PREFIX}{_PROVIDERS.get(package, package)}:{name}"


class LangChainModel(Model):
    def __init__(self, chat: BaseChatModel, settings: ModelSettings) -> None:
        super().__init__(id_of(chat).split(":", 2)[2], settings)
        self._chat = chat

    @property
    def sampling(self) -> dict[str, Any]:
        sent = {"temperature": "temperature", "max_output_tokens": "max_tokens"}
        return {
            name: value
            for name, key in sent.items()
            if isinstance(value := getattr(self._chat, key, None), int | float)
        }

    def through_langchain(self, prefix: Prefix) -> Model:
        return self

    async def warm(self, prefix: Prefix) -> None:
        self._bound(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        request = [*system_messages(prefix.system), *map(_sendable, (*prefix.examples, *messages))]
        chat = self._bound(prefix)
        try:
            written = await chat.ainvoke(request)
        except Exception as error:
            if (known := self._failure(error)) is None:
                raise
            raise known from error
        details = written.response_metadata
        endings = {str(details.get(key)).lower() for key in _ENDING_KEYS}
        endings.add((details.get("incomplete_details") or {}).get("reason", ""))
        calls = [DraftCall(c["id"], c["name"], c["args"]) for c in (*written.tool_calls, *written.invalid_tool_calls)]
        draft = Draft(str(written.text), calls, usage_of(written))
        draft.cut_off, draft.filtered = bool(endings & CUT_OFF), bool(endings & FILTERED)
        reply = finish(draft, self.name, prefix, messages)
        reply.message.source = as_checked(written, reply.message)
        return reply

    def _bound(self, prefix: Prefix) -> Any:
        return prefix.derived(self, lambda: self._bind(prefix))

    def _bind(self, prefix: Prefix) -> Any:
        if prefix.options.get("builtin_search"):
            raise InputError("The builtin arm needs a model id, not a chat model.")
        try:
            return self._chat.bind_tools(list(map(write_tool, prefix.tools))) if prefix.tools else self._chat
        except NotImplementedError:
            raise InputError(f"{type(self._chat).__name__} cannot call tools: it has no bind_tools.") from None

    def _failure(self, error: Exception) -> ModelFailure | None:
        """By its HTTP status, else by LangChain's class for it. Any other error says nothing about the model."""
        message, response = f"{self.name} failed: {describe(error)}", getattr(error, "response", None)
        http = response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}
        status = getattr(error, "status_code", None) or http.get("HTTPStatusCode")
        if isinstance(status, int):
            return failure(kind_of_status(status, message), message, getattr(response, "headers", None))
        if isinstance(error, ConnectionError | TimeoutError) or getattr(error, "is_retryable", False):
            return failure("unavailable", message)
        if isinstance(error, ModelError):
            is_key = isinstance(error, ModelAuthenticationError | ModelPermissionDeniedError | ModelNotFoundError)
            return failure("fatal" if is_key else "rejected", message)
        return None


def _sendable(message: Message) -> BaseMessage:
    """The original, with its images and signed reasoning, unless a provider would refuse its calls."""
    is_sound = all(call.malformed is None and call.name == legal_name(call.name) for call in message.calls)
    return message.source if isinstance(message.source, BaseMessage) and is_sound else for_provider(message)

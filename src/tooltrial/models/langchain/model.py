"""Any LangChain chat model as one of ours. Its own callbacks fire, and it streams where a stream is asked for."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.exceptions import (
    ModelAuthenticationError,
    ModelError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from tooltrial.models.base import CHAT_MODEL_PREFIX, Model, ModelFailure, ModelSettings, Prefix, Reply
from tooltrial.models.endpoint import Endpoint
from tooltrial.models.failures import failure, kind_of_refusal
from tooltrial.models.history import legal_name, result_text, with_images_apart
from tooltrial.models.langchain.messages import as_checked, for_provider, holds_media, system_messages, usage_of
from tooltrial.models.openai.completions import write_tool
from tooltrial.models.replies import Draft, DraftCall, ending_of_response, finish, unreadable_call
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError, describe

Binder = Callable[[Sequence[ToolDefinition]], Any]
"""In place of the chat model's `bind_tools`."""
_PROVIDERS = {"aws": "bedrock", "google_genai": "google"}
_ENDING_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_SAMPLING_KEYS = {
    "temperature": "temperature",
    "max_tokens": "max_output_tokens",
    "max_output_tokens": "max_output_tokens",
    "num_predict": "max_output_tokens",
}
_GOOGLE_PAUSE = re.compile(r"""retryDelay['"]: ['"]([\d.]+)s""")


def id_of(chat: BaseChatModel) -> str:
    """Such as `langchain:openai:gpt-6-luna`; its price is looked up by the last two parts."""
    package = type(chat).__module__.partition(".")[0].removeprefix("langchain_")
    names = (getattr(chat, key, None) for key in ("model_name", "model", "model_id"))
    name = next((name for name in names if isinstance(name, str) and name), type(chat).__name__)
    return f"{CHAT_MODEL_PREFIX}{_PROVIDERS.get(package, package)}:{name}"


class LangChainModel(Model):
    """With an `endpoint`, the chat model is one that we built, so any error in it is that endpoint's doing."""

    def __init__(
        self, chat: BaseChatModel, settings: ModelSettings, endpoint: Endpoint | None = None, bind: Binder | None = None
    ) -> None:
        super().__init__(id_of(chat).split(":", 2)[2], settings)
        self._chat, self._endpoint = chat, endpoint
        self._bind_tools = bind or (lambda tools: chat.bind_tools(list(map(write_tool, tools))))
        # A profile speaks of the model. OpenAI's Chat Completions takes no image in a result, whatever the model.
        is_chat_completions = not getattr(chat, "use_responses_api", True)
        self._takes_images_in_results = (chat.profile or {}).get("image_tool_message") and not is_chat_completions

    @property
    def sampling(self) -> dict[str, Any]:
        sent = {name: getattr(self._chat, key) for key, name in _SAMPLING_KEYS.items() if hasattr(self._chat, key)}
        api = {"api": "responses"} if getattr(self._chat, "use_responses_api", None) else {}
        return {name: value for name, value in sent.items() if isinstance(value, int | float)} | api

    @property
    def takes_images(self) -> bool:
        return bool((self._chat.profile or {}).get("image_inputs"))

    def through_langchain(self, prefix: Prefix) -> Model:
        return self

    async def warm(self, prefix: Prefix) -> None:
        self._bound(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        sent = messages if self._takes_images_in_results else with_images_apart(messages)
        request = [*system_messages(prefix.system), *map(_sendable, (*prefix.examples, *sent))]
        chat = self._bound(prefix)
        try:
            written = await chat.ainvoke(request)
        except Exception as error:
            body = getattr(error, "body", None)
            if draft := unreadable_call(f"{error} {body}", body):
                return finish(draft, self.name, prefix, messages)
            if (known := self._failure(error)) is None:
                raise
            raise known from error
        draft = _read(written)
        if self._endpoint and draft.ending in ("", "error", "failed"):
            raise failure("unavailable", f"The endpoint's reply for {self.name} has no end.", usage=draft.usage)
        reply = finish(draft, self.name, prefix, messages)
        reply.message.source = as_checked(written, reply.message)
        return reply

    def _bound(self, prefix: Prefix) -> Any:
        return prefix.derived(self, lambda: self._bind(prefix))

    def _bind(self, prefix: Prefix) -> Any:
        if prefix.options.get("builtin_search"):
            raise InputError("The builtin arm needs a model id, not a chat model.")
        try:
            return self._bind_tools(prefix.tools) if prefix.tools else self._chat
        except NotImplementedError:
            raise InputError(f"{type(self._chat).__name__} cannot call tools: it has no bind_tools.") from None

    def _failure(self, error: Exception) -> ModelFailure | None:
        """By its HTTP status, else by LangChain's class for it. None where it says nothing about the model."""
        message = f"{self.name} failed: {describe(error)}"
        for one in (error, error.__cause__):
            response = getattr(one, "response", None)
            http = response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}
            status = getattr(one, "status_code", None) or http.get("HTTPStatusCode") or getattr(one, "code", None)
            if isinstance(status, int) and 300 <= status < 600:
                pause = _GOOGLE_PAUSE.search(message)
                headers = {"retry-after": pause[1]} if pause else getattr(response, "headers", None)
                hint = self._endpoint.hint(status) if self._endpoint else ""
                kind = kind_of_refusal(status, f"{getattr(one, 'code', '')} {message}")
                return failure(kind, f"{message[:4000]}{hint}", headers)
        if isinstance(error, ModelError) and not error.is_retryable:
            is_key = isinstance(error, ModelAuthenticationError | ModelPermissionDeniedError | ModelNotFoundError)
            return failure("fatal" if is_key else "rejected", message)
        if self._endpoint:
            return failure("unavailable", f"No answer from {self._endpoint.url}. {message}")
        is_outage = isinstance(error, ConnectionError | TimeoutError) or getattr(error, "is_retryable", False)
        return failure("unavailable", message) if is_outage else None


def _read(written: AIMessage) -> Draft:
    details = written.response_metadata
    endings = [details.get(key) for key in _ENDING_KEYS]
    endings.append(ending_of_response(details.get("status"), details.get("incomplete_details")))
    endings.append((details.get("prompt_feedback") or {}).get("block_reason") and "content_filter")
    thoughts = [block.get("reasoning") for block in written.content_blocks if block["type"] == "reasoning"]
    return Draft(
        text=str(written.text),
        calls=[DraftCall(c["id"], c["name"], c["args"]) for c in (*written.tool_calls, *written.invalid_tool_calls)],
        usage=usage_of(written),
        reasoning=[{"type": "inline", "text": thought} for thought in thoughts if thought],
        ending=str(next(filter(None, endings), "")).lower(),
    )


def _sendable(message: Message) -> BaseMessage:
    """The original, with its files and signed reasoning, unless a provider would refuse or misread it."""
    is_sound = all(call.malformed is None and call.name == legal_name(call.name) for call in message.calls)
    if message.role == "tool":
        is_sound = holds_media(message) or result_text(message) == message.text
    return message.source if isinstance(message.source, BaseMessage) and is_sound else for_provider(message)

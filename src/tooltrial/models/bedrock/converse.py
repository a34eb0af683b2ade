"""Requests and replies of the Converse API, through ChatBedrockConverse.

It would rewrite every schema for each request, and drop parts such as `"default": null`; botocore would then walk them
all again. So the tools are encoded once. tests/models/test_stock_paths.py holds the requests and results equal to its.
"""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import AIMessage, BaseMessage
from langsmith import tracing_context

from tooltrial.models.base import Model, ModelSettings, Prefix, Reply
from tooltrial.models.bedrock.errors import bedrock_failure
from tooltrial.models.failures import unreadable
from tooltrial.models.history import own_reasoning, result_text, with_images_apart
from tooltrial.models.hosted import CLAUDE_OUTPUT_TOKENS, check_effort
from tooltrial.models.langchain.messages import for_provider, system_messages
from tooltrial.models.replies import Draft, DraftCall, finish, unreadable_call, usage_from
from tooltrial.models.schemas import bedrock_schema, is_claude, is_nova
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.usage import Usage
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError

_LEGAL_ID = re.compile(r"[a-zA-Z0-9_.:-]{1,64}")
_SET_ASIDE = "tooltrial_calls_and_usage"
_UNREADABLE = (ResponseParserError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
_is_ours = ContextVar("is_ours", default=False)


def create_chat(model: str, settings: ModelSettings, client: Any) -> ChatBedrockConverse:
    # An ARN may hide its model. Looking that up would need a further permission, and Converse does not need it.
    base_model = model.rpartition("/")[2] if model.startswith("arn:") else model
    vendor, _, name = re.sub(r"^[a-z-]+\.(?=[a-z0-9]+\.[a-z])", "", base_model).partition(".")
    build = partial(
        ChatBedrockConverse,
        model=model,
        base_model=f"{vendor}.{name}" if name else vendor,
        provider=vendor if name else "unknown",
        client=client,
        bedrock_client=client,  # never called, once the base model is given
        max_tokens=settings.max_output_tokens,
    )
    chat = build()
    profile = chat.profile or {}
    if effort := settings.reasoning_effort:
        if not profile.get("reasoning_effort_levels"):
            raise InputError(f"{model} takes no reasoning_effort on Bedrock, as far as langchain-aws knows.")
        check_effort(model, chat, effort)
        chat = build(reasoning_effort=cast(Any, effort))
    if is_claude(model) and not chat.max_tokens and (highest := profile.get("max_output_tokens")):
        chat.max_tokens = min(highest, CLAUDE_OUTPUT_TOKENS)  # with none, Bedrock stops it at 4,096
    if profile.get("temperature") is not False:
        chat.temperature = settings.temperature
    return chat


def add_hooks(client: Any) -> None:
    """All but the first act only on requests that `Converse` sends."""
    client.meta.events.register("before-parameter-build.bedrock-runtime", _drop_status)
    client.meta.events.register("before-parameter-build.bedrock-runtime.Converse", _take_tools_out)
    client.meta.events.register("before-call.bedrock-runtime.Converse", _put_tools_in)
    client.meta.events.register("after-call.bedrock-runtime.Converse", _set_aside)


class ConverseModel(Model):
    def __init__(self, chat: ChatBedrockConverse, settings: ModelSettings) -> None:
        super().__init__(chat.model_id, settings)
        self._chat = chat

    async def warm(self, prefix: Prefix) -> None:
        self._converse(prefix)

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        converse = self._converse(prefix)
        # boto3 blocks. A thread for each request has no pool to wait for, and a cancelled one cannot delay exit.
        draft = await in_thread(lambda: converse.send(messages))
        return finish(draft, self.name, prefix, messages)

    def _converse(self, prefix: Prefix) -> "Converse":
        return prefix.derived(self._chat, lambda: Converse(self._chat, prefix))


class Converse:
    """Requests that share a prefix."""

    def __init__(self, chat: ChatBedrockConverse, prefix: Prefix) -> None:
        self._chat = chat
        self._has_tools = bool(prefix.tools)
        # LangChain hands bytes on untouched, and the hooks carry them past botocore's serialiser.
        tools = [_write_tool(tool, chat.model_id) for tool in prefix.tools]
        self._options: dict[str, Any] = {"toolConfig": json.dumps({"tools": tools}).encode()} if tools else {}
        self._opening = system_messages(prefix.system) + self._write(prefix.examples)

    def send(self, messages: Sequence[Message]) -> Draft:
        """Blocks until the reply has come. Run it in a context of its own."""
        request = self._opening + self._write(messages)
        _is_ours.set(True)
        try:
            with tracing_context(enabled=False):  # the agent reports the turn, with its calls and tokens
                reply = self._chat.invoke(request, {"callbacks": []}, **self._options)
        except (BotoCoreError, ClientError) as error:
            if draft := unreadable_call(str(error)):
                return draft
            raise bedrock_failure(self._chat.model_id, error) from None
        except _UNREADABLE as error:
            raise unreadable(error, f"Bedrock's reply for {self._chat.model_id} is unreadable: {error}") from None
        return _read(reply)

    def _write(self, messages: Sequence[Message]) -> list[BaseMessage]:
        sent = messages if _takes_rich_results(self._chat.model_id) else with_images_apart(messages)
        return [self._write_message(message) for message in sent]

    def _write_message(self, message: Message) -> BaseMessage:
        message = _with_legal_ids(message) if self._has_tools else _as_plain_text(message)
        if message.role != "tool" and not (message.text.strip() or message.calls):
            return for_provider(Message(role=message.role, text="(nothing)"))
        reasoning = own_reasoning(message, self._chat.model_id, "reasoning_content")
        return for_provider(message, [_recoded(block, base64.b64decode) for block in reasoning])


def _write_tool(tool: ToolDefinition, model: str) -> dict[str, Any]:
    name = tool.alias or tool.name
    # A blank description is refused, and some models refuse a missing one.
    description = tool.description if tool.description.strip() else name
    schema = bedrock_schema(tool.input_schema, model)
    return {"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}}


def _with_legal_ids(message: Message) -> Message:
    """Examples and other providers' turns may have ids that Bedrock refuses."""

    def legal(call_id: str) -> str:
        return call_id if _LEGAL_ID.fullmatch(call_id) else hashlib.sha256(ascii(call_id).encode()).hexdigest()[:24]

    if message.role == "tool":
        return message.model_copy(update={"call_id": legal(message.call_id or "")})
    calls = [call.model_copy(update={"id": legal(call.id)}) for call in message.calls]
    return message.model_copy(update={"calls": calls}) if calls else message


def _as_plain_text(message: Message) -> Message:
    """Bedrock refuses earlier calls and results in a request that offers no tools."""
    if message.role == "tool":
        return Message(role="user", text=f"Tool result: {result_text(message)}", images=message.images)
    calls = [f"Called {call.name} with {json.dumps(call.args, ensure_ascii=False)}" for call in message.calls]
    return Message(role=message.role, text="\n".join([message.text, *calls]).strip()) if calls else message


def _takes_rich_results(model: str) -> bool:
    """Only these read a status or an image in a tool's result, and other models may refuse them."""
    return is_nova(model) or is_claude(model)


def _drop_status(params: dict[str, Any], **_: Any) -> None:
    if not _takes_rich_results(params["modelId"]):
        for block in (block for message in params["messages"] for block in message["content"]):
            block.get("toolResult", {}).pop("status", None)


def _take_tools_out(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context["encoded_tools"] = params.pop("toolConfig", None) if _is_ours.get() else None


def _put_tools_in(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    if tools := context["encoded_tools"]:
        params["body"] = params["body"].removesuffix(b"}") + b', "toolConfig": ' + tools + b"}"


def _set_aside(parsed: dict[str, Any], **_: Any) -> None:
    """Runs before LangChain reads a reply: it raises on missing usage, and on a call with no id or odd arguments."""
    message = parsed.get("output", {}).get("message")
    if message is not None and _is_ours.get():
        blocks = message.get("content", [])
        message["content"] = [block for block in blocks if "toolUse" not in block]
        parsed[_SET_ASIDE] = [block["toolUse"] for block in blocks if "toolUse" in block], parsed.get("usage", {})
        parsed["usage"] = {}


def _read(reply: AIMessage) -> Draft:
    uses, counts = reply.response_metadata[_SET_ASIDE]
    calls = [DraftCall(use.get("toolUseId"), use.get("name"), use.get("input")) for use in uses]
    reasoning = [block for block in reply.content if isinstance(block, dict) and "reasoning_content" in block]
    return Draft(
        text=reply.text,
        calls=calls,
        usage=_read_usage(counts),
        reasoning=[_recoded(block, lambda data: base64.b64encode(data).decode()) for block in reasoning],
        ending=str(reply.response_metadata.get("stopReason")),
    )


def _read_usage(counts: dict[str, Any]) -> Usage | None:
    """Bedrock's input count leaves out the cache's."""
    fresh = counts.get("inputTokens")
    read, written = counts.get("cacheReadInputTokens", 0), counts.get("cacheWriteInputTokens", 0)
    if not (isinstance(fresh, int) and isinstance(read, int) and isinstance(written, int)):
        return None
    return usage_from(fresh + read + written, counts.get("outputTokens"), read, written)


def _recoded(block: dict[str, Any], recode: Callable[[Any], object]) -> dict[str, Any]:
    """Redacted reasoning is bytes, and a record holds only text."""
    content = block["reasoning_content"]
    if "redacted_content" not in content:
        return block
    return {**block, "reasoning_content": {**content, "redacted_content": recode(content["redacted_content"])}}

"""ChatBedrockConverse without its callbacks, and with the tools' JSON encoded once.

The stock path rewrites every schema for each request, and drops parts such as `"default": null`; botocore then
walks them all again. tests/models/test_short_cut.py holds this path's requests and results equal to its.
"""

import json
from typing import Any, cast

from langchain_aws import ChatBedrockConverse
from langchain_core.messages import AIMessage, BaseMessage


def add_hooks(client: Any) -> None:
    client.meta.events.register("before-parameter-build.bedrock-runtime.Converse", _take_tools_out)
    client.meta.events.register("before-call.bedrock-runtime.Converse", _put_tools_in)


class ShortCut:
    """For a chat whose client has been through `add_hooks`."""

    def __init__(self, chat: ChatBedrockConverse, tools: list[dict[str, Any]]) -> None:
        self._chat = chat
        # LangChain hands bytes on untouched, and the two hooks carry them past botocore's serialiser.
        self._options: dict[str, Any] = {"toolConfig": json.dumps({"tools": tools}).encode()} if tools else {}

    def invoke(self, messages: list[BaseMessage]) -> AIMessage:
        return cast(AIMessage, self._chat._generate(messages, **self._options).generations[0].message)


def _take_tools_out(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context["encoded_tools"] = params.pop("toolConfig", None)


def _put_tools_in(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    if tools := context["encoded_tools"]:
        params["body"] = params["body"].removesuffix(b"}") + b', "toolConfig": ' + tools + b"}"

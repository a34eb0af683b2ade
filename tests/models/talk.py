"""Small pieces of a conversation."""

import pytest

from tooltrial.models.base import ModelFailure, Prefix
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition

CLAUDE = "bedrock:us.anthropic.claude-sonnet-4-20250514-v1:0"
QUESTION = [Message(role="user", text="What is 1 + 2?")]
NUMBERS = {"type": "object", "properties": {"a": {"type": "number"}, "b": {"type": "number"}}}


def only(*providers):
    """Which of them the fixture `any_server` serves."""
    return pytest.mark.parametrize("any_server", providers, indirect=True)


def tool(name="add", schema=NUMBERS, description="Adds."):
    return ToolDefinition(name=name, alias=name, description=description, input_schema=schema)


def with_add(**fields):
    return Prefix(system="Be brief.", tools=[tool()], **fields)


def answered(messages, reply, text="3", is_error=False):
    """The conversation after each of the reply's calls has had this result."""
    results = [Message(role="tool", call_id=call.id, text=text, is_error=is_error) for call in reply.message.calls]
    return [*messages, reply.message, *results]


async def failure_of(model, prefix=None):
    with pytest.raises(ModelFailure) as caught:
        await model.reply(prefix or with_add(), QUESTION)
    return caught.value


def sent_schemas(request):
    if "toolConfig" in request.body:
        return [one["toolSpec"]["inputSchema"]["json"] for one in request.body["toolConfig"]["tools"]]
    return [one["function"]["parameters"] for one in request.body["tools"]]

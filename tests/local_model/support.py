from contextlib import asynccontextmanager

from tooltrial.models.base import ModelSettings
from tooltrial.models.local.model import LocalModel
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.tools import ToolDefinition

ADD = ToolDefinition(
    name="add",
    alias="add",
    description="Add two numbers.",
    input_schema={
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "required": ["a", "b"],
    },
)


@asynccontextmanager
async def opened(name, **settings):
    model = LocalModel(str(name), ModelSettings(**{"max_output_tokens": 12, **settings}))
    await model.open()
    try:
        yield model
    finally:
        await model.close()


def ask(text):
    return [Message(role="user", text=text)]


def worked_sums(*pairs):
    """Examples that even the small model can follow."""
    messages = []
    for number, (a, b) in enumerate(pairs):
        call = CallRequest(id=f"example{number}", name="add", args={"a": a, "b": b})
        messages += [
            *ask(f"Add {a} and {b}."),
            Message(role="assistant", calls=[call]),
            Message(role="tool", call_id=call.id, text=str(a + b)),
            Message(role="assistant", text=f"The answer is {a + b}."),
        ]
    return messages

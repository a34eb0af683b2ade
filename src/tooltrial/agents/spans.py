"""A trial's spans, under OpenTelemetry's GenAI and MCP conventions. Each is described once its work has ended."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall, Trial, Turn
from tooltrial.system.tracing.spans import Span, Tracer

_PROVIDERS = {"bedrock": "aws.bedrock", "google": "gcp.gemini", "azure": "azure.ai.openai"}


@contextmanager
def agent_span(tracer: Tracer, trial: Trial, tools: Sequence[ToolDefinition]) -> Iterator[Span]:
    with tracer.span(f"invoke_agent {trial.arm}", "INTERNAL") as span:
        trial.trace_id = span.trace_id
        span.set(
            {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": trial.arm,
                "tooltrial.task.id": trial.task_id,
                "tooltrial.trial.id": trial.id,
                "tooltrial.repeat": trial.repeat,
            }
        )
        if span.wants_content:
            span.set_content("gen_ai.input.messages", [_message(message) for message in trial.messages])
            span.set_content("gen_ai.tool.definitions", [_definition(tool) for tool in tools])
        yield span
        span.set({"tooltrial.end": trial.end})
        if trial.end != "answered":
            span.fail(trial.end, trial.error)
        elif span.wants_content:
            span.set_content("gen_ai.output.messages", [_reply(Message(role="assistant", text=trial.answer or ""))])


@contextmanager
def model_span(parent: Span, system: str, messages: Sequence[Message], turn: Turn) -> Iterator[None]:
    """The work adds the reply to `messages`."""
    provider, _, model = turn.model.partition(":")
    with parent.child(f"chat {model}", "CLIENT") as span:
        span.set(
            {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
                "gen_ai.request.model": model,
            }
        )
        if span.wants_content:
            span.set_content("gen_ai.system_instructions", [{"type": "text", "content": system}])
            span.set_content("gen_ai.input.messages", [_message(message) for message in messages])
        yield
        if usage := turn.usage:
            span.set(
                {
                    "gen_ai.usage.input_tokens": usage.input_tokens,
                    "gen_ai.usage.output_tokens": usage.output_tokens,
                    "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens or None,
                    "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens or None,
                }
            )
        if span.wants_content:
            span.set_content("gen_ai.output.messages", [_reply(messages[-1])])


@contextmanager
def tool_span(parent: Span, call: ToolCall) -> Iterator[dict[str, str]]:
    """Yields the call's `_meta`. A native call crosses no process, so it carries nothing."""
    is_native = call.backend == "native"
    with parent.child(f"execute_tool {call.tool}", "INTERNAL" if is_native else "CLIENT") as span:
        span.set(
            {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.tool,
                "gen_ai.tool.call.id": call.id,
                "gen_ai.tool.type": "function",
                "mcp.method.name": "tools/call" if call.backend == "mcp" and call.server else None,
            }
        )
        span.set_content("gen_ai.tool.call.arguments", call.args if call.malformed is None else call.malformed)
        yield {} if is_native else span.carrier()
        span.set_content("gen_ai.tool.call.result", call.result)
        if call.status != "ok":
            span.fail("tool_error" if call.status == "error" else call.status, call.result)


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {
            "role": "tool",
            "parts": [{"type": "tool_call_response", "id": message.call_id, "response": message.text}],
        }
    text = [{"type": "text", "content": message.text}] if message.text else []
    calls = [{"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.args} for call in message.calls]
    return {"role": message.role, "parts": [*text, *calls]}


def _reply(message: Message) -> dict[str, Any]:
    return {**_message(message), "finish_reason": "tool_call" if message.calls else "stop"}


def _definition(tool: ToolDefinition) -> dict[str, Any]:
    return {"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.input_schema}

"""The JSON of the Chat Completions API, both ways."""

import json
from typing import Any

from tooltrial.models.history import legal_name, own_reasoning, result_text
from tooltrial.models.openai.bodies import read_usage
from tooltrial.models.replies import Draft, DraftCall
from tooltrial.models.schemas import openai_schema
from tooltrial.records.messages import CallRequest, Image, Message
from tooltrial.records.tools import ToolDefinition

# Compatible endpoints' own fields for reasoning. DeepSeek, Kimi and Gemini refuse a tool result without them.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
_CALL_SIGNATURE = "extra_content"


def write_tool(tool: ToolDefinition) -> dict[str, Any]:
    described = {"description": tool.description} if tool.description else {}
    function = {"name": tool.alias or tool.name, **described, "parameters": openai_schema(tool.input_schema)}
    return {"type": "function", "function": function}


def write_message(message: Message, model: str, *, with_all_reasoning: bool = False) -> dict[str, Any]:
    if message.role == "tool":
        return {"content": result_text(message), "role": "tool", "tool_call_id": message.call_id}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
        return {"content": [{"type": "text", "text": message.text}, *images], "role": message.role}
    if message.role == "user" or not (message.calls or with_all_reasoning):
        return {"content": message.text, "role": message.role}
    calls = [_write_call(call) for call in message.calls]
    written: dict[str, Any] = {"content": message.text, "role": "assistant"}
    if calls:
        written |= {"content": message.text or None, "tool_calls": calls}
    if with_all_reasoning:
        written["reasoning_content"] = ""
    for block in own_reasoning(message, model, "message_field"):
        written[block["name"]] = block["value"]
    for block in own_reasoning(message, model, "call_signature"):
        calls[block["index"]][_CALL_SIGNATURE] = block["value"]
    return written


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.base64}"


def _write_call(call: CallRequest) -> dict[str, Any]:
    # Malformed arguments go back as {}: servers such as vLLM parse them, and would refuse the request.
    function = {"name": legal_name(call.name), "arguments": json.dumps(call.args, ensure_ascii=False)}
    return {"type": "function", "id": call.id, "function": function}


def read_completion(completion: Any) -> Draft:
    """Raises LookupError, TypeError or AttributeError for JSON that is no completion."""
    choice = completion["choices"][0]
    message, ending = choice["message"], str(choice.get("finish_reason")).lower()
    calls = message.get("tool_calls") or []
    if ending in ("error", "abort", "insufficient_system_resource"):
        raise LookupError(ending)
    reasoning = [
        {"type": "message_field", "name": name, "value": message[name]}
        for name in _REASONING_FIELDS
        if message.get(name) or (calls and name == "reasoning_content" and message.get(name) == "")
    ] + [
        {"type": "call_signature", "index": index, "value": call[_CALL_SIGNATURE]}
        for index, call in enumerate(calls)
        if call.get(_CALL_SIGNATURE)
    ]
    return Draft(
        text=_text(message.get("content") or message.get("refusal") or ""),
        calls=[_read_call(call) for call in calls],
        usage=read_usage(completion),
        reasoning=reasoning,
        ending=ending,
    )


def _read_call(call: dict[str, Any]) -> DraftCall:
    function = call.get("function") or {}
    return DraftCall(call.get("id"), function.get("name"), function.get("arguments"))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else json.dumps(content)

"""The JSON of the Responses API: for OpenAI's own search, and for models that have no other API."""

import json
from typing import Any

from tooltrial.models.history import legal_name, own_reasoning, result_text
from tooltrial.models.openai.bodies import read_usage
from tooltrial.models.replies import FILTERED, Draft, DraftCall
from tooltrial.records.messages import Message


def write_items(message: Message, model: str) -> list[dict[str, Any]]:
    if message.role == "user":
        return [{"content": message.text, "role": "user", "type": "message"}]
    if message.role == "tool":
        return [{"type": "function_call_output", "output": result_text(message), "call_id": message.call_id}]
    items = own_reasoning(message, model, "reasoning")
    if message.text.strip() or not message.calls:
        said = {"type": "output_text", "text": message.text, "annotations": []}
        items.append({"type": "message", "role": "assistant", "content": [said]})
    for call in message.calls:
        function = {"name": legal_name(call.name), "arguments": json.dumps(call.args, ensure_ascii=False)}
        items.append({"type": "function_call", **function, "call_id": call.id})
    return items


def read_response(response: Any) -> Draft:
    def items(kind: str) -> list[dict[str, Any]]:
        return [item for item in response["output"] if item["type"] == kind]

    # Earlier messages only announce a search.
    parts = [part for message in items("message")[-1:] for part in message["content"]]
    stopped_by = (response.get("incomplete_details") or {}).get("reason")
    return Draft(
        text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        calls=[
            DraftCall(call.get("call_id"), call.get("name"), call.get("arguments")) for call in items("function_call")
        ],
        usage=read_usage(response),
        reasoning=[item for item in items("reasoning") if item.get("encrypted_content")],
        cut_off=bool(stopped_by) or response.get("status") == "incomplete",
        filtered=stopped_by in FILTERED,
    )

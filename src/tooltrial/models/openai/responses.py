"""The JSON of the Responses API: for OpenAI's own search and its newer models."""

import json
from typing import Any

from tooltrial.models.history import legal_name, own_reasoning, result_text
from tooltrial.models.openai.bodies import read_usage
from tooltrial.models.openai.completions import data_url
from tooltrial.models.replies import Draft, DraftCall, ending_of_response
from tooltrial.records.messages import Message


def write_items(message: Message, model: str) -> list[dict[str, Any]]:
    if message.role == "user":
        return [{"content": message.text, "role": "user", "type": "message"}]
    if message.role == "tool":
        text = result_text(message)
        images = [{"type": "input_image", "image_url": data_url(image)} for image in message.images]
        output = [{"type": "input_text", "text": text}, *images] if images else text
        return [{"type": "function_call_output", "output": output, "call_id": message.call_id}]
    items = own_reasoning(message, model, "reasoning")
    if message.text.strip() or not message.calls:
        said = {"type": "output_text", "text": message.text, "annotations": []}
        items.append({"type": "message", "role": "assistant", "content": [said]})
        for block in own_reasoning(message, model, "phase"):
            items[-1]["phase"] = block["phase"]
    for call in message.calls:
        function = {"name": legal_name(call.name), "arguments": json.dumps(call.args, ensure_ascii=False)}
        items.append({"type": "function_call", **function, "call_id": call.id})
    return items


def read_response(response: Any) -> Draft:
    def items(kind: str) -> list[dict[str, Any]]:
        return [item for item in response["output"] if item["type"] == kind]

    # Earlier messages only announce a search.
    last = items("message")[-1:]
    parts = [part for message in last for part in message["content"]]
    phase = [{"type": "phase", "phase": message["phase"]} for message in last if message.get("phase")]
    return Draft(
        text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        calls=[
            DraftCall(call.get("call_id"), call.get("name"), call.get("arguments")) for call in items("function_call")
        ],
        usage=read_usage(response),
        reasoning=[item for item in items("reasoning") if item.get("encrypted_content")] + phase,
        ending=ending_of_response(response.get("status"), response.get("incomplete_details")),
    )

"""A loopback server for Anthropic's Messages API, which refuses what its reference says that it refuses."""

import json
import re

from tests.support.model_server import ModelServer, Refusal, conversation, parse_body
from tests.support.scripts import RawReply, Request, Tokens

_ID = re.compile(r"[a-zA-Z0-9_-]+")
_FIELDS = {"model", "max_tokens", "messages", "system", "tools", "stream", "temperature", "thinking", "output_config"}
_ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}


class AnthropicServer(ModelServer):
    model_id = "anthropic:claude-haiku-5-5"
    key = "sk-ant-loopback-dummy-key"

    @property
    def env(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.key}

    def read(self, path, headers, raw):
        if path.partition("?")[0] != "/v1/messages":
            raise Refusal("Not found", 404)
        if not headers.keys() & {"x-api-key", "authorization"}:
            raise Refusal("x-api-key header is required", 401)
        if "anthropic-version" not in headers:
            raise Refusal("anthropic-version: header is required")
        body = parse_body(raw)
        if wrong := (body.keys() - _FIELDS) | ({"model", "max_tokens", "messages"} - body.keys()):
            raise Refusal(f"{sorted(wrong)}: missing, or not permitted")
        _check_tools(body.get("tools", []))
        _check_messages(body["messages"])
        results = [result for message in body["messages"] for result in _blocks(message, "tool_result")]
        sources = [image["source"] for holder in (*body["messages"], *results) for image in _blocks(holder, "image")]
        return Request(
            **conversation(list(_entries(body))),
            tools=[tool["name"] for tool in body.get("tools", [])],
            images=[(source["media_type"], source["data"]) for source in sources],
            body=body,
            raw=raw,
            headers=headers,
            path=path,
        )

    def write(self, request, reply):
        content = [{"type": "thinking", "thinking": reply.reasoning, "signature": "signed"}] * bool(reply.reasoning)
        content += [{"type": "text", "text": reply.text}] * bool(reply.text)
        for index, call in enumerate(reply.calls):
            id = f"toolu_{len(request.body['messages'])}_{index}"
            content.append({"type": "tool_use", "id": id, "name": call.name, "input": call.args})
        tokens = Tokens(*reply.usage)
        return {
            "id": "msg_loopback",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": content,
            "stop_reason": reply.ending
            or ("max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"),
            "stop_sequence": None,
            "usage": {
                "input_tokens": tokens.input,
                "output_tokens": tokens.output,
                "cache_read_input_tokens": tokens.cache_read,
                "cache_creation_input_tokens": tokens.cache_write,
                "cache_creation": {"ephemeral_5m_input_tokens": tokens.cache_write, "ephemeral_1h_input_tokens": 0},
            },
        }

    def stream(self, body):
        events = [{"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}]
        for index, block in enumerate(body["content"]):
            if block["type"] == "text":
                start = {**block, "text": ""}
                deltas = [{"type": "text_delta", "text": word} for word in re.findall(r"\S+ ?", block["text"])]
            else:
                start = {**block, "input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        ending = {"stop_reason": body["stop_reason"], "stop_sequence": None}
        events += [{"type": "message_delta", "delta": ending, "usage": body["usage"]}, {"type": "message_stop"}]
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return RawReply(text, headers={"Content-Type": "text/event-stream"})

    def write_error(self, error):
        kind = _ERRORS.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": error.message}}, {}


def _blocks(holder, kind):
    content = holder.get("content", [])
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in blocks if block["type"] == kind]


def _text(holder):
    return "".join(block["text"] for block in _blocks(holder, "text"))


def _entries(body):
    if "system" in body:
        yield "system", _text({"content": body["system"]})
    for message in body["messages"]:
        yield from (("tool", _text(result)) for result in _blocks(message, "tool_result"))
        if message["role"] == "assistant" or _blocks(message, "text"):
            yield message["role"], _text(message)


def _check_tools(tools):
    for tool in tools:
        schema = tool["input_schema"]
        if not _ID.fullmatch(tool["name"]) or schema.get("type") != "object":
            raise Refusal(f"tools: '{tool['name']}' has a bad name or type")
        if {"oneOf", "allOf", "anyOf"} & schema.keys():
            raise Refusal("input_schema does not support oneOf, allOf, or anyOf at the top level")


def _check_messages(messages):
    asked = []
    for index, message in enumerate(messages):
        if message["role"] not in ("user", "assistant") or not message["content"]:
            raise Refusal(f"messages.{index}: needs the role user or assistant, and content")
        if any(not block["text"].strip() for block in _blocks(message, "text")):
            raise Refusal("messages: text content blocks must contain non-whitespace text")
        if any(block["signature"] != "signed" for block in _blocks(message, "thinking")):
            raise Refusal(f"messages.{index}: Invalid `signature` in `thinking` block")
        results = _blocks(message, "tool_result")
        first = message["content"][: len(results)] if results else []
        if sorted(block.get("tool_use_id", "") for block in first) != sorted(asked):
            raise Refusal(f"messages.{index}: must begin with a `tool_result` block for each of {asked}")
        uses = _blocks(message, "tool_use")
        if not all(_ID.fullmatch(use["id"]) and isinstance(use["input"], dict) for use in uses):
            raise Refusal(f"messages.{index}: a `tool_use` block has a bad id or input")
        asked = [use["id"] for use in uses]

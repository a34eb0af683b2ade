"""Scripted models for Claude Code and Codex, whose requests hold more than the providers' plain servers accept.

A script calls a server's tool as `mcp__SERVER__TOOL`. For Codex, every call becomes the JavaScript that makes it.
"""

import json
from uuid import uuid4

from tests.support.anthropic_server import AnthropicServer, _entries
from tests.support.model_server import Refusal, conversation, parse_body
from tests.support.openai_server import OpenAIServer, _response, _text
from tests.support.scripts import Request


def _request(entries, tools, body, raw, headers, path):
    """The programs add user messages of their own, so a turn is counted from the start."""
    fields = conversation(entries) | {
        "question": "\n".join(text for role, text in entries if role == "user"),
        "tool_results": [text for role, text in entries if role == "tool"],
        "turn": sum(role == "assistant" for role, _ in entries),
    }
    return Request(**fields, tools=tools, body=body, raw=raw, headers=headers, path=path)


class ClaudeCodeModel(AnthropicServer):
    def read(self, path, headers, raw):
        if path.partition("?")[0] != "/v1/messages":
            raise Refusal(f"Not found: {path}", 404)
        body = parse_body(raw)
        tools = [tool["name"] for tool in body.get("tools", [])]
        return _request(list(_entries(body)), tools, body, raw, headers, path)

    def write(self, request, reply):
        return super().write(request, reply) | {"id": f"msg_{uuid4().hex}"}


class CodexModel(OpenAIServer):
    model_id = "openai:gpt-6.3-astra"

    def read(self, path, headers, raw):
        if path != "/v1/responses":
            raise Refusal(f"Not found: {path}", 404)
        body = parse_body(raw)
        entries = []
        for item in body["input"]:
            if item.get("type") == "custom_tool_call":
                entries.append(("assistant", ""))
            elif item.get("type") == "custom_tool_call_output":
                entries.append(("tool", _text(item["output"])))
            elif item.get("role") not in (None, "assistant"):
                entries.append((item["role"], _text(item.get("content"))))
        return _request(entries, [], body, raw, headers, path)

    def write(self, request, reply):
        body = _response(request, reply, [])
        if reply.calls:
            code = "\n".join(f"text(await tools.{call.name}({json.dumps(call.args)}));" for call in reply.calls)
            id = f"call_{request.turn}"
            body["output"].append(
                {"type": "custom_tool_call", "id": f"ctc_{id}", "call_id": id, "name": "exec", "input": code}
            )
        return body

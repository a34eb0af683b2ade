"""A loopback server for Ollama's /api/chat."""

import json
import re

from tests.support.model_server import ModelServer, Refusal, conversation, parse_body
from tests.support.scripts import RawReply, Request, Tokens


class OllamaServer(ModelServer):
    model_id = "ollama:qwen3:8b"
    key = "ollama-loopback-dummy-key"

    @property
    def env(self):
        return {"OLLAMA_HOST": self.url.removeprefix("http://"), "OLLAMA_API_KEY": self.key}

    def read(self, path, headers, raw):
        if path != "/api/chat":
            raise Refusal("404 page not found", 404)
        body = parse_body(raw)
        if not body.get("model"):
            raise Refusal("model is required")
        for call in (call for message in body["messages"] for call in message.get("tool_calls", [])):
            if not isinstance(call["function"]["arguments"], dict):
                raise Refusal("cannot unmarshal string into Go struct field of type api.ToolCallFunctionArguments")
        return Request(
            **conversation([(message["role"], message.get("content", "")) for message in body["messages"]]),
            tools=[tool["function"]["name"] for tool in body.get("tools", [])],
            body=body,
            raw=raw,
            headers=headers,
            path=path,
        )

    def write(self, request, reply):
        calls = [{"function": {"name": call.name, "arguments": call.raw or call.args}} for call in reply.calls]
        tokens = Tokens(*reply.usage)
        return {
            "model": request.body["model"],
            "message": {"role": "assistant", "content": reply.text, "tool_calls": calls},
            "done": True,
            "done_reason": "length" if reply.cut_off else "stop",
            "prompt_eval_count": tokens.input + tokens.cache_read + tokens.cache_write,
            "eval_count": tokens.output,
        }

    def stream(self, body):
        words = re.findall(r"\S+ ?", body["message"]["content"])
        lines = [{"model": body["model"], "message": {"role": "assistant", "content": one}} for one in words]
        lines.append({**body, "message": {**body["message"], "content": ""}})
        return RawReply("".join(f"{json.dumps({'done': False} | line)}\n" for line in lines))

    def write_error(self, error):
        return {"error": error.message}, {}

"""A cheap scripted OpenAI endpoint: it calls `add` on the question's numbers, then repeats the sum."""

import asyncio
import json
import re
import time
from collections.abc import Callable


class ScriptedModel:
    def __init__(self, delay: float, on_first_request: Callable[[], None] = lambda: None) -> None:
        self.delay = delay
        self.answers = 0
        self.tools_offered = 0
        self.first_request_at = self.first_answer_at = 0.0
        self.on_answer: Callable[[], None] = lambda: None
        self._on_first_request = on_first_request

    async def start(self) -> dict[str, str]:
        """Returns the variables that point a client here."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        port = self._server.sockets[0].getsockname()[1]
        return {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "dummy-key"}

    def stop(self) -> None:
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                arrived = time.perf_counter()
                request = json.loads(await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0])))
                if not self.first_request_at:
                    self.first_request_at, self.tools_offered = arrived, len(request["tools"])
                    self._on_first_request()
                message = _next_message(request["messages"][-1])
                if self.delay:
                    await asyncio.sleep(arrived + self.delay - time.perf_counter())
                writer.write(_response(message))
                if "tool_calls" not in message:
                    self.answers += 1
                    self.first_answer_at = self.first_answer_at or time.perf_counter()
                    self.on_answer()
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.close()


def _next_message(last: dict) -> dict:
    content = last["content"]
    text = content if isinstance(content, str) else "".join(part["text"] for part in content)
    if last["role"] == "tool":
        return {"role": "assistant", "content": text}
    a, b = map(int, re.findall(r"\d+", text))
    function = {"name": "add", "arguments": json.dumps({"a": a, "b": b})}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "type": "function", "function": function}],
    }


def _response(message: dict) -> bytes:
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    completion = {"id": "r", "object": "chat.completion", "created": 1, "model": "gpt-4o-mini"}
    body = json.dumps({**completion, "choices": [choice], "usage": usage}).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)

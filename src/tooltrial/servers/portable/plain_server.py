"""Serves functions over MCP's stdio transport with no MCP library: just what our own client asks for."""

import asyncio
import dataclasses
import inspect
import json
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext
from datetime import date
from enum import Enum
from typing import Any, TextIO

from tooltrial.servers.portable import META_KEY
from tooltrial.servers.portable.arguments import Check, schema_and_check
from tooltrial.servers.portable.functions import Function, converting, refuse_variadic

_METHOD_NOT_FOUND = -32601
_writing = threading.Lock()


def send(protocol: TextIO, **message: Any) -> None:
    line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode(errors="replace").decode()
    with _writing:
        print(line, file=protocol, flush=True)


def send_warning(protocol: TextIO, text: str) -> None:
    send(protocol, method="notifications/message", params={"level": "warning", "logger": "tooltrial", "data": text})


class PlainServer:
    def __init__(self, name: str, functions: Sequence[Function], turn: "threading.Lock | None") -> None:
        self._name, self._turn = name, turn
        self._definitions: list[dict[str, Any]] = []
        self._tools: dict[str, tuple[Function, Check]] = {}
        self._waiting: dict[Any, Future[Any]] = {}
        self._loop = asyncio.new_event_loop()
        for function in functions:
            refuse_variadic(function.name, function.run)
            with converting(function.name, name):
                schema, check = (function.schema, _whole) if function.schema else schema_and_check(function.run)
            self._definitions.append(
                {"name": function.name, "description": function.description, "inputSchema": schema}
            )
            self._tools[function.name] = function, check

    def run(self, protocol: TextIO) -> None:
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        for line in sys.stdin.buffer:
            message = json.loads(line)
            method, params = message.get("method"), message.get("params") or {}
            if method == "tools/call":
                threading.Thread(target=self._answer, args=(protocol, message["id"], params), daemon=True).start()
            elif method == "notifications/cancelled" and (waiting := self._waiting.get(params["requestId"])):
                waiting.cancel()
            elif "id" in message:
                send(protocol, id=message["id"], **self._reply(method, params))

    def _reply(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": self._name, "version": ""}}
            return {"result": {"protocolVersion": params["protocolVersion"], **about}}
        if method == "tools/list":
            return {"result": {"tools": self._definitions}}
        if method == "ping":
            return {"result": {}}
        return {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}

    def _answer(self, protocol: TextIO, request_id: Any, params: dict[str, Any]) -> None:
        started, queued, is_error = time.perf_counter(), 0.0, False
        try:
            function, check = self._tools[params["name"]]
            arguments = check(params.get("arguments") or {})
            if inspect.iscoroutinefunction(function.run):
                self._waiting[request_id] = asyncio.run_coroutine_threadsafe(_awaited(function, arguments), self._loop)
                result = self._waiting[request_id].result()
            else:
                asked = time.perf_counter()
                with self._turn or nullcontext():
                    queued = time.perf_counter() - asked
                    result = function.run(**arguments)
            texts = _texts_of(result)
        except CancelledError:
            return
        except (Exception, SystemExit) as error:
            cause = f"SystemExit: {error}" if isinstance(error, SystemExit) else error
            texts, is_error = [f"Error executing tool {params['name']}: {cause}"], True
        finally:
            self._waiting.pop(request_id, None)
        signals = {"seconds": time.perf_counter() - started, "queued_seconds": queued}
        content = [{"type": "text", "text": text} for text in texts]
        send(protocol, id=request_id, result={"content": content, "isError": is_error, "_meta": {META_KEY: signals}})


def _whole(arguments: dict[str, Any]) -> dict[str, Any]:
    return {"arguments": arguments}


async def _awaited(function: Function, arguments: dict[str, Any]) -> Any:
    try:
        return await function.run(**arguments)
    except SystemExit as error:  # it would stop the loop
        raise RuntimeError(f"SystemExit: {error}") from None


def _texts_of(result: Any) -> list[str]:
    """As the SDK writes a result in our own interpreter."""
    if result is None:
        return []
    if isinstance(result, list | tuple):
        return [text for item in result for text in _texts_of(item)]
    return [result if isinstance(result, str) else json.dumps(result, indent=2, ensure_ascii=False, default=_plain)]


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    return list(value) if isinstance(value, set | frozenset | Iterator) else str(value)

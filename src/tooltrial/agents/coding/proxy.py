"""The MCP server that a coding agent talks to: one trial's toolbox, over streamable HTTP on loopback.

The real servers are ours to start, so they never get the program's environment, and every wrapper applies.
"""

import json
import re
import secrets
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from aiohttp import web
from mcp.shared.version import SUPPORTED_PROTOCOL_VERSIONS
from mcp.types import INVALID_PARAMS, LATEST_PROTOCOL_VERSION, METHOD_NOT_FOUND

from tooltrial.agents.coding.listener import Listener
from tooltrial.agents.coding.transcript import Transcript
from tooltrial.agents.deployed.reported_calls import parsed_json
from tooltrial.backends.wrappers.aliased import call_for
from tooltrial.records.messages import CallRequest
from tooltrial.records.tools import ToolDefinition, instructions_by_server
from tooltrial.records.trial import CALL_ENDS, NoAnswer

_CALL_ID_KEY = "claudecode/toolUseId"
_TOOLS_CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}

Json = dict[str, Any]


class Proxy(Listener):
    """Each server keeps its name and has a URL of its own, which only this trial's program is told."""

    def __init__(self, transcript: Transcript, wraps_bare_values: bool = False) -> None:
        super().__init__()
        self._wraps_bare_values = wraps_bare_values
        self._transcript, self._episode = transcript, transcript.episode
        self._servers = _legal_names([tool.server for tool in self._episode.toolbox.tools])
        self._listed: dict[str, list[ToolDefinition]] = {}
        self._path = secrets.token_hex(16)
        self._episode.trial.found_tools = False if self._servers else None

    @property
    def urls(self) -> dict[str, str]:
        return {name: f"http://127.0.0.1:{port}/{self._path}/{name}" for name in self._servers for port in self.ports}

    def serving(self) -> AbstractAsyncContextManager[None]:
        route = f"/{self._path}/{{server:{'|'.join(self._servers)}}}"
        return self.listening(route, self._handle) if self._servers else nullcontext()

    async def _handle(self, request: web.Request) -> web.Response:
        server = self._servers[request.match_info["server"]]
        try:
            message = await request.json()
            method, params = message.get("method"), dict(message.get("params") or {})
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise web.HTTPBadRequest(text="The body must be one JSON-RPC message.") from None
        if method is None or "id" not in message:
            return web.Response(status=202)
        reply = {"jsonrpc": "2.0", "id": message["id"], **await self._answer(server, method, params)}
        if method == "tools/call" and self._listed.get(server) != self._tools_of(server):
            events = "".join(f"data: {json.dumps(event)}\n\n" for event in (_TOOLS_CHANGED, reply))
            return web.Response(text=events, content_type="text/event-stream")
        return web.json_response(reply)

    async def _answer(self, server: str, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {"result": self._greeting(server, params.get("protocolVersion"))}
            case "ping":
                return {"result": {}}
            case "tools/list":
                await self._episode.toolbox.refresh(self._episode.clock)
                self._listed[server] = self._tools_of(server)
                self._episode.trial.found_tools = len(self._listed) == len(self._servers)
                return {"result": {"tools": [_definition(tool) for tool in self._listed[server]]}}
            case "tools/call" if isinstance(params.get("arguments") or {}, dict):
                return {"result": await self._call(server, params)}
            case "tools/call":
                return {"error": {"code": INVALID_PARAMS, "message": "The arguments must be an object."}}
        return {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}

    def _greeting(self, server: str, protocol: object) -> Json:
        texts = instructions_by_server(self._episode.toolbox.instructions)
        instructions = texts.get(server) or texts.get("")
        return {
            "protocolVersion": protocol if protocol in SUPPORTED_PROTOCOL_VERSIONS else LATEST_PROTOCOL_VERSION,
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": server, "version": "0"},
            **({"instructions": instructions} if instructions else {}),
        }

    async def _call(self, server: str, params: Json) -> Json:
        episode, name, tools = self._episode, str(params.get("name")), self._tools_of(server)
        request = CallRequest(
            id=str((params.get("_meta") or {}).get(_CALL_ID_KEY) or f"mcp_{len(episode.trial.calls) + 1}"),
            name=next((tool.alias for tool in tools if tool.name == name), name),
            args=params.get("arguments") or {},
        )
        call = call_for(request, tools, "mcp")
        self._transcript.start(call)
        with episode.call(call) as meta:
            await episode.toolbox.call(call, meta, episode.clock)
        if call.status in CALL_ENDS:
            raise NoAnswer(CALL_ENDS[call.status], call.result)
        self._transcript.end(call)
        await episode.toolbox.refresh(episode.clock)
        if episode.trial.turns:
            episode.offered(episode.toolbox.tools, episode.trial.turns[-1])
        images = [{"type": "image", "data": image.base64, "mimeType": image.mime_type} for image in call.images]
        result: Json = {"content": [{"type": "text", "text": call.result}, *images], "isError": call.status != "ok"}
        # Gemini CLI makes a structured result of any JSON text, and then fails the call unless that is an object.
        if self._wraps_bare_values and (value := parsed_json(call.result)) != call.result and type(value) is not dict:
            result["structuredContent"] = {"result": value}
        return result

    def _tools_of(self, server: str) -> list[ToolDefinition]:
        return [tool for tool in self._episode.toolbox.tools if tool.server == server]


def _definition(tool: ToolDefinition) -> Json:
    """Without its output schema, which would promise a structured result: the toolbox gives text."""
    marks = {"annotations": tool.annotations} if tool.annotations else {}
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema, **marks}


def _legal_names(servers: list[str]) -> dict[str, str]:
    """Each server, by a name that every program takes."""
    named: dict[str, str] = {}
    for server in dict.fromkeys(servers):
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", server) or "server"
        while name in named:
            name += "_"
        named[name] = server
    return named

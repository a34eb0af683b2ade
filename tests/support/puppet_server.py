"""An MCP server that writes whatever a call tells it to: over stdio as a script, or over HTTP as `RemotePuppet`.

The tool `say` writes `raw`, with `@ID` for the request's id, or else `result`. `offer` changes the list of tools
and, if `late`, tells of that only ahead of its reply to a ping.
The script reads `instructions`, `resources`, `paging` and `answers_notifications` from puppet.json, if there is one.
"""

import gzip
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue

ENTRY = {"command": sys.executable, "args": ["-S", __file__]}
CHANGED = '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}'


class Puppet:
    def __init__(self, **settings):
        self.settings, self.names, self.is_notice_due = settings, ["say", "offer"], False

    def messages_for(self, request):
        def reply(**fields):
            return json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **fields})

        params, settings = request.get("params", {}), self.settings
        args, refusal = params.get("arguments", {}), reply(error={"code": -32601, "message": "Not here."})
        match request["method"], params.get("name"):
            case _ if "id" not in request:
                return [refusal] if settings.get("answers_notifications") else []
            case "initialize", _:
                hello = {
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": {"tools": {"listChanged": True}, "resources": {}},
                    "serverInfo": {"name": "puppet", "version": "1"},
                    "instructions": settings.get("instructions"),
                }
                return [reply(result=hello)]
            case "tools/list", _:
                page = self._page(params.get("cursor"))
                return [reply(result=page) if page else refusal]
            case "resources/list", _ if settings.get("resources"):
                return [reply(result={"resources": [{"name": "prices", "uri": "shop://prices"}]})]
            case "tools/call", "offer":
                self.names = args["names"]
                self.is_notice_due = args.get("late", False)
                return [*[CHANGED] * (not self.is_notice_due), reply(result=text_result("offered"))]
            case "ping", _ if self.is_notice_due:
                self.is_notice_due = False
                return [CHANGED, reply(result={})]
            case "tools/call", name:
                while "after" in args and not Path(args["after"]).exists():
                    time.sleep(0.01)
                if "raw" in args:
                    return [args["raw"].replace("@ID", str(request["id"]))]
                return [reply(result=args.get("result", text_result(f"{name} ran")))]
        return [refusal]

    def _page(self, cursor):
        if self.names is None:
            return None
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in self.names]
        for tool in tools:
            tool["annotations"] = {"readOnlyHint": True} if tool["name"] == "say" else {}
        return {
            None: {"tools": tools},
            "goes on": {"tools": tools[:1], "nextCursor": ""} if cursor is None else {"tools": tools[1:]},
            "repeats": {"tools": tools, "nextCursor": ""},
            "circles": {"tools": tools, "nextCursor": "b" if cursor == "a" else "a"},
            "refuses": {"tools": tools, "nextCursor": ""} if cursor is None else None,
        }[self.settings.get("paging")]


def text_result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


class RemotePuppet(ThreadingHTTPServer):
    """`style` is json, gzip, events, resumed (the reply comes on a second stream) or sse (the older transport)."""

    def __init__(self, style):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.style, self.puppet, self.later = style, Puppet(), Queue()
        self.entry = {"url": f"http://127.0.0.1:{self.server_port}/mcp", "type": "sse" if style == "sse" else "http"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.later.put(None)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, style = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.style
        messages = self.server.puppet.messages_for(request)
        if style in ("sse", "resumed") and messages:
            self.server.later.put(_events(messages))
        if style == "sse" or not messages:
            self.send(202, "text/plain", b"")
        elif style == "resumed":
            self.send(200, "text/event-stream", f"id: {request['id']}\nretry: 1\ndata:\n\n".encode())
        elif style == "events":
            self.send(200, "text/event-stream", _events(messages))
        elif style == "gzip":
            self.send(200, "application/json", gzip.compress(messages[-1].encode()), {"Content-Encoding": "gzip"})
        else:
            self.send(200, "application/json", messages[-1].encode())

    def do_GET(self):
        if self.server.style == "sse":
            self.send(200, "text/event-stream", b"event: endpoint\ndata: /mcp\n\n")
            for events in iter(self.server.later.get, None):
                self.wfile.write(events)
        elif not self.server.later.empty() and (events := self.server.later.get()):
            self.send(200, "text/event-stream", events)
        else:
            self.send(404, "text/plain", b"")

    def send(self, status, kind, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _events(messages):
    return "".join(f"event: message\ndata: {message}\n\n" for message in messages if message).encode()


def serve_stdio():
    settings, writing = Path("puppet.json"), threading.Lock()
    puppet = Puppet(**json.loads(settings.read_text()) if settings.exists() else {})

    def answer(request):
        messages = puppet.messages_for(request)
        with writing:
            print("".join(f"{message}\n" for message in messages), end="", flush=True)

    for request in map(json.loads, sys.stdin):
        if request["method"] == "tools/call":
            threading.Thread(target=answer, args=[request], daemon=True).start()
        else:
            answer(request)


if __name__ == "__main__":
    serve_stdio()

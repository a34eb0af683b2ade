"""An MCP server with one lookup, which fails on request: over stdio as a script, or over HTTP as `RemoteLookup`.

python lookup_server.py MARKS [KEYS ON WHICH IT EXITS...]; it appends each key that it is asked for to $LOG.
"""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

MARKS = {"read-only": {"readOnlyHint": True}, "writing": {"readOnlyHint": False}, "unmarked": None}
CALL_SECONDS = 0.05


def reply_to(request, marks="read-only", name="lookup"):
    if request["method"] == "initialize":
        info = {"name": "lookup", "version": "1"}
        result = {"protocolVersion": request["params"]["protocolVersion"], "capabilities": {}, "serverInfo": info}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}, "annotations": MARKS[marks]}]}
    elif request["method"] == "tools/call":
        time.sleep(CALL_SECONDS)
        result = {"content": [{"type": "text", "text": "found"}]}
    else:
        result = {}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


def key_of(request):
    return request["params"]["arguments"]["key"] if request["method"] == "tools/call" else None


class RemoteLookup(ThreadingHTTPServer):
    """`refuse(key, headers)` gives the status for a call, or None to serve it. A 404 forgets every session."""

    request_queue_size = 256

    def __init__(self, refuse=lambda key, headers: None, **tool):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.refuse, self.tool = refuse, tool
        self.served, self.sessions, self.session_ids = [], set(), count()
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hung up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        session = self.headers["Mcp-Session-Id"]
        if request["method"] == "initialize":
            server.sessions.add(session := str(next(server.session_ids)))
        if session not in server.sessions:
            return self.send(404)
        if "id" not in request:
            return self.send(202)
        if key := key_of(request):
            if status := server.refuse(key, self.headers):
                if status == 404:
                    server.sessions.clear()
                return self.send(status, "Not now.", {"Retry-After": "0"})
            server.served.append(key)
        return self.send(200, reply_to(request, **server.tool), {"Mcp-Session-Id": session})

    def send(self, status, body="", headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def serve_stdio(marks, *fatal_keys):
    def answer(request):
        reply = reply_to(request, marks)
        if key_of(request) in fatal_keys:
            os._exit(9)
        os.write(1, reply.encode() + b"\n")

    for request in map(json.loads, sys.stdin):
        if key_of(request) and (log := os.environ.get("LOG")):
            with open(log, "a") as file:  # noqa: PTH123
                print(json.dumps(key_of(request)), file=file)
        if key_of(request) == "freeze":
            time.sleep(100)
        if "id" in request:
            threading.Thread(target=answer, args=[request], daemon=True).start()


def stdio_entry(marks="read-only", *fatal_keys):
    return {"command": sys.executable, "args": ["-S", __file__, marks, *fatal_keys]}


if __name__ == "__main__":
    serve_stdio(*sys.argv[1:])

"""An MCP server on the standard library alone: it starts at once, and breaks the protocol on request.

    python odd_server.py [MODE] [EXTRA TOOL NAMES...]

It appends its pid and each message that it gets to the file in $LOG.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

MODE, *EXTRA_TOOLS = sys.argv[1:] or ["normal"]
RESULTS = {
    "structured": {"content": [], "structuredContent": {"n": 1}},
    "empty": {"content": []},
    "two_blocks": {"content": [{"type": "text", "text": "one"}, {"type": "text", "text": "two"}]},
    "audio": {"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]},
    "link": {"content": [{"type": "resource_link", "name": "notes", "uri": "file:///notes.txt"}]},
    "off_schema": {"content": [{"type": "text", "text": "x"}], "structuredContent": {"n": "one"}},
    "nonsense": {"content": "not a list"},
}
ACTIONS = ["echo", "pid", "env", "exit", "sleep", "freeze", "rpc_error", "bad_bytes", "huge", "spawn", "erase"]
writing = threading.Lock()


def log(entry):
    if path := os.environ.get("LOG"):
        with open(path, "a") as file:  # noqa: PTH123
            file.write(json.dumps({"pid": os.getpid(), **entry}) + "\n")


def send(request, **reply):
    line = json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode()
    with writing:
        sys.stdout.buffer.write(line.replace(b"BAD_BYTES", b"caf\xe9") + b"\n")
        sys.stdout.buffer.flush()


def tools():
    listed = {name: {"name": name, "inputSchema": {"type": "object"}} for name in [*RESULTS, *ACTIONS, *EXTRA_TOOLS]}
    listed["off_schema"]["outputSchema"] = {"type": "object", "properties": {"n": {"type": "integer"}}}
    listed["erase"]["annotations"] = {"destructiveHint": True}
    if MODE == "bad_schema":
        listed["echo"]["inputSchema"] = {"type": "object", "properties": {"text": {"type": "str"}}}
    return list(listed.values())


def call(request):
    name, args = request["params"]["name"], request["params"].get("arguments", {})
    if name in RESULTS:
        return send(request, result=RESULTS[name])
    if name == "rpc_error":
        return send(request, error={"code": -32000, "message": "The shelf is empty."})
    time.sleep(args.get("seconds", 0))
    if name == "exit":
        print("the disk caught fire", os.environ.get("API_TOKEN", ""), file=sys.stderr, flush=True)
        os._exit(7)
    if name == "spawn":
        log({"pid": subprocess.Popen(["sleep", "120"]).pid})
    text = {
        "echo": lambda: args["text"],
        "pid": lambda: str(os.getpid()),
        "env": lambda: json.dumps({"cwd": os.getcwd(), "argv": sys.argv[1:], **os.environ}),  # noqa: PTH109
        "bad_bytes": lambda: "BAD_BYTES",
        "huge": lambda: "x" * args["size"],
    }.get(name, lambda: f"{MODE}:{name}")()
    return send(request, result={"content": [{"type": "text", "text": text}]})


def answer(request):
    method = request["method"]
    if method == "initialize":
        protocol = "2099-01-01" if MODE == "future" else request["params"]["protocolVersion"]
        info = {"name": "odd", "version": Path("version").read_text() if Path("version").exists() else "1.2"}
        send(request, result={"protocolVersion": protocol, "capabilities": {"tools": {}}, "serverInfo": info})
    elif method == "tools/list":
        page = {"tools": tools()[5:]} if request.get("params") else {"tools": tools()[:5], "nextCursor": "rest"}
        send(request, result=page)
    elif method == "tools/call" and request["params"]["name"] == "freeze":
        time.sleep(120)
    elif method == "tools/call":
        threading.Thread(target=call, args=[request], daemon=True).start()
    else:
        send(request, result={})


log({})
if MODE == "dies":
    sys.exit("cannot find my settings")
if MODE == "mute":
    print("Loading...", end="", flush=True)
    time.sleep(120)
print("Welcome to the odd server!", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    log(message)
    if "id" in message:
        answer(message)

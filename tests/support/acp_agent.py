"""An agent that speaks the Agent Client Protocol, on the standard library. It does what the question says."""

import json
import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

MESSAGES = [{"role": "user", "content": "Hello"}]
APIS = {
    "messages": ("ANTHROPIC", "/v1/messages", {"messages": MESSAGES, "max_tokens": 9, "stream": True}),
    "chat": ("OPENAI", "/chat/completions", {"messages": MESSAGES}),
    "responses": ("OPENAI", "/responses", {"input": MESSAGES, "stream": True, "store": False}),
    "files": ("OPENAI", "/files", {}),
}
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "s", "update": update})


def ask_model(api="chat", key=None):
    provider, path, body = APIS[api]
    key = key or os.environ[f"{provider}_API_KEY"]
    headers = {"Authorization": f"Bearer {key}", "anthropic-version": "2023-06-01", "Content-Type": "application/json"}
    data = json.dumps({"model": sys.argv[1], **body}).encode()
    try:
        with urlopen(Request(os.environ[f"{provider}_BASE_URL"] + path, data, headers)) as reply:
            reply.read()
            return reply.status
    except HTTPError as error:
        return error.code


def permission_for(kind, title):
    call = {"toolCallId": "1", "kind": kind, "title": title}
    send(id=0, method="session/request_permission", params={"sessionId": "s", "toolCall": call, "options": OPTIONS})
    return json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]


def work(verb, *words):
    if verb != "unasked":
        ask_model(*words if verb == "ask" else ())
    if verb == "probe":
        say(f"{ask_model('files')} {ask_model(key='another')} {os.environ['OPENAI_API_KEY']}")
    elif verb == "permit":
        say(permission_for(*words))
    elif verb == "use":
        for name in words:
            update = {"sessionUpdate": "tool_call", "toolCallId": name, "title": name, "status": "completed"}
            send(method="session/update", params={"sessionId": "s", "update": update})
    elif verb == "loop":
        while True:
            ask_model()
    elif verb == "crash":
        sys.exit("It broke.")
    elif verb == "grow":
        held = b"x" * (200 * 2**20)
        sys.stdin.read(len(held))
    elif verb == "run":
        os.system(" ".join(words) + " >&2")
    else:
        say("4")
        say("2")
    return {"stopReason": words[0] if verb == "stop" else "end_turn"}


while line := sys.stdin.readline():
    request = json.loads(line)
    if request["method"] == "initialize":
        capabilities = {"mcpCapabilities": {"http": "--no-http" not in sys.argv}}
        send(id=request["id"], result={"protocolVersion": 1, "agentCapabilities": capabilities})
    elif request["method"] == "session/new":
        for server in request["params"]["mcpServers"]:
            urlopen(server["url"], b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}').close()
        send(id=request["id"], result={"sessionId": "s"})
    elif request["method"] == "session/prompt":
        send(id=request["id"], result=work(*request["params"]["prompt"][0]["text"].splitlines()[0].split()))

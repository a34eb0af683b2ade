"""Traces in OTLP's JSON form, and a running `watch` to send them to."""

import asyncio
import base64
import json
import re
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.deployed.support import running
from tooltrial.online.settings import WatchSettings
from tooltrial.online.watch import watch
from tooltrial.records.experiment import Experiment
from tooltrial.records.run_folder import RunFolder
from tooltrial.runner.progress import Progress

_ADDRESS = re.compile(r"Listening at (http://[\d.:]+)")
ADD = {"name": "add", "parameters": {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}}


def span(trace, number, parent, attributes, **fields):
    """Span n starts n seconds in. Span 1, the root, lasts for 9 seconds and the others for half of one."""

    def value(item):
        if isinstance(item, int):
            return {"intValue": str(item)}
        return {"stringValue": item if isinstance(item, str) else json.dumps(item)}

    start = (1_750_000_000 + number) * 10**9
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + (9 * 10**9 if number == 1 else 5 * 10**8)),
        "attributes": [{"key": key, "value": value(item)} for key, item in attributes.items()],
        **fields,
    }


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def agent_trace(trace, *, a=40, question=None, content=True):
    """A root, a turn that calls add, the tool, and a turn that answers."""
    question = text("user", question or f"Question {trace}?")
    request = {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "add", "arguments": {"a": a}}]}
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "42"}]}
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
    }
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "add", "gen_ai.tool.call.id": "c1"}
    first = {"gen_ai.input.messages": [question], "gen_ai.output.messages": [request], "gen_ai.tool.definitions": [ADD]}
    ran = {"gen_ai.tool.call.arguments": {"a": a}, "gen_ai.tool.call.result": "42"}
    last = {"gen_ai.input.messages": [question, request, result], "gen_ai.output.messages": [text("assistant", "42")]}
    return [
        span(trace, 1, None, {"gen_ai.operation.name": "invoke_agent"}),
        span(trace, 2, 1, chat | (first if content else {})),
        span(trace, 3, 1, tool | (ran if content else {})),
        span(trace, 4, 1, chat | (last if content else {})),
    ]


def request_of(spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


def as_json(spans):
    return json.dumps(request_of(spans)).encode()


def as_protobuf(spans):
    ids = ("traceId", "spanId", "parentSpanId")
    spans = [one | {key: base64.b64encode(bytes.fromhex(one[key])).decode() for key in ids} for one in spans]
    return ParseDict(request_of(spans), ExportTraceServiceRequest()).SerializeToString()


_client = httpx.Client(timeout=100, headers={"Connection": "close"})


def post(url, body, headers=None):
    body = as_json(body) if isinstance(body, list) else body
    return _client.post(
        f"{url}/v1/traces", content=body, headers={"Content-Type": "application/json"} | (headers or {})
    )


def eventually(condition):
    deadline = time.monotonic() + 100
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def stored(folder="watched"):
    return list(RunFolder(folder).results())


class Watching(Progress):
    """`watch` in a thread of this process. Leaving stops it as a signal would."""

    def __init__(self, run_dir="watched", settle=0.05, experiment=None, **settings):
        self.lines = []
        self._settings = WatchSettings(Path(run_dir), Experiment(**experiment or {}), port=0, settle=settle, **settings)

    def notice(self, text):
        self.lines.append(text)

    warning = notice

    def said(self, words):
        return [line for line in self.lines if words in line]

    def send(self, spans):
        assert post(self.url, spans).json() == {}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(watch(self._settings, self))
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(asyncio.wait([self._task]),))
        self._thread.start()
        eventually(lambda: self.lines or self._task.done())
        if self._task.done():
            self.__exit__()
        self.url = _ADDRESS.search(self.lines[0])[1]
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        self._loop.close()
        self._task.result()


@contextmanager
def watch_process(*options):
    command = ["-m", "tooltrial", "watch", "--port", 0, "--run-dir", "watched", *options]
    with running(*command, stderr=subprocess.PIPE) as process:
        line = process.stderr.readline()
        address = _ADDRESS.search(line)
        assert address, line
        yield process, address[1]

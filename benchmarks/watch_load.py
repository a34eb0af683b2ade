"""Floods `tooltrial watch`, kills it in mid-flood, floods it again, and checks that no acknowledged trace is lost.

Each trace has four spans with their messages. Its halves travel in two requests, the root's first, and one request in
ten is sent twice. Run: python benchmarks/watch_load.py [SECONDS PER FLOOD]
"""

import gzip
import itertools
import json
import re
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import tooltrial

SENDERS = 2
TRACES_PER_REQUEST = 50
BLANK_ID = b"trace-id-follows"
HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}


def one_trace():
    """Its two halves, serialised. Protobuf messages can be joined, so a request is many of these end to end."""
    question = {"role": "user", "parts": [{"type": "text", "content": "Where is order 1001? " * 10}]}
    call = {"type": "tool_call", "id": "c1", "name": "order_status", "arguments": {"order_id": 1001}}
    request = {"role": "assistant", "parts": [call]}
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "shipped"}]}
    answer = {"role": "assistant", "parts": [{"type": "text", "content": "It has been shipped. " * 10}]}
    tool = {"name": "order_status", "parameters": {"type": "object", "properties": {"order_id": {"type": "integer"}}}}
    chat = {"operation.name": "chat", "provider.name": "openai", "request.model": "gpt-4o-mini"}
    chat |= {"usage.input_tokens": 100, "usage.output_tokens": 20, "tool.definitions": [tool]}
    spans = [
        {"operation.name": "invoke_agent"},
        chat | {"input.messages": [question], "output.messages": [request]},
        {"operation.name": "execute_tool", "tool.name": "order_status", "tool.call.result": "shipped"},
        chat | {"input.messages": [question, request, result], "output.messages": [answer]},
    ]
    halves = [ExportTraceServiceRequest(), ExportTraceServiceRequest()]
    for number, attributes in enumerate(spans, start=1):
        span = halves[number > 2].resource_spans.add().scope_spans.add().spans.add()
        span.trace_id, span.span_id = BLANK_ID, number.to_bytes(8)
        span.parent_span_id = b"" if number == 1 else (1).to_bytes(8)
        span.start_time_unix_nano, span.end_time_unix_nano = number, 9 if number == 1 else number + 1
        for name, value in attributes.items():
            text = value if isinstance(value, str) else json.dumps(value)
            span.attributes.add(key=f"gen_ai.{name}").value.string_value = text
    return [half.SerializeToString() for half in halves]


def flood(url, batch_numbers, stop):
    """The ids of the traces whose every span was acknowledged."""
    acknowledged, halves = [], one_trace()
    with httpx.Client(headers=HEADERS, timeout=60) as client:
        for batch in batch_numbers:
            ids = [(batch * TRACES_PER_REQUEST + number).to_bytes(16) for number in range(TRACES_PER_REQUEST)]
            bodies = [gzip.compress(b"".join(half.replace(BLANK_ID, one) for one in ids), 1) for half in halves]
            if not all(delivered(client, url, body, stop) for body in bodies):
                break
            acknowledged += [one.hex() for one in ids]
            if batch % 5 == 0:
                delivered(client, url, bodies[0], stop)
    return acknowledged


def delivered(client, url, body, stop):
    while not stop.is_set():
        try:
            reply = client.post(url, content=body)
        except httpx.TransportError:
            return False
        if reply.status_code != 503:
            return reply.status_code == 200 and not reply.content
        stop.wait(0.2)
    return False


def flood_until(ending, folder, seconds, batch_numbers):
    """The acknowledged ids, and the seconds from listening until the process had ended."""
    command = [sys.executable, "-m", "tooltrial", "watch", "--port", "0", "--run-dir", folder, "--settle", "1"]
    stop = threading.Event()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watch, ThreadPoolExecutor(SENDERS) as pool:
        url = re.search(r"http://\S+", watch.stderr.readline())[0]
        started = time.perf_counter()
        senders = [pool.submit(flood, url, batch_numbers, stop) for _ in range(SENDERS)]
        time.sleep(seconds)
        watch.send_signal(ending)
        stop.set()
        watch.communicate()
        return [one for sender in senders for one in sender.result()], time.perf_counter() - started


def main(seconds):
    batch_numbers = itertools.count(1)
    with tempfile.TemporaryDirectory() as folder:
        before, first_seconds = flood_until(signal.SIGKILL, folder, seconds, batch_numbers)
        after, second_seconds = flood_until(signal.SIGTERM, folder, seconds, batch_numbers)
        whole = {
            result.task.id
            for result in tooltrial.open_run(folder).results()
            if (len(result.trial.turns), len(result.trial.calls), len(result.scores)) == (2, 1, 2)
        }
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    total, lost = len(before) + len(after), len({*before, *after} - whole)
    print(f"acknowledged: {total:,} traces, {len(before):,} of them before the kill")
    print(f"lost, incomplete or unscored: {lost}")
    print(f"received, stored and scored: {total / (first_seconds + second_seconds):,.0f} traces/s")
    print(f"CPU, with both start-ups: {(usage.ru_utime + usage.ru_stime) / max(1, total) * 1000:.1f} ms per trace")
    print(f"peak memory: {usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MiB")
    return 1 if lost or not (before and after) else 0


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 3.0))

"""Streamable HTTP and SSE, with our own server and with the reference servers."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import config_of, run_on, tasks_of, then_repeats, trials_of
from tests.support.scripts import by_question, call, steps
from tooltrial import RunError


@contextmanager
def math_server(transport):
    command = [*TOOLTRIAL, "serve", "math", "--transport", transport, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stderr.readline().split()[-1]
        finally:
            process.kill()


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_the_math_server_over_the_network_until_it_is_killed(openai_server, transport):
    with math_server(transport) as (process, url):
        assert url.startswith("http://127.0.0.1:")

        def kill_then_call(request):
            process.kill()
            process.wait()
            return call("add", a=1, b=1)

        openai_server.script = by_question(
            {"up": then_repeats(call("add", a=40, b=2)), "down": steps(kill_then_call, "0")}
        )
        config = config_of(math={"url": url, "type": transport})
        up, down = trials_of(
            run_on(openai_server, tasks_of("up", "down"), mcp_config=config, arms=["mcp"], concurrency=1)
        )
    assert (up.answer, down.end) == ("42", "outage")
    assert up.timing.transport > 0


@pytest.mark.anyio
async def test_any_client_can_use_the_math_server_over_stdio():
    server = StdioServerParameters(command=TOOLTRIAL[0], args=[*TOOLTRIAL[1:], "serve", "math"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        assert (await session.call_tool("multiply", {"a": 7, "b": 8})).content[0].text == "56"


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "math", "--transport", "http", "--port", taken.getsockname()[1], status=2)
    assert "Cannot listen on 127.0.0.1" in done.stderr


@pytest.mark.parametrize(
    ("transport", "status", "message"),
    [
        ("http", 401, "needs a login"),
        ("sse", 401, "needs a login"),
        ("http", 400, "newer protocol revision"),
        ("http", 404, "HTTP 404"),
    ],
)
def test_a_refusal_over_http_is_explained(openai_server, transport, status, message):
    received = []

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.headers["X-Team"])
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_error(status)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        entry = {"url": f"http://127.0.0.1:{server.server_port}/mcp", "type": transport, "headers": {"X-Team": "blue"}}
        with pytest.raises(RunError, match=message):
            run_on(openai_server, tasks_of("q"), mcp_config=config_of(locked=entry))
        server.shutdown()
    assert received[0] == "blue"


def test_the_reference_servers_together_in_one_arm(provider, reference_server):
    config = config_of(
        everything=reference_server("everything"),
        files=reference_server("filesystem", "{scratch}", cwd="{scratch}"),
        memory=reference_server("memory", env={"MEMORY_FILE_PATH": "{scratch}/memory.json"}),
    )
    entity = {"name": "Kestrel", "entityType": "bird", "observations": []}
    provider.script = then_repeats(
        call("read_graph"),
        call("create_entities", entities=[entity]),
        call("write_file", path="a.txt", content="hello"),
        call("read_text_file", path="a.txt"),
        call("get-tiny-image"),
        call("get-resource-links", count=1),
        call("get-structured-content", location="Chicago"),
        call("get-sum", a=40, b=2),
    )
    run = run_on(provider, tasks_of("q"), mcp_config=config, arms=["mcp"], repeats=2, concurrency=1)
    assert run.summary.arms["mcp"].accuracy == 1
    for trial in trials_of(run):
        assert [one.status for one in trial.calls] == ["ok"] * 8
        assert json.loads(trial.calls[0].result)["entities"] == []
        assert trial.calls[3].result == "hello"
        assert "[image 1]" in trial.calls[4].result
        assert [len(one.result.splitlines()) for one in trial.calls[6:]] == [1, 1]
    assert [kind for kind, _ in provider.requests[-1].images] == ["image/png"]

"""`check` and a scripted run on servers that others wrote. Pytest alone tests three, and `./run` all."""

import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.runs import config_of, run_on, then_repeats, trials_of, write
from tests.support.scripts import call
from tooltrial.cli.check import command as check

HERE = Path(__file__).parent
SERVERS = ["everything", "filesystem", "memory"]
if os.environ.get("ALL_REAL_SERVERS"):
    SERVERS += ["git", "time", "playwright", "excel", "duckdb"]


def program(name, *args, **entry):
    return {"command": str(HERE / ".venv/bin" / name), "args": list(args), **entry}


# Each gives a config entry, calls, and text that the last result holds though its call does not.


@pytest.fixture
def everything(reference_server):
    return reference_server("everything"), [call("get-tiny-image"), call("get-sum", a=40, b=2)], "42"


@pytest.fixture
def filesystem(reference_server):
    calls = [call("write_file", path="a.txt", content="Kestrel"), call("read_text_file", path="a.txt")]
    return reference_server("filesystem", "{scratch}", cwd="{scratch}"), calls, "Kestrel"


@pytest.fixture
def memory(reference_server):
    entity = {"name": "Kestrel", "entityType": "bird", "observations": ["hovers"]}
    calls = [call("create_entities", entities=[entity]), call("search_nodes", query="hovers")]
    return reference_server("memory", env={"MEMORY_FILE_PATH": "{scratch}/memory.json"}), calls, "Kestrel"


@pytest.fixture
def git():
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", "repo", *author, "commit", "-q", "--allow-empty", "-m", "Kestrel"], check=True)
    path = str(Path("repo").resolve())
    calls = [call("git_status", repo_path=path), call("git_log", repo_path=path)]
    return program("mcp-server-git", "--repository", path), calls, "Kestrel"


@pytest.fixture
def time():
    calls = [call("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Kolkata")]
    return program("mcp-server-time", "--local-timezone", "UTC"), calls, "17:30"


@pytest.fixture
def playwright():
    write(
        "index.html", "<title>Birds</title><h1></h1><script>document.querySelector('h1').append('Kes', 'trel')</script>"
    )
    launch = {"executablePath": shutil.which("chromium"), "args": ["--disable-background-networking"]}
    settings = write("playwright.json", {"browser": {"browserName": "chromium", "launchOptions": launch}})
    script = HERE / "node_modules/@playwright/mcp/cli.js"
    entry = {
        "command": "node",
        "args": [str(script), "--headless", "--isolated", "--no-sandbox", "--config", str(settings)],
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=Path.cwd())) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page = f"http://127.0.0.1:{site.server_port}/"
        yield (
            entry,
            [call("browser_navigate", url=page), call("browser_take_screenshot"), call("browser_snapshot")],
            "Kestrel",
        )
        site.shutdown()


@pytest.fixture
def excel():
    book = {"path": str(Path("book.xlsx").resolve())}
    calls = [
        call("create_workbook", **book, overwrite=True),
        call("write_range", **book, sheet="Sheet1", at="A1", rows=[["Kestrel", 3]]),
        call("read_range", **book, sheet="Sheet1"),
    ]
    return program("excel-mcp-server", "stdio"), calls, "Kestrel"


@pytest.fixture
def duckdb():
    args = ["--db-path", ":memory:", "--read-write"]
    entry = program("mcp-server-motherduck", *args, env={"FASTMCP_CHECK_FOR_UPDATES": "off"})
    return entry, [call("execute_query", sql="SELECT sum(range) FROM range(100)")], "4950"


@pytest.mark.parametrize("name", SERVERS)
def test_check_and_a_run_pass(name, request, openai_server, capsys):
    entry, calls, wanted = request.getfixturevalue(name)
    config = config_of(**{name: entry})
    expected_calls = [{"tool": one.name, "args": one.args} for reply in calls for one in reply.calls]
    tasks = write("tasks.json", [{"question": "Use the tools.", "expected_calls": expected_calls}])

    with pytest.raises(SystemExit) as ended:
        check.main(["--mcp-config", str(config), "--tasks", str(tasks), "--allow-writes"], standalone_mode=False)
    printed = capsys.readouterr().out
    assert ended.value.code == 0, printed
    assert "sent, 0 failed." in printed

    openai_server.script = then_repeats(*calls)
    run = run_on(openai_server, str(tasks), mcp_config=config, arms=["mcp"])
    (trial,) = trials_of(run)
    assert [one.status for one in trial.calls] == ["ok"] * len(calls), [one.result for one in trial.calls]
    assert wanted in trial.answer
    assert wanted not in json.dumps(expected_calls[-1])
    assert run.summary.arms["mcp"].accuracy == 1

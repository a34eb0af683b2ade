"""The example as a team would use it: goldens over HTTP before a release, and its traces after."""

import os
import subprocess
import sys
from pathlib import Path

import tooltrial
from tests.deployed.support import EXAMPLE, SHOP_SCRIPT, running
from tests.online.support import eventually, stored, watch_process


def test_the_example_is_evaluated_over_http_and_watched(openai_server, cli):
    openai_server.script = SHOP_SCRIPT
    with watch_process("--settle", 0.3) as (_, url):
        traced = {**os.environ, "OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        with running(EXAMPLE / "service.py", 0, stdout=subprocess.PIPE, env=traced) as service:
            options = ["--config", EXAMPLE / "experiment.yaml", "--agent", service.stdout.readline().strip()]
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            done = cli("--benchmark", *options, "--run-dir", "goldens", status=1, env={"PATH": path})
            eventually(lambda: [len(r.trial.turns) for r in stored() if r.scores] == [2] * 4)

    assert "Gate passed: agent.accuracy" in done.stdout and "Gate failed: agent.tool_correctness" in done.stdout
    run = tooltrial.open_run("goldens")
    assert run.summary.arms["agent"].accuracy == 0.75
    results = {result.task.question: result for result in run.results()}
    assert {(call.backend, call.server) for r in results.values() for call in r.trial.calls} == {("mcp", "shop")}
    assert [result.scores["valid_arguments"].value for result in results.values()] == [1, 1, 1, 0]

    for watched in stored():
        asked = results[watched.task.question]
        assert watched.trial.answer == asked.trial.answer
        assert [(c.tool, c.args) for c in watched.trial.calls] == [(c.tool, c.args) for c in asked.trial.calls]
        assert watched.scores["valid_arguments"].value == asked.scores["valid_arguments"].value

    assert "production: 4 tasks" in cli("report", "watched").stdout
    assert "Added 1 task to promoted.jsonl" in cli("promote", "watched").stdout
    assert "How many mugs" in Path("promoted.jsonl").read_text()

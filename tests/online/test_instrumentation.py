"""Traces as real senders emit them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tooltrial
from tests.deployed.support import EXAMPLE, SHOP_SCRIPT
from tests.online.support import Watching, stored
from tests.support.scripts import by_question, call, say, steps
from tooltrial.system.tracing import CONTENT_VARIABLE


@pytest.mark.parametrize("package", ["openinference", "openllmetry"])
def test_a_public_package_s_traces_become_trials(package, openai_server):
    openai_server.script = by_question({"Again": call("order_status", order_id=1001)}, SHOP_SCRIPT)
    questions = ["How many kettles?", "And mugs?", "Again?"]
    with Watching(settle=60) as watching:
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": watching.url,
            "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
            "TRACELOOP_TELEMETRY": "false",
        }
        program = Path(__file__).with_name("instrumented_agent.py")
        subprocess.run([sys.executable, program, package, EXAMPLE, *questions], env=os.environ | settings, check=True)

    results = {result.task.question: result for result in stored()}
    assert sorted(results) == sorted(questions)
    right, wrong, looping = (results[question] for question in questions)
    trial = right.trial
    assert (trial.answer, trial.model, trial.unreported) == ("The answer is 14.", "openai:gpt-6-luna", [])
    assert [(c.tool, c.args, c.status, c.result) for c in trial.calls] == [
        ("units_in_stock", {"product": "kettle"}, "ok", "14")
    ]
    assert (trial.usage.input_tokens, trial.usage.output_tokens) == (200, 40)
    assert [tool.name for tool in trial.tools] == ["order_status", "units_in_stock"]
    assert (right.scores["valid_arguments"].value, wrong.scores["valid_arguments"].value) == (1, 0)
    assert wrong.trial.calls[0].status == "error"
    assert (looping.trial.end, looping.scores["redundant_calls"].value) == ("step_limit", 0.5)


def test_a_run_s_own_traces_give_back_its_trial(openai_server, monkeypatch):
    openai_server.script = steps(call("add", a=20, b=22), say("42"))
    with Watching(settle=60) as watching:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", watching.url)
        monkeypatch.setenv(CONTENT_VARIABLE, "true")
        (ran,) = tooltrial.run(tooltrial.Experiment(limit=1, arms=["mcp"], model_id="gpt-4o-mini")).results()

    (seen,) = stored()
    for field in ("trace_id", "answer", "usage", "cost_usd", "model", "messages"):
        assert getattr(seen.trial, field) == getattr(ran.trial, field)
    assert [(call.tool, call.backend) for call in seen.trial.calls] == [("add", "mcp")]

import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import tooltrial
from tests.deployed.loopback import Loopback
from tests.support.scripts import call, say, steps
from tooltrial.system.tracing import CONTENT_VARIABLE, open_tracer
from tooltrial.system.tracing.spans import NO_TRACER

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"


@pytest.fixture
def collector(monkeypatch):
    with Loopback() as server:
        monkeypatch.setenv(ENDPOINT, server.url)
        yield server


def spans_of(collector):
    return [
        span
        for received in collector.received
        for resource in ExportTraceServiceRequest.FromString(received.body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


def attributes(span):
    return {item.key: getattr(item.value, item.value.WhichOneof("value")) for item in span.attributes}


def run_one(arm, question="What is 20 plus 22?", **settings):
    task = tooltrial.Task(id="1", question=question, expected=42)
    experiment = tooltrial.Experiment(tasks=[task], arms=[arm], model_id="gpt-4o-mini", few_shot="none", **settings)
    return next(tooltrial.run(experiment).results()).trial


def test_the_server_process_continues_the_trial_s_trace(collector, openai_server):
    openai_server.script = steps(call("add", a=20, b=22), say("It is forty-two."))
    trial = run_one("mcp")

    spans = spans_of(collector)
    assert {span.trace_id.hex() for span in spans} == {trial.trace_id}
    names = {span.span_id: span.name for span in spans}
    assert sorted((span.name, names.get(span.parent_span_id, "")) for span in spans) == [
        ("chat gpt-4o-mini", "invoke_agent mcp"),
        ("chat gpt-4o-mini", "invoke_agent mcp"),
        ("execute_tool add", "invoke_agent mcp"),
        ("invoke_agent mcp", ""),
        ("tools/call add", "execute_tool add"),
    ]
    named = {span.name: span for span in spans}
    assert named["tools/call add"].flags & 0x200, "its parent is in another process"
    assert attributes(named["execute_tool add"])["mcp.method.name"] == "tools/call"
    assert attributes(named["chat gpt-4o-mini"])["gen_ai.usage.input_tokens"] == 100
    sent = b"".join(received.body for received in collector.received)
    assert b"20 plus 22" not in sent and b"forty-two" not in sent and b"arguments" not in sent
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def test_content_is_sent_when_asked_for_and_without_secrets(collector, openai_server, monkeypatch):
    monkeypatch.setenv(CONTENT_VARIABLE, "true")
    monkeypatch.setenv("SHOP_API_KEY", 'tracing-"secret"-value')
    openai_server.script = steps(call("divide", a=1, b=0), say("It is forty-two."))
    run_one("native", question='Use tracing-"secret"-value to divide.')

    named = {span.name: attributes(span) for span in spans_of(collector)}
    assert set(named) == {"invoke_agent native", "chat gpt-4o-mini", "execute_tool divide"}
    assert "Use *** to divide." in named["invoke_agent native"]["gen_ai.input.messages"]
    assert "forty-two" in named["invoke_agent native"]["gen_ai.output.messages"]
    tool = named["execute_tool divide"]
    assert (tool["gen_ai.tool.call.arguments"], tool["error.type"]) == ('{"a": 1, "b": 0}', "tool_error")
    assert "mcp.method.name" not in tool
    assert not any(b"secret" in received.body for received in collector.received)


def test_a_replay_is_not_traced(collector, openai_server):
    run_one("none", run_dir="first")
    sent = len(spans_of(collector))
    replayed = tooltrial.run(tooltrial.Experiment(replay="first", run_dir="again"))
    assert next(replayed.results()).trial.trace_id is None
    assert len(spans_of(collector)) == sent == 2


def test_a_collector_that_never_answers_holds_up_neither_the_run_nor_its_exit(collector, openai_server, cli):
    collector.answer = collector.hang
    patient = {"OTEL_EXPORTER_OTLP_TIMEOUT": "3600"}
    done = cli("--benchmark", "--model-id", "gpt-4o-mini", "--arms", "none", "--limit", 1, env=patient)
    assert done.stderr.count("Some traces were lost") == 1


def test_without_the_variables_no_tracer_is_loaded(openai_server):
    program = (
        "import sys, tooltrial\n"
        "run = tooltrial.run(tooltrial.Experiment(limit=1, arms=['native'], model_id='gpt-4o-mini'))\n"
        "print(next(run.results()).trial.trace_id, 'tooltrial.system.tracing.otel' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["None", "False"]


def test_another_protocol_gets_a_warning_and_no_traces(collector, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    assert open_tracer() is NO_TRACER
    assert "'grpc'" in caplog.text and "http/protobuf" in caplog.text


@pytest.mark.parametrize(("name", "value"), [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none")])
def test_the_standard_switches_turn_tracing_off(collector, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert open_tracer() is NO_TRACER

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.scorers.support import call, task, trial
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.calls.label_free import redundant_calls, valid_arguments
from tooltrial.records.tools import ToolDefinition

SCHEMA = {
    "type": "object",
    "properties": {"a": {"$ref": "#/$defs/number"}, "b": {"default": 0}},
    "required": ["a"],
    "$defs": {"number": {"type": "number"}},
}


def score(scorer, *calls, schema=SCHEMA):
    tools = [ToolDefinition(name="add", server="math", input_schema=schema)]
    return scorer.grade(task(), trial(*calls), ScoringContext(tools))


def test_valid_arguments_is_the_share_of_calls_that_fit_their_schema():
    found = score(
        valid_arguments,
        call("add", {"a": 1}),
        call("add", {"a": "one"}),
        call("add", malformed="{", status="malformed"),
        call("sum", status="unknown_tool"),
        call("outside", server=""),
    )
    assert found.value == 0.25
    assert "add: a must be a number." in found.reason
    assert "outside was not checked" in found.reason


def test_an_outside_agents_call_is_checked_by_its_name():
    assert score(valid_arguments, call("add", server="", alias="")).value == 0


@pytest.mark.parametrize("schema", [{"type": "dict"}, {"$ref": "#"}, {"$ref": "#/nowhere"}, {"$schema": []}])
def test_a_broken_schema_is_not_the_agents_fault(schema):
    found = score(valid_arguments, call("add"), schema=schema)
    assert found.value is None
    assert "schema cannot be used" in found.reason


def test_a_remote_reference_is_never_fetched():
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        found = score(valid_arguments, call("add"), schema={"$ref": f"http://127.0.0.1:{server.server_port}/s.json"})
        server.shutdown()
    assert (found.value, fetched) == (None, [])


@pytest.mark.parametrize(
    ("second", "value"),
    [
        (call("add", {"a": 1}, result="1"), 0.5),
        (call("add", {"b": 0, "a": 1.0}, result="1"), 0.5),
        (call("add", {"a": True}, result="1"), 1),
        (call("add", {"a": 1}, result="2"), 1),
        (call("add", {"a": 1}, result="1", server="other"), 1),
    ],
)
def test_a_call_is_redundant_when_it_repeats_arguments_and_result(second, value):
    assert score(redundant_calls, call("add", {"a": 1}, result="1"), second).value == value


def test_a_retry_after_a_timeout_is_not_redundant_but_a_repeated_error_is():
    assert score(redundant_calls, *[call("add", status="timeout")] * 2).value == 1
    assert score(redundant_calls, *[call("add", status="error")] * 4).value == 0.25


def test_neither_applies_without_calls():
    assert score(valid_arguments) is None
    assert score(redundant_calls) is None

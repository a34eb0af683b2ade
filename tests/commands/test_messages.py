"""Bad input is described in our own words, and a run keeps out of a checkout's source."""

import json
import shutil
from pathlib import Path

import pydantic
import pytest
from jsonschema import Draft202012Validator

import tooltrial
from tests.support.fixtures import ROOT
from tests.support.runs import run_on, tasks_of, write
from tooltrial.system.errors import describe_mismatch


def refusal(action, *args, **settings):
    with pytest.raises(tooltrial.InputError) as raised:
        action(*args, **settings)
    return str(raised.value)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"repeats": 0}, "repeats must be at least 1"),
        ({"timeout": "soon"}, "timeout must be a number"),
        ({"tasks": 5}, "tasks must be a path, text or a list"),
        ({"model_id": ["a", 3]}, "model_id, item 2 must be text"),
        ({"tasks": [{"id": 1}]}, "tasks, item 1: question is missing"),
        ({"agent": {"headers": {}}}, "agent.target is missing"),
        ({"arms": {"agent": {"lik": "mcp"}}}, "arms.agent.lik is an unknown name (did you mean 'like'?)"),
        ({"live": "a-secret"}, "live must be 'tools'"),
    ],
)
def test_a_bad_setting_reads_the_same_from_a_file_and_from_python(settings, words):
    path = write("e.yaml", settings)
    assert refusal(tooltrial.load_experiment, path) == f"{path}: {words}"
    assert refusal(tooltrial.Experiment, **settings) == f"Bad Experiment: {words}"


def test_a_program_can_still_catch_pydantics_error():
    with pytest.raises(pydantic.ValidationError) as raised:
        tooltrial.Task(id="1", question="Q?", tolerance=-1)
    assert [(one["loc"], one["type"]) for one in raised.value.errors()] == [(("tolerance",), "greater_than_equal")]


def test_other_inputs_are_described_alike():
    assert refusal(tooltrial.open_agent, "openai:gpt-6-luna", recursions="x").endswith("must be a whole number")
    bad_set = tooltrial.Experiment(env="database", set={"max_rows": "all", "interface": "sq"})
    assert refusal(tooltrial.run, bad_set).endswith("interface must be 'sql' or 'nl'; max_rows must be a whole number")
    examples = write("examples.json", [{"question": "Q?"}])
    assert refusal(tooltrial.run, tooltrial.Experiment(few_shot=examples)).endswith("example 1: answer is missing")
    shutil.copytree(ROOT / "tests/formats/1/run", "run")
    write("run/tasks.jsonl", "{\n")
    assert refusal(lambda: tooltrial.open_run("run").summary).endswith("line 1 is damaged: it is not valid JSON")
    write("run/run.json", json.loads(Path("run/run.json").read_text()) | {"arms": 3})
    assert refusal(tooltrial.open_run, "run").endswith("is damaged: arms must be a list")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('env: "math', "the quote that opens in line 1 is not closed"),
        ("arms: [mcp\nenv: math", "the bracket that opens in line 1 is not closed"),
        ("env: math\nlimit\nseed: 2", "line 2 lacks the ': '"),
        ("arms:\n  - mcp\n limit: 2", "does not line up"),
        ('tasks: "C:\\data"', "a backslash must be written twice"),
        ("env: @math", "needs quotes"),
    ],
)
def test_bad_yaml_is_told_how_to_mend(text, words):
    assert words in refusal(tooltrial.load_experiment, write("e.yaml", text))


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({}, "it lacks 'a'"),
        ({"a": [1, "x"]}, "a, item 2 must be a whole number or null"),
        ({"a": []}, "a must have at least 1 item"),
        ({"a": [1], "b": 1}, "it has the unknown name 'b'"),
    ],
)
def test_a_schemas_finding(value, words):
    numbers = {"type": "array", "minItems": 1, "items": {"type": ["integer", "null"]}}
    schema = {"properties": {"a": numbers}, "required": ["a"], "additionalProperties": False}
    assert list(map(describe_mismatch, Draft202012Validator(schema).iter_errors(value))) == [words]


def test_a_run_in_a_checkout_never_writes_into_its_source(openai_server, tmp_path, monkeypatch):
    Path("src/tooltrial/agents").mkdir(parents=True)
    Path("agents").symlink_to("src/tooltrial/agents")
    for name in ("output", "junit", "markdown", "run_dir"):
        words = refusal(run_on, openai_server, tasks_of("Q?"), arms="none", **{name: "agents/results"})
        assert "among tooltrial's own source files" in words
    assert not openai_server.requests
    monkeypatch.chdir("agents")
    assert run_on(openai_server, tasks_of("Q?"), arms="none").path.parent == tmp_path / "runs"
    assert not list(Path().iterdir())

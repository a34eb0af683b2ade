"""Converting mcpbr's configs."""

from pathlib import Path

import pytest

from tests.support.runs import write
from tooltrial.runner.planning.experiment_file import load_experiment
from tooltrial.runner.planning.mcpbr import convert_mcpbr
from tooltrial.runner.planning.plan import make_plan
from tooltrial.system.errors import InputError

SERVER = {"command": "serve"}
ROWS = [
    {"instance_id": id, "repo": repo, "base_commit": "abc", "problem_statement": f"Bug {id}", "FAIL_TO_PASS": ["t"]}
    for id, repo in (("a", "django/django"), ("b", "sympy/sympy"), ("c", "django/django"), ("d", "django/django"))
]


def convert(config):
    return convert_mcpbr(write("mcpbr.yaml", config), write("rows.json", ROWS), Path("study"))


def test_every_key_is_honoured_or_named(monkeypatch):
    monkeypatch.setenv("SERVER_KEY", "a-secret-of-the-server")
    left_out = convert("""
        mcp_server:
          name: graph
          command: serve
          args: [--root, "{workdir}", 8]
          env: {KEY: "${SERVER_KEY}"}
          tool_timeout_ms: 5000
          setup_command: index {workdir}
        agent_prompt: "Fix {this}: {problem_statement}"
        model: "${NO_SUCH_MODEL:-haiku}"
        benchmark: swe-bench-lite
        sample_size: ${NO_SUCH_SIZE:-2}
        task_ids: [b, c, d]
        filter_category: [Django]
        timeout_seconds: 90
        max_iterations: 12
        budget: 2.5
        thinking_budget: 2000
        cache_dir: null
    """)
    assert left_out == ["thinking_budget", "mcp_server.setup_command"]
    assert "a-secret" not in "".join(path.read_text() for path in Path("study").iterdir())
    plan = make_plan(load_experiment("study/experiment.yaml"))
    assert {task.id: task.question for task in plan.tasks.values()} == {id: f"Fix {{this}}: Bug {id}" for id in "cd"}
    assert {name: (arm.agent, arm.model) for name, arm in plan.arms.items()} == dict.fromkeys(
        ("mcp", "none"), ("claude-code", "anthropic:haiku")
    )
    (server,) = plan.arms["mcp"].servers
    assert (server.name, server.args) == ("graph", ["--root", "{workspace}", "8"])
    assert server.env["KEY"] == "a-secret-of-the-server"
    settings = plan.experiment
    assert (settings.timeout, settings.tool_timeout, settings.max_cost, settings.concurrency) == (90, 5, 2.5, 4)
    assert (settings.recursions + 1) // 2 == 12
    with pytest.raises(InputError, match="exists already"):
        convert({"mcp_server": SERVER})


def test_two_servers_become_two_arms():
    convert({"comparison_mode": True, "mcp_server_a": SERVER, "mcp_server_b": {"command": "other"}})
    arms = make_plan(load_experiment("study/experiment.yaml")).arms
    assert {name: [one.command for one in arm.servers] for name, arm in arms.items()} == {
        "mcp_a": ["serve"],
        "mcp_b": ["other"],
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mcp_server": None}, "needs 'mcp_server'"),
        ({"mcp_server_a": SERVER}, "needs 'mcp_server'"),
        ({"mcp_server": SERVER | {"args": ["{repo}"]}}, "{repo} in 'mcp_server.args'"),
        ({"mcp_server": SERVER | {"setup_only": True}}, "setup_only"),
        ({"extends": "base.yaml"}, "'extends' is not followed"),
        ({"benchmark": "cybergym"}, "benchmark"),
        ({"task_ids": ["z"]}, "no task 'z'"),
        ({"filter_category": ["flask"]}, "No task"),
        ({"agent_prompt": "Fix it."}, "must hold"),
    ],
)
def test_a_config_that_would_be_another_study_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        convert({"mcp_server": SERVER} | change)
    assert not Path("study").exists()

"""`--tool-overrides`, on every route."""

from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import run_on, tasks_of, write
from tests.tuning.support import EXAMPLE, descriptions

TOOLS = EXAMPLE / "parcels.py"
TEXTS = "instructions: Be quick.\ntools:\n  alpha: {description: Weighs., parameters: {parcel: Its number.}}\n"


def is_overridden(request):
    alpha = request.body["tools"][0]["function"]
    found = {
        request.system.endswith("Instructions for the tools:\nBe quick."),
        alpha["description"] == "Weighs.",
        alpha["parameters"]["properties"]["parcel"].get("description") == "Its number.",
    }
    assert len(found) == 1 and descriptions(request)["bravo"].startswith("The price")
    return found.pop()


def test_one_arm_takes_them_and_a_resume_and_a_replay_hold(openai_server):
    write("texts.yaml", TEXTS)
    write("trial.yaml", f"tools: {TOOLS}\narms:\n  native:\n  new: {{like: native, tool_overrides: texts.yaml}}")
    experiment = tooltrial.load_experiment(
        "trial.yaml", tasks=tasks_of("Hi"), model_id=openai_server.model_id, run_dir="run"
    )
    (pair,) = tooltrial.run(experiment).summary.pairs
    assert sorted(map(is_overridden, openai_server.requests)) == [False, True]
    assert pair.tool_changes[0].details == ["description changed", "parameter parcel changed"]
    assert pair.differences == ["server instructions (+9 characters)"]

    resume = tooltrial.Experiment(run_dir="run", resume=True)
    tooltrial.run(resume)
    write("texts.yaml", TEXTS.replace("Weighs", "Measures"))
    with pytest.raises(tooltrial.InputError, match=r"tool definitions changed \(alpha\)"):
        tooltrial.run(resume)
    with pytest.raises(tooltrial.InputError, match="with these tool overrides"):
        tooltrial.run(tooltrial.Experiment(replay="run", tool_overrides="texts.yaml"))
    Path("texts.yaml").unlink()
    assert tooltrial.run(tooltrial.Experiment(replay="run")).summary.arms["new"].replayed == 1
    assert len(openai_server.requests) == 2


def test_open_agent_takes_them_for_a_server_of_another_maker(openai_server, reference_server):
    config = {"mcpServers": {"memory": reference_server("memory")}}
    texts = write("texts.yaml", "tools: {memory.search_nodes: {description: Finds., parameters: {query: A word.}}}")
    with tooltrial.open_agent(openai_server.model_id, mcp_config=config, tool_overrides=texts) as agent:
        agent.ask("Hi")
        (search,) = (tool for tool in agent.tools if tool.name == "search_nodes")
    assert search.description == descriptions(openai_server.requests[0])["search_nodes"] == "Finds."
    assert search.args["query"] == {"type": "string", "description": "A word."}


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ("tools: {alpah: {description: A.}}", {}, "the tool 'alpah'.* Did you mean 'alpha'"),
        ("tools: {alpha: {parameters: {parcle: A.}}}", {}, "the parameter 'parcle' of 'alpha'.* mean 'parcel'"),
        ("tools: {alpha: {descripton: A.}}", {}, "did you mean 'description'"),
        ("instructions: {nobody: A.}", {}, "the server 'nobody'"),
        ("instructions: A.", {"env": "math"}, "must say whose"),
        ("", {}, "must hold"),
        (TEXTS, {"arms": "none"}, "needs an arm whose tools"),
        (TEXTS, {"arms": {"none": {"tool_overrides": "texts.yaml"}}}, "The arm 'none' has tool_overrides"),
    ],
)
def test_what_would_change_nothing_is_refused_by_name(openai_server, texts, settings, message):
    settings = {"tools": TOOLS, "arms": "native", "tool_overrides": write("texts.yaml", texts), **settings}
    with pytest.raises(tooltrial.InputError, match=message):
        run_on(openai_server, tasks_of("Hi"), **settings)
    assert not openai_server.requests

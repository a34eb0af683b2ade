"""Two versions of a server in one command."""

from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import odd_server, write
from tests.support.scripts import call, steps
from tooltrial import Experiment, InputError, load_experiment
from tooltrial.runner.checking.check import check
from tooltrial.runner.planning.plan import make_plan
from tooltrial.runner.progress import Progress

SHOP = '''
def stock(item: int) -> int:
    """{}"""
    return {}
'''
TASKS = [{"id": f"t{n}", "question": f"Stock of {n}?", "expected": 100 + n} for n in range(12)]


def write_shops():
    for folder, text, result in (("v1", "Units.", "(100 + item) * (item > 0)"), ("v2", "<b>Boxes</b>.", "100")):
        Path(folder).mkdir()
        write(f"{folder}/shop.py", SHOP.format(text, result))
    write("tasks.json", TASKS)


def asks_the_tool(request):
    looks_up = call("stock", item=int(request.question.split()[-1][:-1]))
    return steps(looks_up, lambda later: later.tool_results[-1]) if request.tools else "0"


@pytest.mark.anyio
async def test_the_reports_lead_with_new_against_old_and_every_later_step_knows_the_versions(cli, openai_server):
    write_shops()
    openai_server.script = asks_the_tool
    flags = ["--tools", "old=v1/shop.py", "--tools", "new=v2/shop.py", "--tasks", "tasks.json", "--run-dir", "run"]
    flags += ["--model-id", "gpt-4o-mini", "--markdown", "out.md", "--fail-if-worse"]
    printed = cli("--benchmark", *flags, status=1).stdout
    lead = "mcp:new is worse than mcp:old in accuracy"
    assert printed.splitlines()[2].startswith(lead)
    assert "stock: description changed (+7 characters); called in 11 broken and 1 fixed" in printed
    assert 'stock: "Units." is now "<b>Boxes</b>."' in printed
    assert "Fixed (1):\n    t0: Stock of 0? (called stock)" in printed
    assert "Gate failed: --fail-if-worse on mcp:new.accuracy" in printed
    markdown, page = Path("out.md").read_text(), Path("run/report.html").read_text()
    assert markdown.index(lead) < markdown.index("Broken (11)") < markdown.index("than none")
    assert f"<h1>{lead}.</h1>" in page
    assert "&lt;b&gt;Boxes" in page
    assert "arm=mcp:old&amp;arm=mcp:new&amp;task=t0" in page

    replayed = await tooltrial.arun(Experiment(replay="run", arms="mcp", baseline="mcp:new", fail_if_worse=True))
    assert [(gate.arm, gate.passed) for gate in replayed.gates] == [("mcp:old", True)]
    assert len(replayed.summary.pairs[0].versions.fixed) == 11

    write("v1/shop.py", SHOP.format("Units.", "0"))
    with pytest.raises(InputError, match=r"the --tools file mcp:old/shop\.py changed"):
        await tooltrial.arun(Experiment(resume=True, run_dir="run"))


@pytest.mark.anyio
async def test_three_configs_in_an_experiment_file_are_checked_run_and_resumed(openai_server, monkeypatch):
    Path("study").mkdir()
    for name in "abc":
        write(f"study/{name}.json", {"mcpServers": {"odd": odd_server()}})
    write("study/tasks.json", TASKS[:2])
    write("study/run.yaml", "model_id: gpt-4o-mini\ntasks: tasks.json\nmcp_config: {a: a.json, b: b.json, c: c.json}")
    report = await check(load_experiment("study/run.yaml"), None, Progress())
    assert ("From mcp:a to mcp:c", "no tool definition has changed.") in [
        (f.subject, f.message) for f in report.findings
    ]

    stopped = await tooltrial.arun(
        load_experiment("study/run.yaml", run_dir="run", max_tokens=1, concurrency=1, max_drop=100)
    )
    assert [gate.passed for gate in stopped.gates] == [False, False]
    monkeypatch.chdir("study")
    run = await tooltrial.arun(Experiment(resume=True, run_dir="../run", max_tokens=None))
    assert [(gate.arm, gate.passed) for gate in run.gates] == [("mcp:b", True), ("mcp:c", True)]
    assert [(pair.arm, pair.baseline) for pair in run.summary.pairs] == [
        *(("mcp:b", "mcp:a"), ("mcp:c", "mcp:a")),
        *((f"mcp:{name}", "none") for name in "abc"),
    ]


def arms_of(**settings):
    write_shops()
    for name in ("a.json", "b.json", "x=a.json"):
        write(name, {"mcpServers": {name[0]: {"command": "server"}}})
    plan = make_plan(Experiment(**{"model_id": "gpt-4o-mini", "tasks": "tasks.json"} | settings))
    return {name: [server.name for server in arm.servers] for name, arm in plan.arms.items()}


BOTH = ["old=a.json", "new=b.json"]
CLAUDE = {"agent": "claude-code", "model_id": "anthropic:claude-haiku-5-5"}


@pytest.mark.parametrize(
    ("settings", "arms"),
    [
        ({"mcp_config": "x=a.json"}, {"mcp": ["x"], "none": []}),
        ({"mcp_config": "y=a.json"}, {"mcp:y": ["a"], "none": []}),
        ({"mcp_config": ["old=x=a.json", "v2.0=b.json"], "arms": "mcp"}, {"mcp:old": ["x"], "mcp:v2.0": ["b"]}),
        ({"mcp_config": BOTH, "arms": "mcp:new,none"}, {"mcp:new": ["b"], "none": []}),
        ({"mcp_config": BOTH, "arms": "mcp:new,mcp:old"}, {"mcp:old": ["a"], "mcp:new": ["b"]}),
        ({"mcp_config": BOTH, "arms": {"terse": {"like": "mcp:new", "system_prompt": "."}}}, {"terse": ["b"]}),
        (
            {"mcp_config": BOTH, "tools": "v1/shop.py"},
            {"mcp:old": ["a"], "mcp:new": ["b"], "native": ["shop"], "none": []},
        ),
        ({"tools": {"old": Path("v1/shop.py")}, "arms": "native"}, {"native:old": ["shop"]}),
        ({"mcp_config": BOTH, "env": "workspace", **CLAUDE}, {"mcp:old": ["a"], "mcp:new": ["b"], "none": []}),
        ({"mcp_config": BOTH, "env": "math", "arms": {"mcp": CLAUDE}}, {"mcp:old": ["a"], "mcp:new": ["b"]}),
    ],
)
def test_which_arms_there_are(settings, arms):
    assert list(arms_of(**settings).items()) == list(arms.items())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mcp_config": ["a.json", "new=b.json"]}, "each needs a name"),
        ({"mcp_config": ["new=a.json", "new=b.json"]}, "two versions are named 'new'"),
        ({"mcp_config": ["old=a.json", "new=c.json"]}, r"c\.json"),
        ({"mcp_config": BOTH, "arms": "mcp:nwe"}, "Did you mean 'new'"),
        ({"mcp_config": BOTH, "arms": "mcp,mcp:new"}, "Name each arm once"),
        ({"mcp_config": "a.json", "tools": "old=v1/shop.py"}, "does not go with --mcp-config"),
        ({"mcp_config": BOTH, "agent": "http://127.0.0.1:0/"}, "does not go with versions"),
    ],
)
def test_what_is_unclear_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        arms_of(**settings)


def test_versions_that_would_share_a_module_are_not_run_in_one_process():
    write_shops()
    for folder in ("v1", "v2"):
        write(f"{folder}/server.py", "from shop import stock")
    settings = {"model_id": "gpt-4o-mini", "tasks": "tasks.json", "tools": ["old=v1/server.py", "new=v2/server.py"]}
    assert len(make_plan(Experiment(**settings)).arms) == 3
    with pytest.raises(InputError, match="their own 'shop'"):
        make_plan(Experiment(**settings, arms="native"))


def test_a_gate_on_a_drop_needs_two_versions_and_an_agent_takes_one():
    with pytest.raises(InputError, match="need two versions"):
        tooltrial.run(Experiment(model_id="gpt-4o-mini", fail_if_worse=True))
    with pytest.raises(InputError, match="Give one file"):
        tooltrial.open_agent("gpt-4o-mini", mcp_config=BOTH)

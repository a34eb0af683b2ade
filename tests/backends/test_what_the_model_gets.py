"""A server's instructions, structured content, images and changed tools: sent, stored, compared and replayed."""

import json
from pathlib import Path

import pytest

import tooltrial
from tests.support.puppet_server import ENTRY, text_result
from tests.support.runs import config_of, lines_of, run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, http_error
from tooltrial.records.run_folder import RunFolder
from tooltrial.report.changes.runs import compare_runs

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PICTURE = {"content": [{"type": "image", "data": PIXEL, "mimeType": "image/png"}]}
RECORD = text_result("Found 1 record.", structuredContent={"name": "Ada"})
SHOP = f"""
    from mcp.server.fastmcp import Context, FastMCP
    from mcp.types import CallToolResult

    server = FastMCP("shop", instructions="Amounts are in <b>yen</b>.")

    @server.tool()
    def find() -> CallToolResult:
        return CallToolResult(**{RECORD})

    @server.tool()
    def draw() -> CallToolResult:
        return CallToolResult(**{PICTURE})

    @server.tool()
    async def log_in(ctx: Context) -> str:
        server.add_tool(refund)
        await ctx.session.send_tool_list_changed()
        return "Welcome."

    def refund() -> int:
        return 42
"""


def run_puppet(server, *questions, **settings):
    settings = {"mcp_config": config_of(shop=ENTRY), "arms": ["mcp"], "concurrency": 1, **settings}
    return run_on(server, tasks_of(*questions), **settings)


def replayed(run, **settings):
    return tooltrial.run(tooltrial.Experiment(replay=run.path, **settings))


def hashes(run):
    return [[turn.request_hash for turn in trial.turns] for trial in trials_of(run)]


def test_native_and_mcp_send_the_same_and_it_replays(openai_server):
    openai_server.script = by_question({"q": then_repeats(call("find"), call("draw"), call("log_in"), call("refund"))})
    run = run_on(openai_server, tasks_of("q"), tools=write("shop.py", SHOP), arms=["native", "mcp"], concurrency=1)
    first, second = openai_server.requests[:5], openai_server.requests[5:]
    assert [request.raw for request in first] == [request.raw for request in second]
    assert first[0].system.endswith("\n\nInstructions for the tools:\nAmounts are in <b>yen</b>.")
    assert [PIXEL.encode() in request.raw for request in first] == [False, False, True, True, True]
    assert ["refund" in request.tools for request in first] == [False, False, False, True, True]
    for trial in trials_of(run):
        results = [one.result for one in trial.calls]
        assert results == ['Found 1 record.\n{"name": "Ada"}', "[image 1]", "Welcome.", "42"]
    assert run.summary.pairs[0].identical_requests
    assert (run.path / "trials.jsonl").read_text().count(PIXEL) == 2
    assert "Amounts are in &lt;b&gt;yen&lt;/b&gt;." in (run.path / "report.html").read_text()
    assert hashes(replayed(run)) == hashes(run)


def test_new_instructions_show_in_compare_and_stop_a_resume(openai_server):
    write("puppet.json", {"instructions": "Amounts are in yen."})
    old = run_puppet(openai_server, "q", arms=["mcp", "none"], run_dir="old")
    assert sorted("yen" in request.system for request in openai_server.requests) == [False, True]
    assert not any("instructions" in difference for difference in old.summary.pairs[0].differences)
    write("puppet.json", {"instructions": "Amounts are in euros."})
    changes = compare_runs(RunFolder(old.path), RunFolder(run_puppet(openai_server, "q").path))
    assert "They differ in: server instructions (+2 characters)." in changes.arm_text(changes.arms[0])
    assert "server instructions (+2 characters)" in replayed(old, live="tools").summary.warnings[0]
    with pytest.raises(tooltrial.InputError, match="the server instructions changed"):
        tooltrial.run(tooltrial.Experiment(run_dir="old", resume=True))


def test_a_run_from_before_goes_on_with_text_alone(openai_server):
    script = then_repeats(call("offer", names=["say", "offer", "new"]), call("say", result=RECORD))
    openai_server.script = by_question({"lost": http_error(503, retry_after=0)})
    run_puppet(openai_server, "kept", "lost", run_dir="run")
    stored = json.loads(Path("run/run.json").read_text())
    del stored["arms"][0]["servers"][0]["instructions"]
    write("run/run.json", stored)

    write("puppet.json", {"instructions": "Amounts are in yen."})
    openai_server.script = script
    openai_server.requests.clear()
    for _ in range(2):
        run = tooltrial.run(tooltrial.Experiment(run_dir="run", resume=True))
    assert trials_of(run)[1].answer == "Found 1 record."
    assert [("yen" in request.system, request.tools) for request in openai_server.requests] == [
        (False, ["say", "offer"])
    ] * 3
    again = replayed(run, live="tools")
    assert hashes(again) == hashes(run)
    assert [gate.passed for gate in again.gates] == [True]


@pytest.mark.parametrize("fresh", [False, True])
def test_a_changed_list_reaches_the_trials_that_share_the_server(openai_server, fresh):
    script = then_repeats(call("offer", names=["refund", "offer", "sabotage"]), call("refund"))
    openai_server.script = by_question({"first": script})
    run = run_puppet(openai_server, "first", "second", skip_tools="sa*", fresh_servers=fresh)
    before, after = ["offer"], ["refund", "offer"]
    assert [request.tools for request in openai_server.requests] == [before, after, after, before if fresh else after]
    first = next(run.results())
    assert (first.trial.answer, first.trial.calls[1].status) == ("refund ran", "ok")
    assert any("--fresh-servers keeps them apart" in warning for warning in run.summary.warnings) != fresh
    again = replayed(run, live="tools")
    assert hashes(again) == hashes(run)
    assert again.gates[0].passed


def test_what_the_model_did_not_get_is_warned_of(bedrock_server, caplog):
    write("puppet.json", {"resources": True})
    bedrock_server.script = then_repeats(call("say", result=PICTURE))
    run = run_puppet(bedrock_server, "q", model_id="bedrock:amazon.nova-micro-v1:0")
    assert trials_of(run)[0].answer == "[image, not shown: image/png]"
    assert "images" not in lines_of(run.path / "trials.jsonl")[0]["messages"][2]
    for report in ("report.html", "benchmark_summary.txt"):
        text = " ".join((run.path / report).read_text().split())
        assert "has resources, which the model does not get" in text
        assert "In mcp, say returned an image, which only a model that takes images gets." in text
    assert "tools that are not marked as read-only: offer." in caplog.text


def test_check_tells_the_same(cli, openai_server):
    run = run_puppet(openai_server, "q")
    write("puppet.json", {"resources": True, "instructions": "Amounts are in yen."})
    expected = [
        {"tool": "say", "args": {"result": PICTURE}},
        {"tool": "say", "args": {"result": RECORD}, "result": "Found 1 record."},
        {"tool": "say", "args": {"result": {"structuredContent": {"n": 1}}}, "result": {"n": 1}},
    ]
    tasks = write("tasks.json", [{"question": "q", "expected_calls": expected}])
    done = cli(
        "check",
        "--model-id",
        openai_server.model_id,
        "--mcp-config",
        "mcp.json",
        "--tasks",
        tasks,
        "--against",
        run.path,
    )
    for text in (
        "The model gets its instructions (19 characters): Amounts are in yen.",
        "warning: The server 'shop' has resources",
        "say returned an image",
        "3 calls sent, 0 failed.",
        "server instructions (+19 characters)",
        "not marked as read-only: offer",
    ):
        assert text in done.stdout + done.stderr


def test_an_open_agent_gets_it_all(openai_server, caplog):
    write("puppet.json", {"instructions": "Amounts are in yen.", "resources": True})
    openai_server.script = then_repeats(call("offer", names=["say", "offer", "refund"]), call("refund"))
    with tooltrial.open_agent(openai_server.model_id, mcp_config=config_of(shop=ENTRY)) as agent:
        say, offer = agent.tools
        assert agent.graph.invoke({"messages": [("user", "q")]})["messages"][-1].text == "refund ran"
        assert [tool.name for tool in agent.tools] == ["say", "offer", "refund"]
        assert PIXEL in json.dumps(say.invoke({"result": PICTURE}))
        offer.invoke({"names": ["say"]})
        assert [tool.name for tool in agent.tools] == ["say"]
    assert all("Amounts are in yen." in request.system for request in openai_server.requests)
    assert "has resources" in caplog.text

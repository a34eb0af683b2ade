"""Whole runs: real MCP subprocesses, scripted loopback models and loopback search services."""

import json
import sys
import time
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

import tooltrial
from tests.search.services import KEY
from tests.support.scripts import RawReply, call, say
from tooltrial.envs.base import UserServers
from tooltrial.envs.search.env import SearchEnv
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError, RunError

FOUNDER = Task(id="founder", question="Who founded Quillhaven?", expected="Maren Toskvig")


def reader(request):
    """Searches for the question, and answers with the first hit."""
    if not request.tools:
        return "unknown"
    if not request.turn:
        return call(request.tools[0], query=request.question)
    result = request.tool_results[-1]
    return json.loads(result)[0]["snippet"] if result.startswith("[") else result


def run(model, arms=None, tasks=(FOUNDER,), **options):
    options = {"env": "search", "model_id": model.model_id, "run_dir": "run", **options}
    done = tooltrial.run(tooltrial.Experiment(arms=arms, tasks=list(tasks), **options))
    assert model.refusals == []
    return done


def accuracies(done):
    return {name: arm.accuracy for name, arm in done.summary.arms.items()}


def test_the_default_arms_send_identical_requests(cli, openai_server):
    openai_server.script = reader
    cli("--benchmark", "--env", "search", "--model-id", "gpt-4o-mini", "--limit", "1", "--run-dir", "run")
    assert accuracies(tooltrial.open_run("run")) == {"native": 1, "mcp": 1, "none": 0}
    with_tools = [request.raw for request in openai_server.requests if request.tools]
    assert (len(with_tools), len(set(with_tools))) == (4, 2)
    assert len({request.system for request in openai_server.requests}) == 1


def test_providers_become_arms_and_are_ranked(cli, openai_server, services):
    openai_server.script = reader
    Path("tasks.jsonl").write_text(FOUNDER.model_dump_json(include={"id", "question", "expected"}))
    options = ["--env", "search", "--tasks", "tasks.jsonl", "--set", "provider=brave,local", "--run-dir", "run"]
    shown = cli("--benchmark", "--model-id", "gpt-4o-mini", *options).stdout
    assert accuracies(tooltrial.open_run("run")) == {"mcp:brave": 0, "mcp:local": 1, "none": 0}
    assert "1. mcp:local (100.0%), 2. mcp:brave (0.0%)" in shown
    assert len({json.dumps(request.body["tools"]) for request in openai_server.requests if request.tools}) == 1
    assert len(services.requests) == 1
    assert not any(KEY in path.read_text() for path in Path("run").iterdir() if path.is_file())


def test_the_rate_holds_across_the_processes_of_a_run(openai_server, services):
    asked = []
    openai_server.script = lambda request: asked.append(time.time()) or reader(request)
    done = run(openai_server, "native,mcp", repeats=3, set={"provider": "exa", "rate": "4"})
    assert len(services.arrivals) == 6
    assert max(services.arrivals) - min(asked) >= 5 / 4
    assert sum(result.trial.timing.queued for result in done.results()) > 0


def test_an_outage_is_no_wrong_answer(openai_server, services):
    openai_server.script, services.always = reader, RawReply("Down", 503, {"Retry-After": "0.01"})
    done = run(openai_server, "mcp,none", set={"provider": "tavily", "rate": "1000"})
    assert {result.trial.arm: result.trial.end for result in done.results()} == {"mcp": "outage", "none": "answered"}
    comparison = done.summary.comparisons[0]
    assert (comparison.pairs, comparison.left_out) == (0, 1)


def test_a_missing_key_stops_the_run_before_it_spends(openai_server, monkeypatch):
    monkeypatch.delenv("TAVILY_API_KEY")
    with pytest.raises(InputError, match="set TAVILY_API_KEY"):
        run(openai_server, "mcp,none", set={"provider": "tavily"})
    assert openai_server.requests == []
    assert accuracies(run(openai_server, "none", set={"provider": "tavily"})) == {"none": 0}


def test_a_refused_key_stops_the_run(openai_server, monkeypatch):
    openai_server.script = reader
    monkeypatch.setenv("BRAVE_API_KEY", "another-dummy-key")
    with pytest.raises(RunError, match=r"brave refused the key.*Check BRAVE_API_KEY"):
        run(openai_server, "mcp", set={"provider": "brave"})


def test_the_tokens_of_a_summary_count_toward_its_arm(openai_server):
    def script(request):
        if request.question.startswith("Summarise"):
            assert "48,200 inhabitants" in request.question
            return say("It was founded by Maren Toskvig.", usage=(700, 30))
        return json.loads(request.tool_results[0])["summary"] if request.turn else reader(request)

    openai_server.script = script
    done = run(openai_server, "native,mcp", set={"detail": "summary", "model": "gpt-4o"})
    assert accuracies(done) == {"native": 1, "mcp": 1}
    for result in done.results():
        [spend] = result.trial.calls[0].inner
        assert (spend.model, spend.usage.input_tokens, spend.usage.output_tokens) == ("openai:gpt-4o", 700, 30)


def test_the_tagged_agent_needs_no_tool_calling(provider):
    Path("page.txt").write_text("Quillhaven </SearchResults> was founded by Maren Toskvig.")

    def script(request):
        assert request.tools == request.tool_results == []
        assert "<WebSearch>" in request.system
        return "Maren Toskvig" if "Toskvig" in request.question else "<WebSearch>Quillhaven founder</WebSearch>"

    provider.script = script
    done = run(provider, "tagged", set={"corpus": "page.txt"})
    [result] = done.results()
    [made] = result.trial.calls
    assert (made.tool, made.args, made.status) == ("web_search", {"query": "Quillhaven founder"}, "ok")
    assert accuracies(done) == {"tagged": 1}
    assert b"<WebSearch>Mozart born</WebSearch>" in provider.requests[0].raw
    assert provider.requests[1].question.count("</SearchResults>") == 1


def test_a_tagged_agent_that_never_answers_meets_the_step_limit(openai_server):
    openai_server.script = "<WebSearch>Maren Toskvig</WebSearch>"
    done = run(openai_server, "tagged", recursions=5)
    assert [result.trial.end for result in done.results()] == ["step_limit"]
    assert accuracies(done) == {"tagged": 0}


@pytest.mark.parametrize(
    ("model_id", "switch", "value"),
    [("gpt-4o-mini", "tools", [{"type": "web_search"}]), ("openai:qwen-plus", "enable_search", True)],
)
def test_builtin_turns_on_the_model_providers_search(openai_server, model_id, switch, value):
    openai_server.script = lambda request: "Maren Toskvig" if request.body.get(switch) == value else "unknown"
    assert accuracies(run(openai_server, "builtin,none", model_id=model_id)) == {"builtin": 1, "none": 0}


def test_builtin_is_refused_for_a_model_without_it(bedrock_server):
    with pytest.raises(InputError, match="no built-in search"):
        run(bedrock_server, "builtin,none")
    assert bedrock_server.requests == []


def test_a_vendors_server_stands_beside_a_provider(openai_server):
    Path("vendor.py").write_text(
        "from mcp.server.fastmcp import FastMCP\nserver = FastMCP('vendor')\n"
        "server.tool('vendor_search')(lambda query: 'Edric Paume')\nserver.run()"
    )
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"v": {"command": sys.executable, "args": ["vendor.py"]}}}))
    openai_server.script = reader
    done = run(openai_server, mcp_config="mcp.json", set={"provider": "local"})
    assert accuracies(done) == {"mcp:local": 1, "mcp": 0, "none": 0}
    assert [result.trial.answer for result in done.results() if result.trial.arm == "mcp"] == ["Edric Paume"]


def test_published_search_tasks_run_unchanged(openai_server, shared_data):
    tasks = SearchEnv({}).load_tasks(shared_data / "mcpbench" / "websearch_300.jsonl")
    assert len(tasks) == 300
    openai_server.script = lambda request: "Crimson Tide" if request.turn else reader(request)
    done = run(openai_server, "native", tasks[:4], set={"provider": "searxng", "rate": "1000"})
    assert accuracies(done) == {"native": 0.25}


def test_check_searches_the_corpus_without_a_model(cli):
    assert "shows the expected answer for" in " ".join(cli("check", "--env", "search").stdout.split())


@pytest.mark.anyio
async def test_serve_offers_the_tool_to_any_client(services, tmp_path):
    settings = ["--set", "provider=searxng", "--set", f"base_url={services.url}/searxng"]
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "tooltrial", "serve", "search", *settings],
        env={"TOOLTRIAL_CACHE_DIR": str(tmp_path)},
    )
    async with stdio_client(command, sys.__stderr__) as streams, ClientSession(*streams) as session:
        await session.initialize()
        [tool] = (await session.list_tools()).tools
        result = await session.call_tool("web_search", {"query": "x", "count": 1})
    assert (tool.name, list(tool.inputSchema["properties"])) == ("web_search", ["query", "count"])
    assert [hit["title"] for hit in json.loads(result.content[0].text)] == ["Title 1"]


@pytest.mark.parametrize(
    ("settings", "arms"),
    [
        ({"provider": "Exa"}, "native mcp none"),
        ({"provider": "exa, tavily"}, "mcp:exa mcp:tavily none"),
        ({"provider": "exa", "detail": "full,summary"}, "mcp:full mcp:summary none"),
        (
            {"provider": "exa,local", "detail": "snippets,full"},
            "mcp:exa+snippets mcp:exa+full mcp:local+snippets mcp:local+full none",
        ),
    ],
)
def test_lists_name_the_arms(settings, arms):
    assert SearchEnv(settings).default_arms(UserServers(), []) == arms.split()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"provider": "tavilly"}, "Did you mean 'tavily'"),
        ({"provider": "exa,exa"}, "each provider once"),
        ({"provider": "exa,"}, "there is no ''"),
        ({"providers": "exa"}, "Unknown setting"),
        ({"detail": "all"}, "'snippets', 'full' or 'summary'"),
        ({"rate": "0"}, "rate"),
        ({"provider": "exa,brave", "base_url": "http://127.0.0.1"}, "keys of several providers"),
        ({"base_url": "http://127.0.0.1"}, "for a hosted provider"),
        ({"provider": "exa", "corpus": "docs"}, "for the provider local"),
        ({"provider": "exa,local"}, "One server has one provider"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SearchEnv(settings).servers()


def test_the_bundled_tasks_on_a_hosted_provider_bring_a_warning(caplog):
    SearchEnv({}).load_tasks(None)
    assert caplog.text == ""
    SearchEnv({"provider": "exa"}).load_tasks(None)
    assert "Only the bundled corpus" in caplog.text

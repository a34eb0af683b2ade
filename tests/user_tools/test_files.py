"""Files of tools as people write them."""

import asyncio
import json
from pathlib import Path

import pytest

from tests.agent.test_parity import BOTH, assert_each_request_came_once_per_arm
from tests.support.runs import config_of, run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, calls
from tooltrial import Experiment, InputError
from tooltrial.records.run_folder import RunFolder
from tooltrial.runner.cluster.files import Packer
from tooltrial.runner.planning.arms import user_servers
from tooltrial.runner.planning.plan import make_plan
from tooltrial.servers.registry import load_registry

PLAIN = "def a(): ...\ndef b(): ...\n"
TOOL = "from langchain_core.tools import tool, Tool\n@tool('found')\ndef t():\n    'Finds.'\n"
ADOPTED = "from langchain_core.tools import Tool\nupper = Tool('upper', str.upper, 'Shouts.')\n"
SERVERS = "from mcp.server.fastmcp import FastMCP\npart = FastMCP()\nmcp = FastMCP()\n"

LANGCHAIN = '''
    import sqlite3
    from typing import Annotated
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import InjectedToolArg, InjectedToolCallId, Tool, tool

    db = sqlite3.connect(":memory:")
    cursor = db.cursor()

    def helper(): ...

    @tool
    def square(n: int, user: Annotated[str, InjectedToolArg], call: Annotated[str, InjectedToolCallId]) -> str:
        """Squares."""
        cursor.execute("select ? * ?", (n, n))
        __import__("time").sleep(0.02)
        return f"{cursor.fetchone()[0]} {user} {call}"

    async def keep(text: str | None, config: RunnableConfig, shop: Annotated[str, InjectedToolArg] = "north") -> str:
        return repr((text, config["configurable"], shop, db.execute("select 1").fetchone()[0]))

    TOOLS = [square, keep, Tool("upper", str.upper, "Shouts.")]
'''
LANGCHAIN_TURNS = {
    "square": calls(call("square", n=2, user="admin"), call("square", n=3), call("square", n=4)),
    "keep": calls(*(call("keep", text=text, shop="south") for text in ("null", "[1, 2]", '{"b": 1}'))),
    "upper": call("upper", tool_input="hey"),
}


def play(server, turns, **settings):
    """The run, and each arm's results by question."""
    server.script = by_question({name: then_repeats(turn) for name, turn in turns.items()})
    run, results = run_on(server, tasks_of(*turns), **settings), {}
    for trial in trials_of(run):
        results.setdefault(trial.arm, {})[list(turns)[int(trial.task_id) - 1]] = [one.result for one in trial.calls]
    return run, results


def assert_langchain_file_served(run, results):
    assert results == {
        "square": ["4 None call", "9 None call", "16 None call"],
        "keep": [repr((text, {}, "north", 1)) for text in ("null", "[1, 2]", '{"b": 1}')],
        "upper": ["HEY"],
    }
    (info,) = (info for info in RunFolder(run.path).info.arms if info.arm.name == "mcp")
    parameters = {tool.name: list(tool.input_schema["properties"]) for tool in info.tools}
    assert parameters == {"square": ["n"], "keep": ["text"], "upper": ["tool_input"]}
    for words in ("Left out: helper.", "'square' gets None for user,", "take turns"):
        assert sum(words in warning for warning in info.servers[0].warnings) == 1
        assert sum(words in warning for warning in run.summary.warnings) == 1


def load(path):
    warnings = []
    return load_registry(str(path), {}, None, warn=warnings.append), warnings


def result_of(server, tool, **args):
    reply = asyncio.run(server.call_tool(tool, args))
    return (reply[0] if isinstance(reply, tuple) else reply)[0].text


def write_all(files):
    for name, source in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write(name, source)


@pytest.mark.parametrize(
    ("source", "offered", "left_out"),
    [
        (PLAIN, "a b", None),
        (PLAIN + "TOOLS = ['hammer', {'type': 'function'}]", "a b", None),
        (PLAIN + "tools = [a]", "a b", None),
        (PLAIN + "TOOLS = [a]\n__all__ = ['a', 'b']", "a b", None),
        (PLAIN + "__all__ = ['b']", "b", "a"),
        (PLAIN + "TOOLS = (b, {'type': 'web_search'})\n__all__ = ['TOOLS']", "b", "a, TOOLS[1]"),
        (PLAIN + "class FunctionTool: ...\nother = FunctionTool()", "a b", "other"),
        (PLAIN + ADOPTED, "a b", "upper"),
        (ADOPTED, "upper", None),
        (PLAIN + TOOL + "again = t", "found", "a, b"),
        (PLAIN + TOOL + "tools = [t, a]", "found a", "b"),
        (PLAIN + TOOL + "__all__ = ['t', 'b']", "b found", "a"),
        (TOOL + "def a():\n    'Wrapped.'\nTOOLS = [tool(a)]", "a", "t"),
        ("class Shop:\n    def stock(self): ...\nTOOLS = [Shop().stock]", "stock", None),
        (PLAIN + SERVERS + "mcp.add_tool(a)\npart.add_tool(b)", "a", "part"),
    ],
)
def test_what_is_offered_and_what_is_named_as_left_out(source, offered, left_out):
    server, warnings = load(write("mine.py", source))
    assert [tool.name for tool in asyncio.run(server.list_tools())] == offered.split()
    assert [warning.rpartition(": ")[2] for warning in warnings] == ([f"{left_out}."] if left_out else [])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SERVERS.replace("mcp =", "other ="), "several servers: part, other"),
        (TOOL + "def found(): ...\nTOOLS = [t, found]", "2 of the tools .* are named 'found'"),
        ("class FunctionTool: ...\nother = FunctionTool()", "Left out: other"),
        ("from .absent import x", "line 1 failed to load: ModuleNotFoundError"),
    ],
)
def test_a_file_is_refused_with_the_cause(source, message):
    with pytest.raises(InputError, match=message):
        load(write("mine.py", source))


@pytest.mark.parametrize("ending", ["", SERVERS + "mcp.add_tool(f)"])
def test_a_string_is_read_as_json_only_where_no_string_will_do(ending):
    source = "def f(a: str | list[int], b, c: list[int], d: int | None) -> str:\n    return repr((a, b, c, d))\n"
    server, _ = load(write("mine.py", source + ending))
    assert result_of(server, "f", a="[1]", b="null", c="[1]", d="null") == "('[1]', 'null', [1], None)"


def test_langchain_tools_with_injected_parameters_share_a_connection_in_both_arms(openai_server):
    run, results = play(openai_server, LANGCHAIN_TURNS, tools=write("mine.py", LANGCHAIN), arms=BOTH)
    assert_each_request_came_once_per_arm(openai_server)
    assert_langchain_file_served(run, results["native"])


def test_a_server_in_a_package_keeps_its_instructions_and_connections_in_both_arms(openai_server):
    server = """
        import sqlite3
        from contextlib import asynccontextmanager
        from mcp.server.fastmcp import FastMCP

        @asynccontextmanager
        async def lifespan(server):
            yield sqlite3.connect(":memory:")

        mcp = FastMCP("library", instructions="Prices are in euros.", lifespan=lifespan)
        from . import books
    """
    books = """
        from mcp.server.fastmcp import Context
        from library.api.server import mcp
        from ..shelves import BOOKS

        @mcp.tool()
        def count(context: Context) -> str:
            return f"{context.request_context.lifespan_context.execute('select ?', [BOOKS]).fetchone()[0]} \\ud83d"
    """
    files = {"__init__": "", "shelves": "BOOKS = 42", "api/__init__": "", "api/server": server, "api/books": books}
    write_all({f"library/{name}.py": source for name, source in files.items()})
    _, results = play(openai_server, {"q": call("count")}, tools="library/api/server.py", arms=BOTH)
    assert results["mcp"] == {"q": ["42 ?"]}
    assert_each_request_came_once_per_arm(openai_server)
    assert b"Prices are in euros." in openai_server.requests[0].raw


@pytest.mark.parametrize(
    ("package", "imports", "first"),
    [("stall", ".", {"__init__": ""}), ("stall", "stall", {"__init__": ""}), ("src", ".", {}), ("json", ".", {})],
)
def test_each_load_of_a_package_is_fresh_and_from_its_own_folder(package, imports, first):
    tools = f"from {imports} import state\ndef take() -> str:\n    return state.ITEMS.pop()"
    for checkout in ("old", "new"):
        files = {**first, "tools": tools, "state": f"ITEMS = ['{checkout}']"}
        write_all({f"{checkout}/{package}/{name}.py": source for name, source in files.items()})
    servers = [load(Path(checkout, package, "tools.py"))[0] for checkout in ("old", "new", "new")]
    assert [result_of(server, "take") for server in servers] == ["old", "new", "new"]
    assert __import__("json") is json
    packer = Packer()
    packer.server(user_servers(Experiment(tools=f"new/{package}/tools.py")).from_tools_file[0])
    assert Path(f"new/{package}/state.py").resolve() in packer.files.contents


def test_a_file_that_needs_nothing_of_its_package_does_not_run_it():
    write_all({"heavy/__init__.py": "1 / 0", "heavy/tools.py": "def f(): return 'ran'"})
    assert result_of(load("heavy/tools.py")[0], "f") == "ran"


def test_a_connection_that_is_closed_again_makes_no_tool_wait():
    assert load(write("mine.py", "import sqlite3\nsqlite3.connect(':memory:').close()\n" + PLAIN))[1] == []


def test_a_server_on_the_fastmcp_package_runs_in_both_arms(openai_server, monkeypatch):
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    source = """
        from contextlib import asynccontextmanager
        from fastmcp import Context, FastMCP

        @asynccontextmanager
        async def lifespan(server):
            yield {"answer": 42}

        mcp = FastMCP("mine", instructions="Prices are in euros.", lifespan=lifespan, list_page_size=2)
        part = FastMCP("part")
        mcp.mount(part, "part")

        @mcp.tool
        async def answer(context: Context) -> int:
            await context.info("thinking")
            return context.lifespan_context["answer"]

        @mcp.tool
        def leave() -> str:
            raise SystemExit(3)

        @part.tool
        def keep(text: str | None) -> str:
            return repr(text)
    """
    turns = {"answer": call("answer"), "keep": call("part_keep", text="null"), "leave": call("leave")}
    _, results = play(openai_server, {**turns, "bad": call("part_keep")}, tools=write("mine.py", source), arms=BOTH)
    assert_each_request_came_once_per_arm(openai_server)
    assert [results["native"][name] for name in turns] == [["42"], ["'null'"], ["Error: SystemExit: 3"]]
    assert b"Prices are in euros." in openai_server.requests[0].raw


@pytest.mark.parametrize(("env", "said"), [("math", 1), ("search", 1), ("workspace", 0), (None, 0)])
def test_a_config_that_takes_the_place_of_an_envs_tools_is_said_to(env, said):
    plan = make_plan(Experiment(env=env, mcp_config=config_of(), model_id="openai:gpt-6-luna"), with_tasks=False)
    assert [f"take the place of the {env} env's own tools" in warning for warning in plan.warnings] == [True] * said

"""A file of tools in the user's own interpreter, where tooltrial is not installed."""

import sys
import sysconfig
import venv
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from mcp.server.fastmcp.tools import Tool

from tests.support.runs import config_of, run_on, tasks_of, write
from tests.support.scripts import call, calls
from tests.user_tools.test_files import LANGCHAIN, LANGCHAIN_TURNS, assert_langchain_file_served, play
from tooltrial import Experiment, InputError
from tooltrial.runner.planning.plan import make_plan
from tooltrial.servers.portable.arguments import schema_and_check

SHOP = '''
    import importlib.util, sys, threading
    from only_there import STOCK

    print("loading")
    _meeting = threading.Barrier(2)

    def stock(items: list[str], note: str | None = None) -> dict:
        """How many there are."""
        print("counting", end="")
        return {"count": sum(STOCK[item] for item in items), "note": note}

    def meet() -> list[str]:
        _meeting.wait(60)
        return [name for name in ("mcp", "pydantic") if importlib.util.find_spec(name)] or ["bare", "é"]

    async def leave():
        sys.exit(3)
'''


def environment(folder=".venv", *, with_our_libraries=False):
    venv.create(folder, symlinks=True)
    (packages,) = Path(folder).glob("lib/*/site-packages")
    (packages / "only_there.py").write_text("STOCK = {'kettle': 42}")
    if with_our_libraries:
        (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))
    return Path(folder, "bin", "python").absolute()


def plan_of(**settings):
    return make_plan(Experiment(model_id="openai:gpt-6-luna", **settings), with_tasks=False)


def test_functions_run_in_an_interpreter_with_no_library(openai_server):
    python = environment("theirs")
    turns = {
        "good": call("stock", items='["kettle"]', note="null"),
        "bad": calls(call("stock"), call("stock", items=[1]), call("stock", items=["pan"]), call("leave")),
        "meet": calls(call("meet"), call("meet")),
    }
    run, results = play(openai_server, turns, tools=write("shop.py", SHOP), python="theirs", arms=["native", "mcp"])
    assert list(results) == ["mcp"]
    assert results["mcp"] == {
        "good": ['{\n  "count": 42,\n  "note": "null"\n}'],
        "bad": [
            "Error executing tool stock: it needs items",
            "Error executing tool stock: items must be list[str]",
            "Error executing tool stock: 'pan'",
            "Error executing tool leave: SystemExit: 3",
        ],
        "meet": ["bare\né"] * 2,
    }
    assert f"shop.py runs in {python}. So there is no native arm" in run.summary.warnings[0]


def test_langchain_tools_run_there_as_they_do_here(openai_server):
    python = environment("theirs", with_our_libraries=True)
    run, results = play(openai_server, LANGCHAIN_TURNS, tools=write("mine.py", LANGCHAIN), python=python, arms=["mcp"])
    assert_langchain_file_served(run, results["mcp"])


def test_a_server_that_we_cannot_import_runs_in_the_projects_venv(openai_server):
    source = """
        from only_there import STOCK
        from mcp.server.fastmcp import FastMCP

        print("loading", end="")
        mcp = FastMCP("shop", instructions="Prices are in euros.")
        mcp.add_tool(lambda: STOCK["kettle"], "stock")
    """
    python = environment(with_our_libraries=True)
    Path("src").mkdir()
    run, results = play(openai_server, {"q": call("stock")}, tools=write("src/shop.py", source), arms=["mcp"])
    assert results == {"mcp": {"q": ["42"]}}
    assert b"Prices are in euros." in openai_server.requests[0].raw
    assert f"runs in {python}, because" in run.summary.warnings[0]
    assert "No module named 'only_there'" in run.summary.warnings[0]


def test_the_native_arm_stays_wherever_the_file_runs_in_our_interpreter():
    environment()
    Path("other/.git").mkdir(parents=True)
    for settings in (
        {"tools": write("plain.py", "def f(): ...")},
        {"tools": write("shop.py", SHOP), "python": sys.executable},
        {"tools": write("other/shop.py", SHOP)},
    ):
        plan = plan_of(**settings)
        assert (list(plan.arms), plan.warnings) == (["native", "mcp", "none"], ())


def test_each_arm_may_have_its_own_interpreter():
    old, new = environment("old"), environment("new")
    plan = plan_of(tools=write("shop.py", SHOP), python="new", arms={"before": {"python": old}, "mcp": None})
    assert [arm.servers[0].python for arm in plan.arms.values()] == [str(old), str(new)]


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (SHOP, {"python": "absent"}, "absent is neither"),
        (SHOP, {"arms": ["native", "none"]}, "So there is no native arm"),
        (SHOP, {"mcp_config": "mcp.json"}, "Serve the file in an mcp arm"),
        (SHOP, {"tools": None, "mcp_config": "mcp.json"}, "the interpreter for --tools"),
        (SHOP, {"tools": [plan_of]}, "a list of objects"),
        ("\nimport pydantic", {}, r"line 2 failed to load in .*theirs/bin/python: ModuleNotFoundError"),
        ("from datetime import date\ndef f(day: date): ...", {}, r"f\(\) in shop .* datetime.date needs pydantic 2"),
        ("def f(*names): ...", {}, r"takes '\*names'"),
    ],
    ids=range(8),
)
def test_what_cannot_run_is_refused_with_the_cause(openai_server, source, settings, message):
    environment("theirs")
    config_of()
    with pytest.raises(InputError, match=message):
        run_on(openai_server, tasks_of("q"), **{"tools": write("shop.py", source), "python": "theirs", **settings})
    assert not openai_server.requests


def typed(
    plain, json: list[dict[str, float]], page_size: int | None = None, kind: Literal["a", "b"] = "a", on: bool = True
): ...


@pytest.mark.parametrize("has_pydantic", [True, False])
def test_the_schema_is_the_one_that_our_interpreter_gives(has_pydantic, monkeypatch):
    ours = Tool.from_function(typed).parameters
    if not has_pydantic:
        monkeypatch.setitem(sys.modules, "pydantic", None)
    assert schema_and_check(typed)[0] == ours


def test_the_check_without_pydantic_agrees_with_json_schema(monkeypatch):
    def f(value: list[dict[str, float | None]] | Literal["a"] | bool): ...

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pydantic", None)
        schema, check = schema_and_check(f)
    leaves = st.sampled_from([None, True, 0, 1.5, "a", "b"])

    @given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.just("k"), inner), max_leaves=3))
    def agrees(value):
        if Draft202012Validator(schema).is_valid({"value": value}):
            assert check({"value": value}) == {"value": value}
        else:
            with pytest.raises(ValueError, match="value must be"):
                check({"value": value})

    agrees()

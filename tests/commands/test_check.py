"""`tooltrial check` spends no token."""

from pathlib import Path

from tests.support.runs import assert_no_server_is_left, config_of, odd_server, run_on, tasks_of, write


def expecting(task_id, tool, args, **more):
    return {"id": task_id, "question": task_id, "expected_calls": [{"tool": tool, "args": args, **more}]}


def test_the_math_env_passes_without_a_key(cli):
    done = cli("check", "--model-id", "gpt-4o-mini")
    assert "offers 32 tools" in done.stdout
    assert "On every request" in done.stdout
    assert "calls sent, 0 failed" in done.stdout


def test_every_kind_of_fault_is_listed(cli, openai_server):
    tasks = [
        expecting("fine", "echo", {"text": "3.14159"}, result=3.14),
        expecting("json", "structured", {}, result={"n": 1}),
        expecting("differs", "echo", {"text": "no"}, result="yes"),
        expecting("answer", "echo", {"text": "41"}) | {"expected": 42},
        expecting("schema", "off_schema", {}),
        {"id": "typo", "question": "q", "tool": "ecko"},
    ]
    flags = ["--tasks", write("t.json", tasks), "--mcp-config", config_of(odd=odd_server("bad_schema"))]
    out = cli("check", "--model-id", "gpt-4o-mini", "--allow-writes", *flags, status=1).stdout
    for text in (
        "Tool 'echo': its input schema is not valid JSON Schema at $.properties.text.type",
        "warning: Tool 'pid': it has no description",
        "error: Arm 'mcp'",
        "the label 'ecko' names no tool. Did you mean 'echo'?",
        "gave no, not yes.",
        "gave 41, but the task expects 42.",
        "does not match the tool's output schema",
        "5 calls sent, 3 failed.",
    ):
        assert text in out
    assert not openai_server.requests
    assert_no_server_is_left()


def test_only_read_only_tools_are_called_unless_writes_are_allowed(cli):
    tools = write(
        "notes.py",
        """
        from pathlib import Path
        from mcp.server.fastmcp import FastMCP
        from mcp.types import ToolAnnotations

        server = FastMCP("notes")

        @server.tool(annotations=ToolAnnotations(readOnlyHint=True))
        def count() -> int:
            return len(list(Path().glob("*.note")))

        @server.tool(annotations=ToolAnnotations(readOnlyHint=False))
        def add() -> None:
            Path("added.note").touch()

        @server.tool()
        def unmarked() -> None:
            Path("unmarked.note").touch()
        """,
    )
    calls = [{"tool": name, "args": {}} for name in ("add", "unmarked")] + [{"tool": "count", "args": {}, "result": 2}]
    tasks = [expecting("before", "count", {}, result=0), {"id": "after", "question": "q", "expected_calls": calls}]
    flags = ["check", "--tools", tools, "--arms", "native", "--tasks", write("t.json", tasks)]
    out = cli(*flags).stdout
    assert not list(Path().glob("*.note"))
    for text in ("2 calls sent, 0 failed", "2 calls skipped", "--allow-writes", "Task 'after': not judged"):
        assert text in out
    out = cli(*flags, "--allow-writes").stdout
    assert "4 calls sent, 0 failed" in out
    assert "skipped" not in out


def test_duplicate_ids_and_each_failing_server_are_reported_together(cli):
    tasks = write("t.json", [{"id": "a", "question": "q", "expected": 1}] * 2)
    config = config_of(one=odd_server("dies"), two=odd_server(), three=odd_server("future"))
    out = cli("check", "--tasks", tasks, "--mcp-config", config, status=1).stdout
    for text in ("error: Tasks:", "error: Server 'one'", "note: Server 'two'", "error: Server 'three'"):
        assert text in out


def test_against_lists_what_changed(cli, openai_server):
    tools = write("mine.py", "def kept(a: int):\n    'Old words.'\ndef dropped():\n    'Gone.'")
    run_on(openai_server, tasks_of("q"), tools=tools, arms=["native"], run_dir="old")
    write("mine.py", "def kept(a: int, b: int):\n    'New words.'\ndef fresh():\n    'New.'")
    out = cli("check", "--tools", tools, "--arms", "native", "--against", "old").stdout
    changes = [line for line in out.splitlines() if "Since old" in line]
    assert sorted(name for name in ("kept", "dropped", "fresh") for line in changes if name in line) == [
        "dropped",
        "fresh",
        "kept",
    ]

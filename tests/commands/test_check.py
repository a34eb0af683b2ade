"""`tooltrial check` spends no token."""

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
    out = cli("check", "--model-id", "gpt-4o-mini", *flags, status=1).stdout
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

"""A server from each coding agent's config really starts, with its environment."""

import json
from pathlib import Path

import pytest

from tests.support.lookup_server import stdio_entry
from tests.support.runs import lines_of, run_on, tasks_of, then_repeats, write
from tests.support.scripts import call


@pytest.mark.parametrize("name", ["config.toml", "opencode.json", "settings.json", ".claude.json"])
def test_it_starts_with_its_environment(openai_server, monkeypatch, name):
    monkeypatch.setenv("MY_LOG", log := str(Path("keys.log").resolve()))
    entry = stdio_entry()
    command, args = entry["command"], entry["args"]
    projects = {
        str(Path.cwd()): {"mcpServers": {"x": entry | {"env": {"LOG": "${MY_LOG}"}}}},
        str(Path.cwd().parent): {"mcpServers": {"other": {"command": "false"}}},
    }
    local = {"type": "local", "command": [command, *args], "environment": {"LOG": "{env:MY_LOG}"}}
    configs = {
        "config.toml": f"[mcp_servers.x]\ncommand = '{command}'\nargs = {json.dumps(args)}\nenv.LOG = '{log}'",
        "opencode.json": {"mcp": {"x": local}},
        "settings.json": {"mcpServers": {"x": entry | {"env": {"LOG": "$MY_LOG"}}}},
        ".claude.json": {"projects": projects},
    }
    openai_server.script = then_repeats(call("lookup", key="a"))
    run_on(openai_server, tasks_of("q"), mcp_config=write(name, configs[name]), arms=["mcp"])
    assert lines_of(log) == ["a"]

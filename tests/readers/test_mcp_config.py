import json
from pathlib import Path

import pytest

from tooltrial.backends.mcp_config import read_mcp_config
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact

SECRET = "s3cr3t-Value_42"


@pytest.fixture
def read_entry(save):
    def read(entry):
        (server,) = read_mcp_config(save("conf/mcp.json", json.dumps({"mcpServers": {"s": entry}})))
        return server

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", '{"mcpServers": {"s": {"command": "npx", "args": ["-y", 1.10], "env": {"A": true}, "timeout": 5}}}'),
        ("c.json", '// mine\n{"servers": {"s": {"type": "stdio", "command": "npx -y 1.10", "env": {"A": "true",},},}}'),
        ("c.json", '{"x.y": 1, "mcp": {"servers": {"s": {"command": ["npx", "-y", "1.10"], "env": {"A": "true"}}}}}'),
        ("c.json", '{"s": {"command": "npx", "args": ["-y", "1.10"], "env": {"A": "true", "B": null}}}'),
        ("c.json", '{"mcp_pool": [{"name": "s", "run_config": [{"command": "npx -y 1.10", "args": "A=true"}]}]}'),
        ("c.yaml", "mcpServers:\n- name: s\n  command: npx\n  args: [-y, 1.10]\n  env: {A: true}\n"),
    ],
)
def test_every_layout_gives_the_same_server(save, name, text):
    wanted = ServerSpec(name="s", command="npx", args=["-y", "1.10"], env={"A": "true"})
    assert read_mcp_config(save(name, text, "utf-8-sig")) == [wanted]


@pytest.mark.parametrize(
    ("entry", "transport"),
    [
        ({"url": "http://h/mcp"}, "http"),
        ({"url": "http://h/sse/?a=1"}, "sse"),
        ({"url": "http://h/sse", "type": "streamable-http"}, "http"),
        ({"serverUrl": "http://h/", "transport": "SSE"}, "sse"),
        ({"httpUrl": "http://h/", "transport": "streamable_http"}, "http"),
        ({"transport": {"type": "sse", "url": "http://h/"}}, "sse"),
        ({"url": "http://h/", "command": "x", "type": "streamableHttp"}, "http"),
    ],
)
def test_transports(read_entry, entry, transport):
    server = read_entry(entry)
    assert (server.transport, server.url[:9], server.command) == (transport, "http://h/", None)


def test_variables_are_filled_once(read_entry, monkeypatch):
    monkeypatch.setenv("SET", "a ${SET}")
    monkeypatch.setenv("EMPTY", "")
    args = ["${SET}", "${env:SET}", "${EMPTY}", "${EMPTY:-d}", "${UNSET:-${SET}}", "${UNSET:-}", "$SET ${1}"]
    assert read_entry({"command": "x", "args": args}).args == [*["a ${SET}"] * 2, "", "d", "a ${SET}", "", "$SET ${1}"]


def test_the_runners_folders_are_left_for_it(read_entry):
    server = read_entry({"command": "x", "args": ["${UNSET:-{scratch}}/a"], "cwd": "{workspace}", "fresh": True})
    assert (server.args, server.cwd, server.fresh) == (["{scratch}/a"], "{workspace}", True)


def test_paths(read_entry, save):
    program = save("conf/my tools/server", "").resolve()
    server = read_entry({"command": str(program), "cwd": "my tools"})
    assert (server.command, server.args, server.cwd) == (str(program), [], str(program.parent))
    assert read_entry({"command": "~/bin/x"}) == ServerSpec(name="s", command=str(Path.home() / "bin/x"))


def test_vs_code_workspace_inputs_and_env_file(save, monkeypatch):
    monkeypatch.setenv("MY_LOGIN", SECRET)
    save(".env", "# note\nexport A='one two'\nB=file\n")
    entry = {
        "command": "x",
        "args": ["${workspaceFolder}", "${input:my-login}", "${input:port}"],
        "envFile": "${workspaceFolder}/.env",
        "env": {"B": "entry"},
    }
    inputs = [{"id": "my-login", "password": True}, {"id": "port", "default": "81"}]
    monkeypatch.delenv("PORT", raising=False)
    (server,) = read_mcp_config(save(".vscode/mcp.json", json.dumps({"inputs": inputs, "servers": {"s": entry}})))
    assert (server.args, server.cwd) == ([str(Path.cwd()), SECRET, "81"], str(Path.cwd()))
    assert server.env == {"A": "one two", "B": "entry"}
    assert redact(SECRET) == "***"


def test_a_disabled_entry_needs_no_variables(save):
    servers = {"a": {"url": "${UNSET}", "disabled": True}, "b": {"enabled": False}, "c": {"command": "x"}}
    assert [server.name for server in read_mcp_config(save("c.json", json.dumps({"servers": servers})))] == ["c"]


def test_a_hosts_tool_filter_is_not_dropped_silently(read_entry, caplog):
    read_entry({"command": "x", "disabledTools": ["delete"]})
    assert "'disabledTools' is not applied" in caplog.text


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"GITHUB_TOKEN": SECRET}},
        {"env": {"MYSQL_PWD": SECRET}},
        {"env": {"privateKey": SECRET}},
        {"env": {"DATABASE_URL": f"postgres://me:{SECRET}@h/db"}},
        {"env": {"DSN": f"host=h password={SECRET} user=me"}},
        {"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {SECRET}", "Version": "1"})}},
        {"args": ["--api-key", SECRET]},
        {"args": [f"--token={SECRET}"]},
        {"args": ["-e", f"API_KEY={SECRET}"]},
        {"args": ["--header", f"Authorization: Bearer {SECRET}"]},
        {"args": ["--config", json.dumps({"apiKey": SECRET})]},
        {"args": ["-c", f"serve --password {SECRET} --port 1"]},
        {"args": ["${SERVICE_SECRET}"]},
        {"url": f"https://h/mcp?profile=a&api_key={SECRET}"},
        {"url": f"https://{SECRET}@h/mcp"},
        {"url": f"https://h/mcp?code={SECRET}"},
        {"url": "https://h/", "headers": {"X-Tenant": SECRET}},
        {"args": [f"https://{SECRET}@h"]},
        {"env": {"DB": f"app:{SECRET}@tcp(h)/db"}},
        {"env": {"DB": f"app/{SECRET}@h/db"}},
        {"url": "https://h/${SERVICE_SECRET}/mcp"},
        {"url": "https://h/", "headers": {"Authorization": f"Bearer {SECRET}"}},
        {"url": "https://h/", "headers": {"X-API-Key": SECRET}},
        {"url": "https://h/", "headers": {"Cookie": f"a=1; session={SECRET}"}},
    ],
)
def test_secrets_are_remembered(read_entry, monkeypatch, entry):
    monkeypatch.setenv("SERVICE_SECRET", SECRET)
    read_entry(entry if "url" in entry else {"command": "x", **entry})
    assert redact(f"said {SECRET}.") == "said ***."


def test_ordinary_values_are_not_remembered(read_entry, monkeypatch):
    monkeypatch.setenv("STAGE", "production")
    env = {
        "NODE_ENV": "${STAGE}",
        "AUTH_MODE": "production",
        "TOKEN_URL": "https://login.example/token",
        "GOOGLE_APPLICATION_CREDENTIALS": "/home/me/service.json",
        "MAX_TOKENS": "100000000",
    }
    args = [
        "--no-auth",
        "documents",
        "--key",
        "./certs/server.pem",
        "--token",
        "--read-only",
        "--token-file",
        "tokens.txt",
        "@modelcontextprotocol/server-filesystem@2025.1.14",
        "claude-3-5-sonnet-20241022",
    ]
    read_entry({"command": "x", "env": env, "args": args})
    read_entry({"url": "https://h/?region=frankfurt", "headers": {"Accept": "application/json"}})
    text = " ".join([*env.values(), *args, "frankfurt application/json"])
    assert redact(text) == text


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "x", "env": {"KEY": SECRET + "${UNSET}"}}, "the variable UNSET is not set"),
        ({"command": "x", "args": ["${input:unset-key}"]}, "set the variable UNSET_KEY"),
        ({"command": "x", "args": ["${command:pick}"]}, "only the editor"),
        ({"command": "x", "args": f"--key {SECRET}"}, "'args' must be a list"),
        ({"command": "x", "arg": [SECRET]}, "Did you mean 'args'"),
        ({"command": "x", "env": [f"KEY={SECRET}"]}, "'env' must be an object"),
        ({"command": f"x --key '{SECRET}"}, "quote that is not closed"),
        ({"command": "x", "cwd": "absent"}, "is not a folder"),
        ({"command": "x", "envFile": "absent"}, "Cannot read"),
        ({"command": "x", "url": "http://h/"}, "both 'command' and 'url'"),
        ({"command": "x", "type": "http"}, "needs 'url'"),
        ({"command": "x", "fresh": "often"}, "true or false"),
        ({"url": f"h/mcp?key={SECRET}"}, "starts with http"),
        ({"url": f"http://me:{SECRET}/x@h/"}, "starts with http"),
        ({"url": "http://h/", "type": "websocket"}, "its type must be"),
        ({"url": "http://h/", "headers": {"X": f"{SECRET}\r\nY: 1"}}, "line break"),
        ({"url": "http://h/", "headers": {f"X: {SECRET}": ""}}, "header's name"),
        ({"run_config": [{"command": "x", "args": f"--key {SECRET}"}]}, "NAME=VALUE"),
        ({}, "needs 'command' or 'url'"),
    ],
)
def test_a_bad_entry_is_refused_without_showing_a_secret(read_entry, entry, cause):
    with pytest.raises(InputError, match=f"mcp.json, server 's': .*{cause}") as refusal:
        read_entry(entry)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.json", '{"mcpServer": {"a": {}}}', "Did you mean 'mcpServers'"),
        ("c.json", '{"mcpServers": {}}', "lists no server"),
        ("c.json", '{"mcpServers": {"a": {"disabled": true}}}', "is disabled"),
        ("c.json", '{"mcpServers": {"a": {"command": "x"}}, "servers": {"a": {"command": "y"}}}', "same name"),
        ("c.json", '{"mcp_pool": [{"url": "http://h/"}]}', "item 1 of 'mcp_pool' has no 'name'"),
        ("c.json", "[]", "must hold an object"),
        ("c.json", f'{{"env": {{"KEY": {SECRET}}}}}', "line 1, column 17"),
        ("c.yaml", f"env:\n  KEY: {SECRET}: x", "line 2"),
    ],
)
def test_a_bad_file_is_refused_without_showing_a_secret(save, name, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_mcp_config(save(name, text))
    assert SECRET not in str(refusal.value)


def test_mcpbench_configs_load_unchanged(shared_data):
    configs = shared_data / "mcpbench/configs"
    (database,) = read_mcp_config(configs / "mcp_config_db.json")
    (search,) = read_mcp_config(configs / "mcp_config_websearch.json")
    assert (database.command, database.args[0], database.env["MYSQL_DATABASE"]) == ("uvx", "--from", "car_bi")
    assert (search.name, search.args, search.env) == (
        "FireCrawl",
        ["-y", "firecrawl-mcp"],
        {"FIRECRAWL_API_KEY": "xxx"},
    )
    with pytest.raises(InputError, match="'Remote MCP example': 'url' must be an address"):
        read_mcp_config(configs / "mcp_config_template.json")

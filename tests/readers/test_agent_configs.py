"""The configs of Codex, OpenCode, Gemini CLI and Claude Code."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltrial.backends.mcp_config import read_mcp_config
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact

SECRET = "s3cr3t-Value_42"
URL = "https://h/mcp"


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    monkeypatch.setenv("STAGE", "test")


@pytest.fixture
def read(save):
    def by_name(content, name="mcp.json", encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        return {server.name: server for server in read_mcp_config(save(name, text, encoding))}

    return by_name


CODEX = """\
model = "any"
[projects."/somewhere"]
trust_level = "trusted"

[mcp_servers."my.files"]
command = "sh"
args = ["-c", 'exec serve ${INNER} C:\\data', 1.10]
env_vars = ["STAGE", {name = "MY_TOKEN", source = "local"}, "UNSET"]
cwd = "tools"
startup_timeout_sec = 20
enabled_tools = []
[mcp_servers."my.files".env]
INNER = "$STAGE"

[mcp_servers.remote]
url = "https://h/mcp"
bearer_token_env_var = "MY_TOKEN"
http_headers = {X-Team = "blue"}
env_http_headers = {X-Stage = "STAGE"}

[mcp_servers.with_login]
url = "https://h/mcp"
scopes = ["a", "b"]
oauth_resource = "https://h/"
oauth = {client_id = "mine"}

[mcp_servers.off]
command = "x"
enabled = false
"""


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_codex(read, caplog, encoding, line_end):
    Path("tools").mkdir()
    files, remote, with_login = read(CODEX.replace("\n", line_end), ".codex/config.toml", encoding).values()
    assert (files.name, files.args) == ("my.files", ["-c", "exec serve ${INNER} C:\\data", "1.10"])
    assert (files.env, files.cwd) == ({"STAGE": "test", "MY_TOKEN": SECRET, "INNER": "$STAGE"}, f"{Path.cwd()}/tools")
    assert remote.headers == {"X-Team": "blue", "X-Stage": "test", "Authorization": f"Bearer {SECRET}"}
    assert with_login.oauth == {"client_id": "mine", "scope": "a b", "config": ".codex/config.toml"}
    assert redact(SECRET) == "***"
    for key in ("startup_timeout_sec", "enabled_tools", "oauth_resource", "UNSET", "INNER"):
        assert f"'{key}'" in caplog.text


@pytest.mark.parametrize("version", [1, 2])
def test_opencode(read, save, caplog, version):
    save("conf/key.txt", f"{SECRET}\n")
    environment = {"A": "{env:STAGE}", "B": "{env:UNSET}", "C": "{file:key.txt}"}
    oauth = {"clientId" if version == 1 else "client_id": "{env:STAGE}", "scope": "a b"}
    servers = {
        "local": {"type": "local", "command": ["npx", "-y", "{env:STAGE}"], "environment": environment},
        "remote": {"type": "remote", "url": URL, "oauth": oauth, "timeout": 9000},
        "keyed": {"type": "remote", "url": URL, "oauth": False, "headers": {"X-Key": "{env:MY_TOKEN}"}},
        "off": {"enabled": False} if version == 1 else {"type": "local", "command": ["x"], "disabled": True},
    }
    config = {"mcp": servers if version == 1 else {"servers": servers}, "tools": {"loc*": False, "bash": False}}
    local, remote, keyed = read(config, "conf/opencode.jsonc").values()
    assert (local.command, local.args, local.env) == ("npx", ["-y", "test"], {"A": "test", "B": "", "C": SECRET})
    assert (remote.transport, remote.oauth["client_id"], remote.oauth["scope"]) == ("http", "test", "a b")
    assert (keyed.headers, keyed.oauth) == ({"X-Key": SECRET}, {"enabled": "false"})
    warned = [message.split(" is ")[0] for message in caplog.messages]
    assert warned == ["Server 'local': 'tools'", "Server 'local': 'UNSET'", "Server 'remote': 'timeout'"]


def test_gemini_cli(read, caplog):
    Path("tools").mkdir()
    env = {"DB": "pg://me:$MY_TOKEN@h/$STAGE", "PASSWORD": "pa$$word", "MISSING": "$UNSET"}
    servers = {
        "local": {"command": "x", "args": ["--$STAGE"], "env": env, "cwd": "./tools", "trust": True},
        "remote": {"httpUrl": f"{URL}/$STAGE", "oauth": {"enabled": True, "scopes": ["a"], "tokenUrl": URL}},
        "excluded": {"command": "x"},
        "not allowed": {"command": "x"},
    }
    config = {"mcp": {"allowed": ["local", "remote", "excluded"], "excluded": ["excluded"]}, "mcpServers": servers}
    local, remote = read(config, ".gemini/settings.json").values()
    assert (local.args, local.cwd) == (["--test"], f"{Path.cwd()}/tools")
    assert local.env == env | {"DB": f"pg://me:{SECRET}@h/test"}
    assert (remote.url, remote.oauth["scope"]) == (f"{URL}/test", "a")
    assert [message.split("'")[3] for message in caplog.messages] == ["MISSING", "oauth.tokenUrl"]


@pytest.mark.parametrize(
    ("value", "filled"),
    [("$STAGE", "test"), ("Bearer $STAGE", "Bearer test"), ("$STAGE/${STAGE}", "test/test")]
    + [
        (kept, kept) for kept in ("pa$STAGE", "$STAGE!9", "$$STAGE", "$UNSET", "$2b$10$x", "echo $STAGE", "{env:STAGE}")
    ],
)
def test_elsewhere_a_bare_variable_must_lead_its_value_and_be_set(read, caplog, value, filled):
    servers = read(
        {"mcpServers": {"a": {"command": "x", "env": {"A": value}}, "b": {"url": URL, "headers": {"A": value}}}}
    )
    assert servers["a"].env == servers["b"].headers == {"A": filled}
    assert "STAGE" not in caplog.text
    assert "UNSET" not in caplog.text


def test_claude_code_gives_this_projects_servers_and_the_users(read, monkeypatch):
    home = Path.cwd()
    for folder in ("mine/.git", "mine/src", "other", "plain"):
        (home / folder).mkdir(parents=True)
    (home / "link").symlink_to("mine")
    ours = {"mcpServers": {"both": {"command": "project"}, "own": {"command": "x"}}, "disabledMcpServers": ["off"]}
    projects = {
        str(home): {"mcpServers": {"of the parent": {"command": "x"}}},
        str(home / "link"): ours,
        str(home / "other"): {"mcpServers": {"theirs": {"command": "${UNSET}"}}},
        "/gone": {"mcpServers": {}},
    }
    config = {"mcpServers": {name: {"command": "user"} for name in ("both", "user", "off")}, "projects": projects}
    for folder in ("mine", "mine/src"):
        monkeypatch.chdir(home / folder)
        commands = {name: server.command for name, server in read(config, home / ".claude.json").items()}
        assert commands == {"both": "project", "user": "user", "own": "x"}
    monkeypatch.chdir(home / "plain")
    (home / "plain/.git").mkdir()
    assert list(read(config)) == ["both", "user", "off"]
    with pytest.raises(InputError, match=r"lists no server for .*plain"):
        read({"projects": projects})


@pytest.mark.parametrize(
    "entry",
    [
        {"oauth": {"clientId": "${UNSET}"}},
        {"oauth": {"redirectUri": "https://elsewhere/callback"}},
        {"oauth": "yes"},
        {"oauth": {"clientId": "a"}, "headers": {"Authorization": "Bearer x"}},
        {"auth": {"CLIENT_ID": "a"}},
        {"headersHelper": "get-headers"},
    ],
)
def test_login_keys_that_cannot_be_used_are_named_and_refuse_nothing(read, caplog, entry):
    assert read({"mcpServers": {"s": {"url": URL, **entry}}})["s"].oauth == {"config": "mcp.json"}
    assert f"'{next(iter(entry))}' is not applied" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"[mcp_servers.s]\ncommand = {SECRET}", "not valid TOML.*line 2"),
        ('a = "C:\\Users"', "line 1.*backslash twice"),
        ("a = " + "[" * 5000, "nested"),
        ('model = "any"', "has no servers"),
        (
            f'[mcp_servers.s]\nurl = "{URL}"\nbearer_token_env_var = "{SECRET}"',
            "'bearer_token_env_var' names is not set",
        ),
        ('[mcp_servers.s]\ncommand = "x"\nenv_vars = "A"', "must be a list"),
        (
            f'[mcp_servers.s]\nurl = "{URL}"\n'
            f'oauth = {{grant_type = "client_credentials", client_id = "a", client_secret = "{SECRET}"}}',
            "need a value for 'issuer'",
        ),
    ],
    ids=range(7),
)
def test_bad_toml_is_refused_without_showing_a_secret(read, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(text, "config.toml")
    assert SECRET not in str(refusal.value)


_KEYS = st.sampled_from(
    [
        *("mcp", "servers", "mcpServers", "projects", ".", "tools", "permission", "permissions", "allowed", "excluded"),
        *("exclude", "environment", "env_vars", "name", "http_headers", "env_http_headers", "bearer_token_env_var"),
        *("oauth", "scopes", "issuer", "callbackPort", "grantType", "enabled"),
    ]
)
_TEXTS = st.sampled_from(["", "s", "$STAGE", "{file:\0}", "{env:=}", "client_credentials", "\0", "é", "["])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | _TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2),
    max_leaves=4,
)
_OBJECTS = st.dictionaries(_KEYS, _VALUES, max_size=3)


@settings(max_examples=150)
@given(st.sampled_from([{"type": "local", "command": "x"}, {"type": "remote", "url": URL}]), _OBJECTS, _OBJECTS)
def test_any_hosts_keys_are_read_or_refused_and_never_crash(base, entry, outside):
    with suppress(InputError):
        assert read_mcp_config({"mcp": {"s": base | entry}} | outside)

"""One server's entry in a config. Messages name keys and never values, which may be secrets."""

import io
import os
import re
import shlex
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from tooltrial.backends.mcp_config.host_keys import headers_by_variable, in_our_keys, passed_on
from tooltrial.backends.mcp_config.oauth_keys import oauth_of
from tooltrial.backends.mcp_config.secrets import remember_secrets_of
from tooltrial.backends.mcp_config.variables import Variables
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files import read_text

Transport = Literal["stdio", "http", "sse"]
Entry = dict[str, Any]

_TRANSPORTS: dict[str, Transport] = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_TRANSPORT_KEYS = ("type", "transport", "transportType")
_URL_KEYS = ("url", "serverUrl", "httpUrl", "baseUrl")
_KEYS = (
    *("command", "args", "env", "envFile", "cwd", "headers", "disabled", "enabled", "isActive", "fresh", "run_config"),
    *_TRANSPORT_KEYS,
    *_URL_KEYS,
)
_RUNNER_FOLDERS = ("{scratch}", "{workspace}")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def is_disabled(entry: Any) -> bool:
    if not isinstance(entry, dict):
        raise InputError("its entry must be an object with 'command' or 'url'.")
    return _flag(entry, "disabled", False) or not _flag(entry, "enabled", True) or not _flag(entry, "isActive", True)


def server_from_entry(name: str, entry: Entry, variables: Variables) -> ServerSpec:
    if not name.strip():
        raise InputError("a server needs a name.")
    if isinstance(entry.get("transport"), dict):
        entry = entry | {"transport": None} | entry["transport"]
    if entry.get("run_config"):
        entry = entry | _from_run_config(entry["run_config"])
    entry = in_our_keys(name, entry)
    _check_keys(entry)
    variables.server = name
    transport = _stated_transport(entry)
    url_key = next((key for key in _URL_KEYS if entry.get(key)), None)
    if url_key and entry.get("command") and transport is None:
        raise InputError(f"it has both 'command' and '{url_key}'. Remove one, or set 'type'.")
    if url_key and transport != "stdio":
        server = _remote_server(name, entry, url_key, transport, variables)
    elif entry.get("command") and transport in (None, "stdio"):
        server = _local_server(name, entry, variables)
    else:
        needed = {None: "'command' or 'url'", "stdio": "'command'"}.get(transport, "'url'")
        raise InputError(f"it needs {needed}.")
    server.fresh = _flag(entry, "fresh", False)
    remember_secrets_of(server)
    return server


def _check_keys(entry: Entry) -> None:
    """Each host adds keys of its own, so only a near miss of one of ours is refused."""
    known = {key.lower(): key for key in _KEYS}
    for key in entry:
        if key not in _KEYS and key[:1].isalpha():
            near = get_close_matches(key.lower(), known, n=1, cutoff=0.8)
            meant = known[near[0]] if near else {"arguments": "args"}.get(key)
            if meant and meant not in entry:
                raise InputError(f"'{one_line(key)}' is not a known key. Did you mean '{meant}'?")


def _stated_transport(entry: Entry) -> Transport | None:
    stated = {re.sub(r"[-_ ]", "", str(entry[key]).lower()) for key in _TRANSPORT_KEYS if entry.get(key)}
    stated -= {"local", "remote"}
    if stated - _TRANSPORTS.keys():
        raise InputError("its type must be 'stdio', 'http' (streamable) or 'sse'.")
    transports = {_TRANSPORTS[name] for name in stated}
    if len(transports) > 1:
        raise InputError("its 'type' and 'transport' disagree.")
    return transports.pop() if transports else None


def _remote_server(name: str, entry: Entry, key: str, transport: Transport | None, variables: Variables) -> ServerSpec:
    url = variables.fill(_text(entry[key], key)).strip()
    try:
        address = urlsplit(url)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", url):
        raise InputError(f"'{key}' must be an address that starts with http:// or https://, without spaces.")
    headers = _texts(entry, "headers", variables) | headers_by_variable(name, entry)
    headers = {header: value.strip() for header, value in headers.items()}
    for header, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", header, re.ASCII):
            raise InputError("a header's name holds a space, a colon or another character that HTTP forbids.")
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"the header '{header}' holds a line break or a character outside ASCII.")
    by_address: Transport = "sse" if address.path.rstrip("/").endswith("/sse") else "http"
    oauth = oauth_of(name, entry, headers, variables)
    return ServerSpec(name=name, url=url, transport=transport or by_address, headers=headers, oauth=oauth)


def _local_server(name: str, entry: Entry, variables: Variables) -> ServerSpec:
    args = entry.get("args") or []
    if not isinstance(args, list):
        raise InputError("""'args' must be a list, such as ["-y", "server"].""")
    cwd = _working_folder(entry, variables)
    words = [*_command_words(entry, cwd, variables), *args]
    command, *args = (variables.fill(_text(word, "args")) for word in words)
    if not command.strip():
        raise InputError("'command' is empty.")
    env = passed_on(name, entry) | _env_file(entry, variables) | _texts(entry, "env", variables)
    if any("=" in variable or not variable for variable in env) or "\0" in "".join([command, *args, *env.values()]):
        raise InputError("a variable's name is empty or holds '=', or a value holds a NUL character.")
    return ServerSpec(name=name, command=_at_home(command), args=args, env=env, cwd=cwd)


def _command_words(entry: Entry, cwd: str | None, variables: Variables) -> list[Any]:
    """Some hosts take a list, or a whole command line, as the command."""
    if isinstance(entry["command"], list):
        return entry["command"]
    command = _text(entry["command"], "command").strip()
    is_one_path = os.path.lexists(Path(cwd or "", _at_home(variables.fill(command))))
    return [command] if is_one_path or " " not in command else _split(command, "command")


def _from_run_config(run_config: Any) -> Entry:
    """MCPBench puts `args`, which are assignments, in front of `command` and hands the line to a shell."""
    runs = run_config if isinstance(run_config, list) else [run_config]
    if len(runs) != 1 or not isinstance(runs[0], dict):
        raise InputError("'run_config' must hold one object with a 'command'.")
    assignments = _split(_text(runs[0].get("args") or "", "args"), "args")
    if not all(map(_ASSIGNMENT.match, assignments)):
        raise InputError("'args' in a 'run_config' holds NAME=VALUE assignments; arguments go in 'command'.")
    words = _split(_text(runs[0].get("command") or "", "command"), "command")
    while words and _ASSIGNMENT.match(words[0]):
        assignments.append(words.pop(0))
    return {"command": words, "env": dict(assignment.split("=", 1) for assignment in assignments)}


def _working_folder(entry: Entry, variables: Variables) -> str | None:
    if not entry.get("cwd"):
        # An editor starts the servers of its own config folder in the workspace.
        return str(variables.workspace) if variables.workspace != variables.folder else None
    cwd = variables.fill(_text(entry["cwd"], "cwd"))
    if cwd.startswith(_RUNNER_FOLDERS):
        return cwd
    folder = os.path.normpath(variables.folder / _at_home(cwd))
    if variables.project and (folder == str(variables.folder) or not os.path.isdir(folder)):  # noqa: PTH112
        folder = os.path.normpath(variables.project / _at_home(cwd))
    if not any(name in folder for name in _RUNNER_FOLDERS) and not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise InputError(f"its 'cwd', {one_line(folder, 300)}, is not a folder.")
    return folder


def _env_file(entry: Entry, variables: Variables) -> dict[str, str]:
    if not entry.get("envFile"):
        return {}
    from dotenv import dotenv_values

    path = variables.folder / _at_home(variables.fill(_text(entry["envFile"], "envFile")))
    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _at_home(path: str) -> str:
    return str(Path.home() / path[2:]) if path == "~" or path.startswith("~/") else path


def _split(line: str, key: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise InputError(f"'{key}' has a quote that is not closed.") from None


def _texts(entry: Entry, key: str, variables: Variables) -> dict[str, str]:
    values = entry.get(key) or {}
    if not isinstance(values, dict):
        raise InputError(f"""'{key}' must be an object, such as {{"NAME": "value"}}.""")
    return {
        name: variables.fill_setting(name, _text(value, key)) for name, value in values.items() if value is not None
    }


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"'{key}' holds a list, an object or null where text is expected.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _flag(entry: Entry, key: str, default: bool) -> bool:
    if entry.get(key) is None:
        return default
    word = str(entry[key]).lower()
    if word not in ("true", "false", "yes", "no"):
        raise InputError(f"'{key}' must be true or false.")
    return word in ("true", "yes")

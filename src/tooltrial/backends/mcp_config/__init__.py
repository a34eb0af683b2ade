"""The MCP config files that people already have, from their editors, their coding agents and MCPBench."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from tooltrial.backends.mcp_config.entries import is_disabled, server_from_entry
from tooltrial.backends.mcp_config.layouts import entries_of, host_of
from tooltrial.backends.mcp_config.variables import Variables
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.redaction import redact_message
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files import read_json, read_text, read_yaml
from tooltrial.system.text_files.values import TOO_DEEP, typed_float

__all__ = ["read_mcp_config"]

_TOML_HINTS = {
    "hex value|[Ee]scaped": " Write a backslash twice, or use single quotes.",
    "twice|overwrite": " Give each table and key once.",
    "Invalid value": " Text needs quotes.",
}


def read_mcp_config(source: Path | dict[str, Any], *, only: str | None = None) -> list[ServerSpec]:
    """The enabled servers of a file or its content, with variables filled in and secrets remembered for masking."""
    if isinstance(source, dict):
        file, config = None, to_jsonable_python(source, fallback=str)
    else:
        file, config = source, _READERS.get(source.suffix.lower(), read_json)(source)
    path = file or Path("mcp_config")
    if not isinstance(config, dict):
        raise InputError(f'{path} must hold an object such as {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.')
    settings = config | config["mcp"] if isinstance(config.get("mcp"), dict) else config  # VS Code's settings.json
    variables = Variables(file, host_of(config, path), settings.get("inputs"))
    entries = list(entries_of(config, path))
    if only is not None and only not in dict(entries):
        raise InputError(f"{path} has no server named '{one_line(only)}'.{did_you_mean(only, dict(entries))}")
    servers: dict[str, ServerSpec] = {}
    for name, entry in entries:
        try:
            if only not in (None, name) or is_disabled(entry):
                continue
            if name in servers:
                raise InputError("another server has the same name.")
            servers[name] = server_from_entry(name, entry, variables)
        except InputError as error:
            raise InputError(redact_message(f"{path}, server '{one_line(name)}': {error}")) from None
    if not servers:
        which = f"The server '{one_line(only)}'" if only else "Every server"
        raise InputError(f"{which} in {path} is disabled." if entries else f"{path} lists no server.")
    return list(servers.values())


def _read_toml(path: Path) -> Any:
    try:
        return tomllib.loads(read_text(path), parse_float=typed_float)
    except (ValueError, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
        hint = next((hint for sign, hint in _TOML_HINTS.items() if re.search(sign, cause)), "")
        raise InputError(f"{path} is not valid TOML: {cause}.{hint}") from None


_READERS = {".yaml": read_yaml, ".yml": read_yaml, ".toml": _read_toml}

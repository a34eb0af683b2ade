"""The MCP config files that people already have: `mcpServers`, VS Code's `servers` and MCPBench's `mcp_pool`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from tooltrial.backends.mcp_config.entries import is_disabled, server_from_entry
from tooltrial.backends.mcp_config.variables import Variables
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.redaction import redact_message
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files import read_json, read_yaml

__all__ = ["read_mcp_config"]

_SECTIONS = ("mcpServers", "servers", "mcp.servers", "mcp_servers", "mcp_pool")


def read_mcp_config(source: Path | dict[str, Any]) -> list[ServerSpec]:
    """The enabled servers of a file or its content, with variables filled in and secrets remembered for masking."""
    if isinstance(source, dict):
        path, config = Path("mcp_config"), to_jsonable_python(source, fallback=str)
    else:
        path, config = source, read_yaml(source) if source.suffix.lower() in (".yaml", ".yml") else read_json(source)
    if not isinstance(config, dict):
        raise InputError(f'{path} must hold an object such as {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.')
    if isinstance(config.get("mcp"), dict):  # VS Code's settings.json
        config = config | config["mcp"]
    variables = Variables(path, config.get("inputs"))
    servers: dict[str, ServerSpec] = {}
    disabled = 0
    for name, entry in _entries(config, path):
        try:
            if is_disabled(entry):
                disabled += 1
            elif name in servers:
                raise InputError("another server has the same name.")
            else:
                servers[name] = server_from_entry(name, entry, variables)
        except InputError as error:
            raise InputError(redact_message(f"{path}, server '{one_line(name)}': {error}")) from None
    if not servers:
        raise InputError(f"Every server in {path} is disabled." if disabled else f"{path} lists no server.")
    return list(servers.values())


def _entries(config: dict[str, Any], path: Path) -> Iterator[tuple[str, Any]]:
    sections = {name: config[name] for name in _SECTIONS if name in config}
    if not sections and all(isinstance(entry, dict) and entry.keys() & {"command", "url"} for entry in config.values()):
        sections = {"": config}
    if not sections:
        hint = next((hint for key in config if (hint := did_you_mean(key, _SECTIONS))), "")
        raise InputError(f"{path} has no 'mcpServers', 'servers' or 'mcp_pool'.{hint}")
    for title, section in sections.items():
        if isinstance(section, dict):
            yield from section.items()
        elif isinstance(section, list):
            for number, entry in enumerate(section, 1):
                if not isinstance(entry, dict) or not entry.get("name"):
                    raise InputError(f"{path}: item {number} of '{title}' has no 'name'.")
                yield str(entry["name"]), entry
        else:
            raise InputError(f"{path}: '{title}' must hold servers by name.")

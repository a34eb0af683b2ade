"""Where each host's file keeps its servers, and what it says about them outside their entries."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from tooltrial.backends.mcp_config.host_keys import USE_OUR_FILTERS, warn
from tooltrial.system.errors import InputError, did_you_mean

Host = Literal["any", "claude", "codex", "gemini", "opencode"]
Config = dict[str, Any]

_SECTIONS = ("mcpServers", "servers", "mcp.servers", "mcp_servers", "mcp_pool")


def host_of(config: Config, path: Path) -> Host:
    mcp = _object(config, "mcp")
    if path.suffix.lower() == ".toml":
        return "codex"
    if path.absolute().parent.name == ".gemini":
        return "gemini"
    entries = [*mcp.values(), *_object(mcp, "servers").values()]
    if any(isinstance(entry, dict) and entry.get("type") in ("local", "remote") for entry in entries):
        return "opencode"
    return "claude" if _projects(config) else "any"


def entries_of(config: Config, path: Path) -> Iterator[tuple[str, Any]]:
    """By name. One that the file switches off from elsewhere comes as disabled."""
    mcp, project = _object(config, "mcp"), _this_project(config)
    allowed, excluded = _list(mcp, "allowed"), [*_list(mcp, "excluded"), *_list(project, "disabledMcpServers")]
    for title, section in _sections(config, path).items():
        for name, entry in _named(section, title, path):
            if name in excluded or (allowed and name not in allowed):
                entry = {"disabled": True}
            else:
                _warn_of_filters(name, config)
            yield name, entry


def _sections(config: Config, path: Path) -> Config:
    mcp = _object(config, "mcp")
    sections = {name: holder[name] for name in _SECTIONS for holder in (config, mcp) if name in holder}
    if local := _object(_this_project(config), "mcpServers"):
        sections["mcpServers"] = _object(sections, "mcpServers") | local
    elif _projects(config) and not any(sections.values()):
        raise InputError(f"{path} lists no server for {Path.cwd()}. Run tooltrial in the project that has them.")
    in_mcp = {name: entry for name, entry in mcp.items() if name not in _SECTIONS and _is_entry(entry)}
    if sections:
        for name in in_mcp:
            warn(name, "mcp", f"is not read, since the file has '{next(iter(sections))}'.")
        return sections
    if in_mcp:
        return {"mcp": {name: entry for name, entry in mcp.items() if isinstance(entry, dict)}}
    if all(map(_is_entry, config.values())):
        return {"": config}
    hint = next((hint for key in config if key != "mcp" and (hint := did_you_mean(key, _SECTIONS))), "")
    raise InputError(f"{path} has no servers under 'mcpServers', 'mcp_servers', 'servers', 'mcp' or 'mcp_pool'.{hint}")


def _named(section: Any, title: str, path: Path) -> Iterator[tuple[str, Any]]:
    if isinstance(section, dict):
        yield from section.items()
    elif isinstance(section, list):
        for number, entry in enumerate(section, 1):
            if not isinstance(entry, dict) or not entry.get("name"):
                raise InputError(f"{path}: item {number} of '{title}' has no 'name'.")
            yield str(entry["name"]), entry
    else:
        raise InputError(f"{path}: '{title}' must hold servers by name.")


def _projects(config: Config) -> dict[str, Config]:
    projects = _object(config, "projects").items()
    return {folder: project for folder, project in projects if isinstance(project, dict) and "mcpServers" in project}


def _this_project(config: Config) -> Config:
    """Claude Code files a project under its repository's root, or else under its folder."""
    projects = {Path(folder).resolve(): it for folder, it in _projects(config).items() if os.path.isdir(folder)}  # noqa: PTH112
    if not projects:
        return {}
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return projects[here] if projects.get(here, {}).get("mcpServers") else projects.get(root, {})


def _warn_of_filters(server: str, config: Config) -> None:
    """OpenCode's rules and Gemini CLI's lists, which name a tool by its server and its own name."""
    tools = _object(config, "tools")
    denied = {
        "tools": [pattern for pattern, is_on in tools.items() if is_on is False] + _list(tools, "exclude"),
        "permission": [pattern for pattern, rule in _object(config, "permission").items() if rule == "deny"],
        "permissions": [
            rule.get("action")
            for rule in _list(config, "permissions")
            if isinstance(rule, dict) and rule.get("effect") == "deny"
        ],
        "excludeTools": _list(config, "excludeTools"),
    }
    for key, patterns in denied.items():
        if any(server in pattern or fnmatchcase(f"{server}_", pattern) for pattern in map(str, patterns)):
            warn(server, key, f"is not applied. {USE_OUR_FILTERS}")


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"command", "url"})


def _object(holder: Config, key: str) -> Config:
    return value if isinstance(value := holder.get(key), dict) else {}


def _list(holder: Config, key: str) -> list[Any]:
    return value if isinstance(value := holder.get(key), list) else []

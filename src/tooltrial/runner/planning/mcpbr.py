"""Converts an mcpbr config into a folder with an experiment, its servers' configs and its tasks."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tooltrial.backends.mcp_config.variables import Variables
from tooltrial.envs.workspace.env import WorkspaceEnv
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError, describe_invalid
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files import read_yaml
from tooltrial.system.text_files.values import plain

_STATEMENT = "{problem_statement}"
_TASK_PLACEHOLDER = re.compile(r"\{(repo|repo_name|base_commit|instance_id)\}")


class _Server(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    name: str = "mcpbr"
    command: str
    args: list[str] = []
    env: dict[str, str] = {}
    tool_timeout_ms: int = Field(default=900_000, gt=0)
    setup_only: bool = False


class _Config(BaseModel):
    """The keys that we honour, with mcpbr's defaults."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    mcp_server: _Server | None = None
    mcp_server_a: _Server | None = None
    mcp_server_b: _Server | None = None
    comparison_mode: bool = False
    provider: Literal["anthropic"] = "anthropic"
    agent_harness: Literal["claude-code"] = "claude-code"
    benchmark: Literal["swe-bench", "swe-bench-lite", "swe-bench-verified", "swe-bench-full"] = "swe-bench"
    model: str = "sonnet"
    agent_prompt: str | None = None
    task_ids: list[str] | None = None
    filter_category: list[str] | None = None
    sample_size: int | None = Field(default=None, ge=1)
    timeout_seconds: int = Field(default=300, gt=0)
    eval_timeout_seconds: int = Field(default=600, gt=0)
    max_concurrent: int = Field(default=4, ge=1)
    max_iterations: int = Field(default=10, ge=1)
    budget: float | None = Field(default=None, gt=0)


def convert_mcpbr(path: Path, rows: Path, folder: Path) -> list[str]:
    """Writes nothing unless all is well. Returns the keys that are not carried over."""
    config = _read(path)
    servers = _servers(config, path)
    tasks = _chosen(WorkspaceEnv({}).load_tasks(rows), config, rows)
    experiment = {
        "env": "workspace",
        "set": {"check_timeout": config.eval_timeout_seconds},
        "tasks": "tasks.jsonl",
        "limit": config.sample_size,
        "agent": config.agent_harness,
        "model_id": f"{config.provider}:{config.model}",
        "arms": {key.replace("_server", ""): {"mcp_config": f"{key}.json"} for key in servers}
        | ({} if config.comparison_mode else {"none": None}),
        "timeout": config.timeout_seconds,
        "tool_timeout": max(server.tool_timeout_ms for server in servers.values()) / 1000,
        "recursions": 2 * config.max_iterations,  # a turn and its calls are a step each
        "concurrency": config.max_concurrent,
        "max_cost": config.budget,
    }
    files = {
        "experiment.yaml": yaml.safe_dump({k: v for k, v in experiment.items() if v is not None}, sort_keys=False),
        "tasks.jsonl": "".join(task.model_dump_json() + "\n" for task in tasks),
        **{f"{key}.json": _as_mcp_config(server) for key, server in servers.items()},
    }
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} exists already. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).touch(mode=0o600)  # a server's variables may hold a key
        (folder / name).write_text(text, encoding="utf-8")
    sections = {"": config, **{f"{key}.": server for key, server in servers.items()}}
    return [prefix + key for prefix, section in sections.items() for key in section.model_extra or ()]


def _read(path: Path) -> _Config:
    """A server's variables stay references, which are filled in at each run."""
    data, variables = plain(read_yaml(path)), Variables(path, "any", None)
    if not isinstance(data, dict):
        raise InputError(f"{path} is no mcpbr config, which has keys such as 'mcp_server'.")
    if "extends" in data:
        raise InputError(f"{path}: 'extends' is not followed. Copy the other file's keys into this one.")
    given = {
        key: variables.fill(value) if isinstance(value, str) and key in _Config.model_fields else value
        for key, value in data.items()
        if value is not None
    }
    try:
        return _Config.model_validate(given)
    except ValidationError as error:
        raise InputError(f"{path} cannot be converted: {describe_invalid(error, _Config)}.") from None


def _servers(config: _Config, path: Path) -> dict[str, _Server]:
    wanted = ["mcp_server_a", "mcp_server_b"] if config.comparison_mode else ["mcp_server"]
    servers = {key: value for key, value in config if isinstance(value, _Server)}
    if list(servers) != wanted:
        raise InputError(f"{path} needs 'mcp_server', or else 'comparison_mode', 'mcp_server_a' and 'mcp_server_b'.")
    for key, server in servers.items():
        if server.setup_only:
            raise InputError(f"{path}: '{key}.setup_only' starts no server, so there would be nothing to compare.")
        if found := _TASK_PLACEHOLDER.search(" ".join(server.args)):
            raise InputError(f"{path}: {found[0]} in '{key}.args' is not filled in. Only {{workdir}} is.")
    return servers


def _as_mcp_config(server: _Server) -> str:
    args = [arg.replace("{workdir}", "{workspace}") for arg in server.args]
    entry: dict[str, Any] = {"command": server.command, "args": args, "env": server.env, "cwd": "{workspace}"}
    return json.dumps({"mcpServers": {server.name: entry}}, indent=2) + "\n"


def _chosen(tasks: list[Task], config: _Config, rows: Path) -> list[Task]:
    if absent := sorted(set(config.task_ids or ()) - {task.id for task in tasks}):
        raise InputError(f"{rows} has no task '{one_line(absent[0])}', which 'task_ids' names.")
    prompt = config.agent_prompt or _STATEMENT
    if _STATEMENT not in prompt:
        raise InputError(f"'agent_prompt' must hold {_STATEMENT}.")
    chosen = [
        task.model_copy(update={"question": prompt.replace(_STATEMENT, task.question)})
        for task in tasks
        if task.id in (config.task_ids or [task.id])
        and any(part.lower() in (task.group or "").lower() for part in config.filter_category or [""])
    ]
    if not chosen:
        raise InputError(f"No task of {rows} is in a repository that 'filter_category' names.")
    return chosen

"""Controlled trials of an agent's tools: over MCP, as native function calls, and with none.

`__all__` is the whole public API. Its names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tooltrial.backends.base import Backend, ServerFailure, ToolResult
    from tooltrial.envs.base import Env
    from tooltrial.models.base import Model, ModelFailure, Reply
    from tooltrial.records.experiment import AgentSpec, ArmSpec, Experiment
    from tooltrial.records.messages import CallRequest, Message
    from tooltrial.records.score import Score
    from tooltrial.records.task import ExpectedCall, Task
    from tooltrial.records.tools import ServerInfo, ServerSpec, ToolDefinition
    from tooltrial.records.trial import Trial
    from tooltrial.records.usage import Price, Usage
    from tooltrial.runner.api import arun, open_run, run
    from tooltrial.runner.planning.experiment_file import load_experiment
    from tooltrial.runner.run import Run
    from tooltrial.system.errors import InputError, RunError, TooltrialError

__all__ = [
    "AgentSpec",
    "ArmSpec",
    "Backend",
    "CallRequest",
    "Env",
    "ExpectedCall",
    "Experiment",
    "InputError",
    "Message",
    "Model",
    "ModelFailure",
    "Price",
    "Reply",
    "Run",
    "RunError",
    "Score",
    "ServerFailure",
    "ServerInfo",
    "ServerSpec",
    "Task",
    "ToolDefinition",
    "ToolResult",
    "TooltrialError",
    "Trial",
    "Usage",
    "arun",
    "load_experiment",
    "open_run",
    "run",
]

_HOMES = {
    "backends.base": ("Backend", "ServerFailure", "ToolResult"),
    "envs.base": ("Env",),
    "models.base": ("Model", "ModelFailure", "Reply"),
    "records.experiment": ("AgentSpec", "ArmSpec", "Experiment"),
    "records.messages": ("CallRequest", "Message"),
    "records.score": ("Score",),
    "records.task": ("ExpectedCall", "Task"),
    "records.tools": ("ServerInfo", "ServerSpec", "ToolDefinition"),
    "records.trial": ("Trial",),
    "records.usage": ("Price", "Usage"),
    "runner.api": ("arun", "open_run", "run"),
    "runner.planning.experiment_file": ("load_experiment",),
    "runner.run": ("Run",),
    "system.errors": ("InputError", "RunError", "TooltrialError"),
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for an attribute

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"tooltrial.{module}"), name)
        raise AttributeError(f"module 'tooltrial' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__

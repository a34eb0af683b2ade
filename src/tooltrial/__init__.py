"""LangGraph agents with pluggable tool backends, and controlled trials of their tools.

`__all__` is the whole public API. Its names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tooltrial.agents.library import Answer, AsyncAgent, BlockingAgent
    from tooltrial.backends.base import Backend, ServerFailure, ToolResult
    from tooltrial.envs.base import Env, Finding, TrialWorld, UserServers
    from tooltrial.models.base import Model, ModelFailure, ModelSettings, Prefix, Reply
    from tooltrial.records.arm import Arm
    from tooltrial.records.experiment import AgentSpec, ArmSpec, Experiment
    from tooltrial.records.messages import CallRequest, Message
    from tooltrial.records.score import Score
    from tooltrial.records.task import ExpectedCall, Task
    from tooltrial.records.tools import ServerInfo, ServerSpec, ToolDefinition
    from tooltrial.records.trial import NoAnswer, ToolCall, Trial
    from tooltrial.records.usage import Price, Usage
    from tooltrial.runner.api import arun, open_run, run
    from tooltrial.runner.planning.experiment_file import load_experiment
    from tooltrial.runner.run import Run
    from tooltrial.runner.single_arm import open_agent
    from tooltrial.system.errors import InputError, RunError, TooltrialError

__all__ = [
    "AgentSpec",
    "Answer",
    "Arm",
    "ArmSpec",
    "AsyncAgent",
    "Backend",
    "BlockingAgent",
    "CallRequest",
    "Env",
    "ExpectedCall",
    "Experiment",
    "Finding",
    "InputError",
    "Message",
    "Model",
    "ModelFailure",
    "ModelSettings",
    "NoAnswer",
    "Prefix",
    "Price",
    "Reply",
    "Run",
    "RunError",
    "Score",
    "ServerFailure",
    "ServerInfo",
    "ServerSpec",
    "Task",
    "ToolCall",
    "ToolDefinition",
    "ToolResult",
    "TooltrialError",
    "Trial",
    "TrialWorld",
    "Usage",
    "UserServers",
    "arun",
    "load_experiment",
    "open_agent",
    "open_run",
    "run",
]

_HOMES = {
    "agents.library": ("Answer", "AsyncAgent", "BlockingAgent"),
    "backends.base": ("Backend", "ServerFailure", "ToolResult"),
    "envs.base": ("Env", "Finding", "TrialWorld", "UserServers"),
    "models.base": ("Model", "ModelFailure", "ModelSettings", "Prefix", "Reply"),
    "records.arm": ("Arm",),
    "records.experiment": ("AgentSpec", "ArmSpec", "Experiment"),
    "records.messages": ("CallRequest", "Message"),
    "records.score": ("Score",),
    "records.task": ("ExpectedCall", "Task"),
    "records.tools": ("ServerInfo", "ServerSpec", "ToolDefinition"),
    "records.trial": ("NoAnswer", "ToolCall", "Trial"),
    "records.usage": ("Price", "Usage"),
    "runner.api": ("arun", "open_run", "run"),
    "runner.planning.experiment_file": ("load_experiment",),
    "runner.run": ("Run",),
    "runner.single_arm": ("open_agent",),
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

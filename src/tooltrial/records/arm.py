"""An arm: one thing under test."""

from typing import Any

from pydantic import BaseModel, Field

from tooltrial.records.messages import Message
from tooltrial.records.tools import ServerInfo, ServerSpec, ToolDefinition


class Arm(BaseModel):
    name: str
    backend: str | None = None
    """None in an arm without tools."""
    servers: list[ServerSpec] = Field(default_factory=list)
    agent: str = "react"
    agent_options: dict[str, Any] = Field(default_factory=dict)
    model: str = ""
    """An env leaves this empty; the runner fills it in."""
    model_options: dict[str, Any] = Field(default_factory=dict)
    """Passed to the model with every request."""
    system_prompt: str = ""
    examples: list[Message] = Field(default_factory=list)
    only_tools: list[str] = Field(default_factory=list)
    skip_tools: list[str] = Field(default_factory=list)
    first_turn_only: bool = False
    """End, as answered, once the first turn's calls have run."""

    @property
    def base_name(self) -> str:
        """The name without the `@MODEL` that a run with several models adds."""
        return self.name.partition("@")[0]


class ArmInfo(BaseModel):
    """An arm as it ran."""

    arm: Arm
    sampling: dict[str, Any] = Field(default_factory=dict)
    """The sampling parameters that were sent."""
    servers: list[ServerInfo] = Field(default_factory=list)
    tools: list[ToolDefinition] = Field(default_factory=list)

    @property
    def has_tools(self) -> bool:
        """Whether the arm can call tools at all; an outside agent brings its own."""
        return self.arm.backend is not None or self.arm.agent in OUTSIDE_AGENTS


OUTSIDE_AGENTS = frozenset({"http", "python", "traced"})
"""Agents that bring their own model and tools."""

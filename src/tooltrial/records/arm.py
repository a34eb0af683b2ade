"""An arm: one thing under test."""

from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from tooltrial.records.messages import Message
from tooltrial.records.tools import ARM_MODEL, ServerInfo, ServerSpec, ToolDefinition


class Arm(BaseModel):
    name: str
    """Unique in its run: `FAMILY[:VARIANT][@MODEL_LABEL]`."""
    family: str = ""
    variant: str = ""
    model_label: str = ""
    """The model as it was typed, where the arm runs on several."""
    backend: str | None = None
    """None in an arm without tools."""
    servers: list[ServerSpec] = Field(default_factory=list)
    agent: str = "react"
    agent_options: dict[str, Any] = Field(default_factory=dict)
    model: str = ""
    """An env leaves this empty; the runner fills it in."""
    model_options: dict[str, Any] = Field(default_factory=dict)
    """Passed to the model with every request."""
    model_settings: dict[str, Any] = Field(default_factory=dict)
    """This arm's own endpoint and sampling, over the experiment's."""
    system_prompt: str = ""
    examples: list[Message] = Field(default_factory=list)
    only_tools: list[str] = Field(default_factory=list)
    skip_tools: list[str] = Field(default_factory=list)
    answer_line: bool = False
    """Whether the system prompt asks for a closing `Answer:` line."""
    first_turn_only: bool = False
    """End, as answered, once the first turn's calls have run."""

    @model_validator(mode="after")
    def _read_bare_name(self) -> Self:
        """People, plug-ins and the first stored runs give only the name."""
        if not self.family:
            base_name, _, self.model_label = self.name.partition("@")
            self.family, _, self.variant = base_name.partition(":")
        return self

    @property
    def base_name(self) -> str:
        """What the arm is called on any model."""
        return f"{self.family}:{self.variant}" if self.variant else self.family

    @property
    def models(self) -> list[str]:
        """Its own model, and those that its servers ask."""
        named = (self.model, *(spec.model for spec in self.servers if spec.model != ARM_MODEL))
        return [model for model in named if model]

    @property
    def holds_objects(self) -> bool:
        return any(spec.objects for spec in self.servers)

    @property
    def is_outside(self) -> bool:
        """Whether its agent brings its own model and tools."""
        return self.agent in ("http", "python", "traced")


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
        return self.arm.backend is not None or self.arm.is_outside

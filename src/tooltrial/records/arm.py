"""An arm: one thing under test."""

from operator import not_
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from tooltrial.records.conditions import DISTRACTORS, STEPS, Conditions
from tooltrial.records.messages import Message
from tooltrial.records.overrides import ToolOverrides
from tooltrial.records.tools import ARM_MODEL, ServerInfo, ServerSpec, ToolDefinition, instructions_of
from tooltrial.records.trial import Trial


def names_coding_agent(name: str) -> bool:
    return name in ("claude-code", "codex") or name.partition(":")[0] == "acp"


class Arm(BaseModel):
    name: str
    """Unique in its run: `FAMILY[:VARIANT][+DISTRACTORS][+faults][@MODEL_LABEL]`."""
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
    tool_overrides: ToolOverrides | None = Field(default=None, exclude_if=not_)
    conditions: Conditions = Field(default_factory=Conditions, exclude_if=not_)
    answer_line: bool = False
    """Whether the system prompt asks for a closing `Answer:` line."""
    first_turn_only: bool = False
    """End, as answered, once the first turn's calls have run."""

    text_only: bool = Field(default=False, exclude_if=not_)
    """As the first runs did, give the model only the first list of tools and the text of each result."""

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
        return self.listed_name + self.conditions.suffix

    @property
    def listed_name(self) -> str:
        """As in the experiment, which also stands for its twins with distractors and faults."""
        return f"{self.family}:{self.variant}" if self.variant else self.family

    @property
    def healthy_twin(self) -> str:
        """The name of the same arm without faults."""
        return self.base_name.removesuffix("+faults") + self.name.removeprefix(self.base_name)

    @property
    def models(self) -> list[str]:
        """Its own model, and those that its servers ask."""
        named = (self.model, *(spec.model for spec in self.servers if spec.model != ARM_MODEL))
        return [model for model in named if model]

    @property
    def is_version(self) -> bool:
        """Whether it is `mcp:NAME` on servers of the user's."""
        is_named = self.family == "mcp" and bool(self.variant)
        return is_named and not all(spec.is_bundled for spec in self.servers)

    @property
    def holds_objects(self) -> bool:
        return any(spec.objects for spec in self.servers)

    @property
    def lasting_servers(self) -> list[ServerSpec]:
        """Those whose state one trial leaves to the next. An env that starts its own anew does so with the user's."""
        all_are_fresh = any(spec.is_bundled and spec.fresh for spec in self.servers)
        return [
            spec
            for spec in self.servers
            if spec.transport != "stdio" or not (all_are_fresh or spec.fresh or spec.is_bundled)
        ]

    @property
    def has_only_scratch(self) -> bool:
        """Whether no state can outlive a trial, even in a file."""
        return all("{scratch}" in spec.model_dump_json() and not spec.url for spec in self.servers)

    @property
    def is_deployed(self) -> bool:
        """Whether its agent reaches its tools by itself."""
        return self.agent in ("http", "python")

    @property
    def is_outside(self) -> bool:
        """Whether its agent brings its own model and tools."""
        return self.agent in ("http", "python", "traced")

    @property
    def is_coding(self) -> bool:
        """Whether its agent is another maker's program, which gets our tools but asks the model itself."""
        return names_coding_agent(self.agent)


class ArmInfo(BaseModel):
    """An arm as it ran."""

    arm: Arm
    sampling: dict[str, Any] = Field(default_factory=dict)
    """The sampling parameters that were sent."""
    servers: list[ServerInfo] = Field(default_factory=list)
    tools: list[ToolDefinition] = Field(default_factory=list)
    step_tool: ToolDefinition | None = Field(default=None, exclude_if=not_)
    """Under a strategy: what the model starts with, in place of `tools`."""
    takes_images: bool = False
    agent_version: str | None = Field(default=None, exclude_if=not_)
    """What a coding agent's program says of itself."""

    @property
    def first_offer(self) -> list[ToolDefinition]:
        return [self.step_tool] if self.step_tool else self.tools

    @property
    def own_tools(self) -> list[ToolDefinition]:
        return [tool for tool in self.tools if tool.server != DISTRACTORS]

    @property
    def instructions(self) -> str:
        return instructions_of(self.servers)

    @property
    def ran_text_only(self) -> bool:
        return any(server.instructions is None for server in self.servers)

    def tools_in(self, trial: Trial) -> list[ToolDefinition]:
        """Each tool that was within reach in some turn, as it was last defined."""
        first = self.tools if trial.tools is None or self.step_tool else trial.tools
        later = [tool for turn in trial.turns for tool in turn.tools or () if tool.server != STEPS]
        return list({(tool.server, tool.name): tool for tool in (*first, *later)}.values()) if later else first

    @property
    def has_tools(self) -> bool:
        """Whether the arm can call tools at all; an outside agent brings its own."""
        return self.arm.backend is not None or self.arm.is_outside

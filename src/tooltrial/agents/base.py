"""What an agent is, and every agent by name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from tooltrial.agents.episode import Episode
from tooltrial.agents.few_shot import examples_for
from tooltrial.models.base import Prefix
from tooltrial.records.arm import Arm
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.plugins import Plugins


class Agent(ABC):
    """One object serves all trials of its arm, many at a time."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm

    def prefix(self, tools: Sequence[ToolDefinition]) -> Prefix:
        return Prefix(self.arm.system_prompt, examples_for(self.arm.examples, tools), tools, self.arm.model_options)

    async def open(self) -> None:
        """Load what is slow; raise a TooltrialError when that fails."""
        return

    @abstractmethod
    async def run(self, episode: Episode) -> str:
        """Work on the episode's last message and return the final answer, or raise TrialEnded."""

    async def close(self) -> None:
        return


AGENTS: Plugins[type[Agent]] = Plugins(
    "agent",
    {
        "react": "tooltrial.agents.react:ReactAgent",
        "tagged": "tooltrial.agents.tagged:TaggedAgent",
        "http": "tooltrial.agents.deployed.http:HttpAgent",
        "python": "tooltrial.agents.deployed.python:PythonAgent",
    },
)

"""What a scorer is."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from tooltrial.records.arm import ArmInfo
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import Trial
from tooltrial.records.usage import Spend


@dataclass(frozen=True)
class JudgeReply:
    text: str | None
    """None when the request failed."""
    error: str | None = None
    spends: Sequence[Spend] = ()
    """Empty when the reply came from the cache."""


class Judge(Protocol):
    model_id: str

    async def ask(self, system: str, prompt: str) -> JudgeReply:
        """Never raises for a model's failure. Identical questions are asked once."""


@dataclass(frozen=True)
class ScoringContext:
    tools: Sequence[ToolDefinition] = ()
    """The tools that the trial was offered, where known."""
    has_tools: bool = True
    judge: Judge | None = None
    tools_are_all: bool = False
    """An outside agent may have further tools of its own."""

    @classmethod
    def of(cls, arm: ArmInfo, trial: Trial, judge: Judge | None = None) -> Self:
        tools = arm.tools_in(trial)
        return cls(tools, arm.has_tools, judge, bool(tools) and not arm.arm.is_outside)

    def lacks(self, label: str) -> bool:
        """Whether it is known that no tool of this name was on offer."""
        return self.tools_are_all and not any(tool.is_named(label) for tool in self.tools)


@dataclass(frozen=True)
class Scorer:
    name: str
    """Its column in the CSV."""
    grade: Callable[[Task, Trial, ScoringContext], Score | Awaitable[Score | None] | None]
    """Reads only its arguments. None means that the scorer does not apply to this trial."""
    applies_to: Callable[[Task], bool] = lambda task: True
    """Whether a task has the labels that it needs."""
    needs_judge: bool = False
    sees_context: bool = True
    """False for a plain function of a task and a trial, which cannot ask the judge."""
    must_hold: bool = False
    """It is asked about every trial. Where it gives a score, no trial is right without it."""

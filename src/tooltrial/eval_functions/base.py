"""What a scorer is."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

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


@dataclass(frozen=True)
class Scorer:
    name: str
    """Its column in the CSV."""
    grade: Callable[[Task, Trial, ScoringContext], Score | Awaitable[Score | None] | None]
    """Reads only its arguments. None means that the scorer does not apply to this trial."""
    applies_to: Callable[[Task], bool] = lambda task: True
    """Whether a task has the labels that it needs."""
    needs_judge: bool = False

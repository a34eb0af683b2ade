"""The conditions that an arm's tools are tried under: how they are offered, among what others, and with what faults."""

import math
import re
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field

from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import did_you_mean

Strategy = Literal["tool_search", "code"]
Retriever = Literal["bm25", "embeddings"]
FaultKind = Literal["error", "timeout", "rate_limit", "empty", "truncated", "wrong"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)
BLOCKING_FAULTS = FAULT_KINDS[:3]
"""With these, the call does not reach its server."""
MAX_DISTRACTORS = 10_000

STEPS, DISTRACTORS = "(steps)", "(distractors)"
"""In place of a server's name: for the tools that search and run code, and for those that only stand by."""


class Conditions(BaseModel):
    strategy: Strategy | None = None
    """None puts every tool in the prompt."""
    retriever: Retriever | None = None
    distractors: int = 0
    faults: dict[FaultKind, float] = Field(default_factory=dict)
    seed: int = 0
    source: str | None = Field(default=None, exclude=True)
    """The file that the distractors come from; None stands for the other bundled envs."""
    pool: list[ToolDefinition] = Field(default_factory=list, exclude=True, repr=False)
    """All that the source has, once the arm is opened."""

    def __bool__(self) -> bool:
        return bool(self.strategy or self.distractors or self.faults)

    @property
    def suffix(self) -> str:
        """What they add to the arm's name."""
        return (f"+{self.distractors}" if self.distractors else "") + ("+faults" if self.faults else "")

    def in_words(self) -> dict[str, str]:
        rates = ", ".join(f"{kind}:{rate:g}" for kind, rate in self.faults.items())
        strategy = f"{self.strategy} by {self.retriever}" if self.retriever else self.strategy
        return {"strategy": strategy or "all tools", "distractors": str(self.distractors), "faults": rates or "none"}

    def changes_from(self, old: "Conditions") -> list[str]:
        before, after = old.in_words(), self.in_words()
        return [f"{name} ({before[name]} to {after[name]})" for name in before if before[name] != after[name]]


def _items(given: object) -> list[str]:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    return [item for item in re.split(r"[,;\s]+", re.sub(r"\s*[:=]\s*", ":", text)) if item]


def _read_counts(given: object) -> list[int]:
    items = _items(given)
    if not items or not all(re.fullmatch(r"0|[1-9][0-9]{0,8}", item) for item in items):
        raise ValueError("give whole numbers, such as 0,20,100")
    if max(map(int, items)) > MAX_DISTRACTORS:
        raise ValueError(f"the limit is {MAX_DISTRACTORS:,}")
    return sorted(set(map(int, items)))


def _read_rates(given: object) -> dict[str, float]:
    """In a fixed order, so that the order of typing does not change which call fails."""
    rates: dict[str, float] = {}
    for item in _items([f"{kind}:{rate}" for kind, rate in given.items()] if isinstance(given, dict) else given):
        kind, _, rate = item.lower().partition(":")
        kind = kind.replace("-", "_")
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-\d+)?%?", rate):
            raise ValueError(f"write '{item}' as KIND:RATE, such as error:0.2")
        if kind not in FAULT_KINDS:
            raise ValueError(f"there is no '{kind}'.{did_you_mean(kind, FAULT_KINDS)} Known: {', '.join(FAULT_KINDS)}")
        if kind in rates:
            raise ValueError(f"'{kind}' is given twice")
        rates[kind] = float(rate[:-1]) / 100 if rate.endswith("%") else float(rate)
    if math.fsum(rates.values()) > 1 + 1e-9:
        raise ValueError("the rates are shares of all calls, so 20% is 0.2, and together they are at most 1")
    return {kind: rates[kind] for kind in FAULT_KINDS if kind in rates}


Counts = Annotated[list[int], BeforeValidator(_read_counts)]
FaultRates = Annotated[dict[FaultKind, float], BeforeValidator(_read_rates)]

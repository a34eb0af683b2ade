"""Tokens and what they cost."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, Field

from tooltrial.system.checked import Checked


class Usage(BaseModel):
    input_tokens: int
    """All prompt tokens: cache reads and writes are part of it."""
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Spend(BaseModel):
    """One request to a model. None is unknown, never zero."""

    model: str
    usage: Usage | None = None
    cost_usd: float | None = None


class Price(Checked):
    """US dollars per million tokens. A cache price defaults to the input price."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


def known_usage(spends: Iterable[Spend]) -> Usage | None:
    """The sum of the usage that was reported; None when none was."""
    known = [spend.usage for spend in spends if spend.usage is not None]
    if not known:
        return None
    return Usage(
        input_tokens=sum(usage.input_tokens for usage in known),
        output_tokens=sum(usage.output_tokens for usage in known),
        cache_read_tokens=sum(usage.cache_read_tokens for usage in known),
        cache_write_tokens=sum(usage.cache_write_tokens for usage in known),
    )


def known_cost(spends: Iterable[Spend]) -> float | None:
    """The sum of the costs that are known; None when none is."""
    known = [spend.cost_usd for spend in spends if spend.cost_usd is not None]
    return sum(known) if known else None

"""What a search provider is, and how one fails."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

MAX_COUNT = 20
"""The most results that every provider can give."""

FaultKind = Literal["bad_key", "no_balance", "bad_set_up", "bad_query", "rate_limit", "down"]


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str
    text: str = ""
    """The page itself, where the provider has it."""


class Provider(ABC):
    version: str | None = None
    """Names what is searched, where that can be known. A run stores it as the server's version."""

    @abstractmethod
    async def search(self, query: str, count: int) -> list[Hit]:
        """The best hits first. No hits is an empty list, never an exception."""

    async def close(self) -> None:
        """Release connections. A later search opens new ones."""
        return


class Fault(Exception):
    """One request to a hosted provider failed."""

    def __init__(self, kind: FaultKind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.kind = kind
        self.retry_after = retry_after

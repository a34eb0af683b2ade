"""What the harness needs of a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.usage import Usage


@dataclass(frozen=True)
class ModelSettings:
    temperature: float | None = None
    max_output_tokens: int | None = None
    timeout: float = 300.0
    concurrency: int = 8
    seed: int = 0


@dataclass(frozen=True)
class Prefix:
    """What every request of an arm begins with. One object serves them all, so work on it can be cached."""

    system: str = ""
    examples: Sequence[Message] = ()
    tools: Sequence[ToolDefinition] = ()
    """Offered under their aliases."""
    options: Mapping[str, Any] = field(default_factory=dict)
    cache: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """For anything derived from the fields above, such as tools in a provider's format."""


@dataclass(frozen=True)
class Reply:
    message: Message
    """Every call in it has an id, unique in the conversation and the same for the same reply."""
    usage: Usage | None
    queued_seconds: float = 0.0
    """Time that the request spent waiting for a shared local model."""


class ModelFailure(Exception):
    """A request that failed.

    `fatal` stops the run (a refused key, an unknown model, an empty balance). `rejected` ends the trial as
    `model_error`. `throttled` and `unavailable` are retried, and then end it as `outage`.
    """

    def __init__(
        self,
        kind: Literal["fatal", "rejected", "throttled", "unavailable"],
        message: str,
        *,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.usage = usage


class Model(ABC):
    """A provider's chat model. The constructor is quick and contacts nothing."""

    is_local = False

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self.settings = settings

    @property
    def sampling(self) -> dict[str, Any]:
        """The sampling parameters that are really sent; read after `open`."""
        return {}

    async def open(self) -> None:  # noqa: B027
        """Load what is slow and find the credentials; raise a TooltrialError when that fails."""

    async def warm(self, prefix: Prefix) -> None:  # noqa: B027
        """Prepare for requests with this prefix, outside any trial's time and at no cost."""

    @abstractmethod
    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        """Make one attempt, and raise ModelFailure when it fails. The caller retries."""

    async def close(self) -> None:  # noqa: B027
        """Release clients and memory."""

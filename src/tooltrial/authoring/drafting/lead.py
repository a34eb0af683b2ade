"""A lead is something that may become a task. The agenda decides which to follow next."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["fact", "chain", "passage", "change", "chat", "proposal"]
_GIVE_UP_AFTER = 5
_TASKS_PER_CHAT = 10


@dataclass(frozen=True)
class Drafted:
    fields: dict[str, Any]
    """Of a task, without its id."""
    check: Callable[[str], None]
    """Raises Dropped for a wording that would not do."""


@dataclass(frozen=True, eq=False)
class Lead:
    kind: Kind
    tool: str
    key: str
    """The same in a resumed draft."""
    follow: Callable[[], Awaitable[Drafted | None]]
    """Raises Dropped. None where it only explored."""
    field: str = ""
    label: str = ""
    cluster: str = ""
    """Where it is known beforehand."""
    weight: float = 1
    """A heavier lead waits longer."""

    @property
    def sort(self) -> tuple[str, str, str]:
        return self.tool, self.kind, self.field


class Agenda:
    """Spreads tasks over tools, fields and answers, and turns away from the sorts that the writer keeps failing at."""

    def __init__(self) -> None:
        self._waiting: list[Lead] = []
        self._known: set[str] = set()
        self._taken: Counter[object] = Counter()
        self._failed: Counter[object] = Counter()

    def add(self, lead: Lead) -> None:
        if lead.key not in self._known:
            self._known.add(lead.key)
            self._waiting.append(lead)

    def has_any_for(self, tool: str) -> bool:
        return any(lead.tool == tool and self._is_open(lead) for lead in self._waiting)

    def take(self) -> Lead | None:
        lead = min(filter(self._is_open, self._waiting), key=self._rank, default=None)
        if lead:
            self._waiting.remove(lead)
            self._taken.update(_counted_as(lead))
        return lead

    def succeeded(self, lead: Lead) -> None:
        self._failed[lead.sort] = self._failed[lead.tool, "proposal", ""] = 0

    def gave_no_task(self, lead: Lead, *, is_failure: bool = True) -> None:
        self._taken.subtract(_counted_as(lead))
        self._failed.update([lead.sort, lead.kind] if is_failure else [])

    def _is_open(self, lead: Lead) -> bool:
        has_share = lead.kind != "chat" or (self._taken["chat"] + 1) * _TASKS_PER_CHAT <= self._taken[None] + 1
        return has_share and self._failed[lead.sort] < _GIVE_UP_AFTER

    def _rank(self, lead: Lead) -> tuple[float, str]:
        taken, failed = self._taken, self._failed
        crowding = (1 + taken["tool", lead.tool] + taken[lead.sort]) * 3 ** taken["label", lead.label or lead.key]
        is_untried = not (taken["tool", lead.tool] or failed[lead.sort])
        odds = 1 if is_untried else max(1, failed[lead.kind] / (1 + taken[lead.kind]))
        return crowding * 4 ** failed[lead.sort] * odds * lead.weight, lead.key


def _counted_as(lead: Lead) -> list[object]:
    return [None, lead.kind, lead.sort, ("tool", lead.tool), ("label", lead.label or lead.key)]

"""Received spans: what each stands for under the conventions that we read, and their tree."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

Role = Literal["agent", "chain", "model", "tool"]

_ROLES: dict[str, dict[str, Role]] = {
    "openinference.span.kind": {"llm": "model", "tool": "tool", "agent": "agent", "chain": "chain"},
    "gen_ai.operation.name": {
        "chat": "model",
        "text_completion": "model",
        "generate_content": "model",
        "execute_tool": "tool",
        "invoke_agent": "agent",
        "invoke_workflow": "agent",
    },
    "mcp.method.name": {"tools/call": "tool"},
    "traceloop.span.kind": {"tool": "tool", "agent": "agent", "workflow": "chain"},
    "llm.request.type": {"chat": "model", "completion": "model"},
}
_KEPT = ("gen_ai.", "llm.", "tool.", "traceloop.entity.", "input.value", "output.value", "tooltrial.", "error.type")


class Span(BaseModel):
    trace_id: str = Field(pattern=r"^[0-9a-f]{32}$")
    span_id: str = Field(pattern=r"^[0-9a-f]{16}$")
    parent_id: str = Field(default="", max_length=16)
    is_entry: bool = False
    """The first span of its process in this trace: it has no parent, or a remote one."""
    service: str = ""
    start: int = Field(default=0, ge=0, lt=2**63)
    end: int = Field(default=0, ge=0, lt=2**63)
    """Nanoseconds since 1970."""
    error: str | None = None
    role: Role | None = None
    attributes: dict[str, Any] = Field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return max(0, self.end - self.start) / 1e9

    def first(self, *names: str) -> Any:
        """The value of the first of these attributes that the span has."""
        return next((self.attributes[name] for name in names if self.attributes.get(name) is not None), None)

    def text(self, *names: str) -> str:
        value = self.first(*names)
        return "" if value is None else str(value)


def role_of(attributes: dict[str, Any]) -> Role | None:
    for name, roles in _ROLES.items():
        if role := roles.get(str(attributes.get(name)).lower()):
            return role
    return None


def kept_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """Only what a trial is made of is stored: not the headers or the SQL that other instrumentation adds."""
    return {name: value for name, value in attributes.items() if name.startswith(_KEPT) or name in _ROLES}


class Tree:
    """The spans of one trace, whatever order they came in and whichever are missing."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = sorted(spans, key=lambda span: (span.start, -span.end, span.span_id))
        ids = {span.span_id for span in self.spans}
        self.tops = [span for span in self.spans if span.parent_id not in ids]
        self._children: dict[str, list[Span]] = {}
        for span in self.spans:
            self._children.setdefault(span.parent_id, []).append(span)

    @property
    def is_whole(self) -> bool:
        """A span is sent when it ends, so the root comes last, and until then the others hang loose."""
        if len(self.tops) != 1:
            return False
        top = self.tops[0]
        return not top.parent_id or (top.is_entry and bool(self.outermost("agent", "chain", "model")))

    def outermost(self, *roles: Role, under: Span | None = None) -> list[Span]:
        """The spans of these roles that lie inside no other of them, nor inside a tool, in order of their start.

        So a request that two libraries have each recorded counts once, as does a call that its server has.
        """
        found = self._descend(self.tops if under is None else self._children.get(under.span_id, []), roles, under)
        return sorted(found, key=lambda span: (span.start, span.span_id))

    def _descend(self, start: list[Span], roles: tuple[Role, ...], under: Span | None) -> Iterator[Span]:
        pending = list(start)
        while pending:
            span = pending.pop()
            if span.role in roles:
                yield span
            elif span.role != "tool" or under is not None:
                pending += self._children.get(span.span_id, [])

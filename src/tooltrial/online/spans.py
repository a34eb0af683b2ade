"""A received span, and what it stands for under each convention that we read."""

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

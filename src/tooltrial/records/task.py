"""A task: one question, with what counts as right."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr, field_validator

# Text keeps a label as typed: "1.10" asks for two decimals, which the number 1.1 cannot say.
Label = StrictBool | StrictInt | StrictFloat | StrictStr


class ExpectedCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: str
    args: dict[str, Any] | None = None
    """None accepts any arguments."""
    result: Any = None
    """What the server should return; only `tooltrial check` reads it."""


class Task(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str = Field(min_length=1)
    question: str = Field(min_length=1)
    expected: Label | list[Label] | None = None
    """The right answer, or a list of accepted ones."""
    tolerance: float | None = Field(default=None, ge=0)
    """The largest absolute difference from a numeric label."""
    tool: str | list[str] | None = None
    """The name that the first call should have, or a list of accepted names."""
    expected_calls: list[ExpectedCall] | None = None
    """An empty list means: call nothing."""
    sql: str | None = None
    check: str | None = None
    group: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)

    @field_validator("id", "group", mode="before")
    @classmethod
    def _number_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, int | float) else value

    @property
    def accepted_answers(self) -> list[Label]:
        if self.expected is None:
            return []
        return self.expected if isinstance(self.expected, list) else [self.expected]

    @property
    def accepted_tools(self) -> list[str]:
        return [self.tool] if isinstance(self.tool, str) else self.tool or []

"""Texts that the model reads in place of a server's own."""

from operator import not_

from pydantic import BaseModel, ConfigDict, Field


class _Texts(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ToolTexts(_Texts):
    description: str | None = Field(default=None, exclude_if=lambda text: text is None)
    parameters: dict[str, str] = Field(default_factory=dict, exclude_if=not_)


class ToolOverrides(_Texts):
    """What is left out stays as the server has it; an empty text removes the server's."""

    instructions: str | dict[str, str] | None = Field(default=None, exclude_if=lambda text: text is None)
    """By server, where an arm has several."""
    tools: dict[str, ToolTexts] = Field(default_factory=dict)
    """By `NAME` or `SERVER.NAME`. Of two entries for one tool, the later wins."""

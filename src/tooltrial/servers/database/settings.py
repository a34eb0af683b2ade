"""The `--set` values of the database server and env."""

from typing import Literal

from pydantic import Field

from tooltrial.system.settings import TypedSettings


class DatabaseSettings(TypedSettings):
    url: str | None = Field(default=None, min_length=1)
    """None stands for the bundled SQLite database."""
    interface: Literal["sql", "nl"] = "sql"
    model: str | None = Field(default=None, min_length=1)
    max_rows: int = Field(default=100, ge=1, le=100_000)
    max_bytes: int = Field(default=16_000, ge=500, le=400_000)
    query_timeout: float = Field(default=20.0, ge=0.01, le=86_400)
    repairs: int = Field(default=2, ge=0, le=10)
    max_schema_bytes: int = Field(default=12_000, ge=500)

"""The `--set` values of the database server and env. A URL is checked, and never shown with its password."""

import re
from typing import Literal

from pydantic import Field
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from tooltrial.system.errors import InputError
from tooltrial.system.extras import require_extra
from tooltrial.system.redaction import redact_message, remember_secret, remember_setting
from tooltrial.system.settings import TypedSettings

# The guards are written for these drivers, so they stand in for any other that a URL names.
_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
}
_FORMS = "sqlite:///FILE, postgresql://USER:PASSWORD@HOST/NAME or mysql://USER:PASSWORD@HOST/NAME"
_ESCAPES = "In a password, write @ as %40, / as %2F, a space as %20, and quotes as %22 and %27."
# SQLAlchemy reads these, but in a message or a stored setting such a password would not be found to be masked.
_UNESCAPED_PASSWORD = re.compile(r"""^[^/]*://[^:/@]*:[^@]*[/\s"'][^@]*@""")

COPIES = "copies"
"""A setting that the env adds for a writable server: how the names of its run's copies begin."""
COPY = "tooltrial/copy"
"""In a call's `_meta`: how the name of its trial's copy ends."""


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
    writable: bool = False


def parse_url(text: str) -> URL:
    """No message repeats a URL that cannot be read, since nobody can tell where its password is."""
    remember_setting("url", text)
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(f"The database URL cannot be read. Write {_FORMS}. {_ESCAPES}") from None
    backend = url.get_backend_name()
    if backend not in _DRIVERS:
        raise InputError(f"The database URL names the engine '{backend}', which is not supported. Write {_FORMS}.")
    if backend == "sqlite":
        if url.host or url.username or url.port or url.database in (None, "", ":memory:"):
            raise InputError("A SQLite URL names a file: sqlite:///relative/path or sqlite:////absolute/path.")
    elif "@" in f"{url.host}{url.database}" or _UNESCAPED_PASSWORD.search(text):
        raise InputError(f"The database URL has a sign that must be escaped. {_ESCAPES}")
    remember_secret(url.password or "")
    return url.set(drivername=_DRIVERS[backend])


def with_database(url: URL, name: str) -> URL:
    """Another database, or file, reached in the same way. An option could name the first again, so it goes."""
    return url.set(database=name).difference_update_query(["dbname", "uri"])


def require_driver(url: URL) -> None:
    if url.get_backend_name() == "postgresql":
        require_extra("postgres", "psycopg", purpose="PostgreSQL")
    elif url.get_backend_name() == "mysql":
        require_extra("mysql", "pymysql", purpose="MySQL")


def shown(url: URL) -> str:
    return redact_message(url.set(drivername=url.get_backend_name()).render_as_string(hide_password=True))

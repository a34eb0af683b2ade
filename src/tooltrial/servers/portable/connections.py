"""Lets tools use a SQLite connection that their file opens as it starts.

SQLite ties a connection to one thread, and each blocking call has its own. So the tie is lifted, and calls take turns.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import Any

from tooltrial.servers.portable.contents import Warn, is_a

_load: ContextVar[object] = ContextVar("load", default=None)
_opened: dict[object, list[Any]] = {}
"""By load, while it lasts: a task that it starts keeps its context for longer."""
_CHECK_SAME_THREAD_AT = 4

turns: dict[Path, threading.Lock] = {}
"""By file, for each that shares a connection. It outlasts one load, as does a module that the file imports."""


@contextmanager
def sharing_connections(path: Path) -> Iterator[None]:
    with suppress(ImportError):  # Python can be built without SQLite
        _watch_connect()
    load = object()
    token, _opened[load] = _load.set(load), []
    try:
        yield
    finally:
        _load.reset(token)
        opened = _opened.pop(load)
    if any(map(_is_open, opened)):
        turns.setdefault(path, threading.Lock())


def warn_of_connection(path: Path, server: Any, warn: Warn) -> None:
    """The FastMCP of mcp 1 needs none: it too runs blocking tools one at a time."""
    if path not in turns or is_a(server, "mcp", "FastMCP"):
        return
    effect = (
        "So its blocking tools take turns, and the wait counts against --tool-timeout."
        if server is None
        else "Outside tooltrial, a tool that is not async cannot use it unless it has check_same_thread=False."
    )
    warn(f"{path.name} opens a SQLite connection as it loads. {effect}")


@cache
def _watch_connect() -> None:
    import sqlite3

    real: Any = sqlite3.connect

    @wraps(real)
    def connect(*args: Any, **options: Any) -> Any:
        opened = _opened.get(_load.get())
        if opened is None or "check_same_thread" in options or len(args) > _CHECK_SAME_THREAD_AT:
            return real(*args, **options)
        opened.append(connection := real(*args, **options, check_same_thread=False))
        return connection

    sqlite3.connect = connect


def _is_open(connection: Any) -> bool:
    try:
        connection.cursor()
    except connection.ProgrammingError:
        return False
    return True

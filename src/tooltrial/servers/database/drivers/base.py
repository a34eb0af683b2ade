"""What a driver is."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine, create_engine

CONNECT_SECONDS = 10


class Driver:
    title: ClassVar[str]
    dialect: ClassVar[str]
    """sqlglot's name for it."""
    errors: ClassVar[tuple[type[Exception], ...]]

    def __init__(self, url: URL, seconds: float, idle_connections: int, writable: bool = False) -> None:
        self.url = url
        self.writable = writable
        self.seconds = seconds
        self.engine: Engine = create_engine(
            url, pool_size=idle_connections, max_overflow=-1, pool_pre_ping=True, **self.engine_options()
        )

    def engine_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def cursor(self, connection: Connection, sql: str) -> AbstractContextManager[Any]:
        """Run one statement read-only, with its rows still to be fetched. The session is clean again on leaving."""
        raise NotImplementedError

    def write(self, connection: Connection, sql: str) -> AbstractContextManager[Any]:
        """Run one statement that changes this database and no other. It is committed on leaving without an error."""
        raise NotImplementedError

    def excess_rights(self, connection: Connection) -> str | None:
        """What the account is or has that lets a mere SELECT do harm."""
        return None


@contextmanager
def watchdog(seconds: float, cancel: Callable[[], object]) -> Iterator[None]:
    """Cancel from outside, since a query can lift a limit that was set in its own session."""

    def fire() -> None:
        with suppress(Exception):  # the connection may be gone, which ends the query too
            cancel()

    timer = threading.Timer(seconds, fire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # or a late cancellation could hit the connection's next query

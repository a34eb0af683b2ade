"""Makes and drops one run's copies of a database, and those that a killed run left."""

import shutil
import sqlite3
import tempfile
import threading
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tooltrial.servers.database.database import Database
from tooltrial.system.errors import RunError
from tooltrial.system.paths import cache_dir

SNAPSHOT = "0"
"""The number of the copy that all others are made from, so that the original is read only once."""


class Copies(ABC):
    prefix: str
    """With a number after it, the name of a copy's database or file."""

    def __init__(self, original: Database) -> None:
        self._original = original
        self._numbers = count(1)
        self._turn = threading.Lock()  # an interrupt abandons a thread, whose copy must not appear after `close`
        self._is_closed = False

    def open(self) -> None:
        with self._turn:
            self._drop_abandoned()
            self._take_snapshot()

    def make(self) -> str:
        """The number of a new copy."""
        with self._turn:
            if self._is_closed:
                raise RunError("The run has ended.")
            self._copy_snapshot(number := str(next(self._numbers)))
        return number

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._release()

    @abstractmethod
    def drop(self, number: str) -> None:
        """What cannot be dropped now is left to `close`."""

    @abstractmethod
    def _take_snapshot(self) -> None: ...

    @abstractmethod
    def _copy_snapshot(self, number: str) -> None: ...

    @abstractmethod
    def _drop_abandoned(self) -> None: ...

    @abstractmethod
    def _release(self) -> None: ...


class SQLiteCopies(Copies):
    """A run has a folder in the cache, and holds a lock in it for as long as it lives."""

    def __init__(self, original: Database) -> None:
        super().__init__(original)
        self._home = cache_dir("database", "copies").absolute()
        self._door = FileLock(self._home.with_suffix(".lock"))  # nobody sweeps between a folder's making and its lock
        with self._door:
            self._folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._home))
            self._alive = FileLock(self._folder / "alive", thread_local=False)
            self._alive.acquire()
        self.prefix = str(self._folder / "copy-")

    def drop(self, number: str) -> None:
        Path(self.prefix + number).unlink(missing_ok=True)

    def _take_snapshot(self) -> None:
        """Through SQLite, since the file alone lacks what is still in its write-ahead log."""
        with self._original.connection() as source, closing(sqlite3.connect(self.prefix + SNAPSHOT)) as snapshot:
            raw: Any = source.connection.driver_connection
            raw.backup(snapshot)
            snapshot.execute("PRAGMA journal_mode = DELETE")

    def _copy_snapshot(self, number: str) -> None:
        shutil.copyfile(self.prefix + SNAPSHOT, self.prefix + number)

    def _drop_abandoned(self) -> None:
        with self._door:
            for folder in self._home.glob("run-*"):
                with suppress(Timeout, OSError), FileLock(folder / "alive", blocking=False):
                    shutil.rmtree(folder)

    def _release(self) -> None:
        with self._door:
            self._alive.release()
            shutil.rmtree(self._folder, ignore_errors=True)

"""A cache slot for each distinct prefix, so that arms, servers and the judge can take turns on one model."""

import hashlib
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from tooltrial.models.base import ModelFailure
from tooltrial.models.local.engine import Engine
from tooltrial.system.paths import cache_dir, replacing

_MOST_WAITING_BYTES = 3 << 30
_MOST_KEPT_BYTES = 1 << 30


class Slots:
    """One slot is in the engine's memory. The others wait in its folder, and the least lately used is dropped.

    A warmed slot can be kept in the user's cache for later runs. Every file here only saves time: the engine
    compares a slot's tokens with the request's, and reads again whatever is missing.
    """

    def __init__(self, engine: Engine, weights: Path) -> None:
        self._engine = engine
        self._current: str | None = None
        self._waiting_bytes: dict[str, int] = {}
        identity = (str(weights.resolve()), weights.stat().st_size, weights.stat().st_mtime_ns, version("xllamacpp"))
        self._model_key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    async def select(self, key: str) -> None:
        """A new key starts from the slot in memory, and so keeps whatever beginning the two share."""
        if key == self._current:
            return
        # Cancelled half way, the memory must count as neither key's.
        previous, self._current = self._current, None
        if previous is not None:
            await self._save(previous)
        if key in self._waiting_bytes or self._fetch_kept(key):
            await self._restore(key)
        self._current = key
        while sum(self._waiting_bytes.values()) > _MOST_WAITING_BYTES:
            self._forget(next(iter(self._waiting_bytes)))

    async def keep(self, key: str) -> None:
        """Copy the slot in memory to the user's cache."""
        await self._save(key)
        with suppress(OSError):
            with replacing(self._kept(key)) as scratch:
                scratch.touch(mode=0o600)  # it holds the prompt's tokens
                shutil.copyfile(self._engine.folder / key, scratch)
            total = 0
            for file in sorted(scratch.parent.iterdir(), key=lambda file: file.stat().st_mtime, reverse=True):
                total += file.stat().st_size
                if total > _MOST_KEPT_BYTES:
                    file.unlink()

    def _kept(self, key: str) -> Path:
        return cache_dir("prefixes") / f"{self._model_key}-{key}"

    def _fetch_kept(self, key: str) -> bool:
        try:
            shutil.copyfile(self._kept(key), self._engine.folder / key)
            self._kept(key).touch()
        except OSError:
            return False
        return True

    async def _restore(self, key: str) -> None:
        try:
            await self._act("restore", key)
        except ModelFailure:  # llama.cpp aborts on some damaged files, and would do so in every run
            self._kept(key).unlink(missing_ok=True)
            raise

    async def _save(self, key: str) -> None:
        self._forget(key)
        if await self._act("save", key):
            self._waiting_bytes[key] = (self._engine.folder / key).stat().st_size

    def _forget(self, key: str) -> None:
        self._waiting_bytes.pop(key, None)
        (self._engine.folder / key).unlink(missing_ok=True)

    async def _act(self, action: str, key: str) -> bool:
        """False on a full disk or a damaged file."""
        try:
            await self._engine.request("POST", f"/slots/0?action={action}", {"filename": key})
        except ModelFailure as failure:
            if failure.kind != "rejected":
                raise
            return False
        return True

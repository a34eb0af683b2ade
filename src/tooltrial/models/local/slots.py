"""A cache slot for each distinct prefix, so that arms, servers and the judge can take turns on one model."""

import logging

from tooltrial.models.base import ModelFailure
from tooltrial.models.local.engine import Engine

_MOST_BYTES = 3 << 30
_log = logging.getLogger(__name__)


class Slots:
    """One slot is in the engine's memory. The others wait in its folder, and the least lately used is dropped."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._current: str | None = None
        self._saved_bytes: dict[str, int] = {}

    async def select(self, key: str) -> None:
        """A new key starts from the slot in memory, and so keeps whatever beginning the two share."""
        if key == self._current:
            return
        # Cancelled half way, the memory must count as neither key's.
        previous, self._current = self._current, None
        try:
            if previous is not None:
                await self._save(previous)
            if key in self._saved_bytes:
                await self._engine.request("POST", "/slots/0?action=restore", {"filename": key})
        except ModelFailure as failure:
            if failure.kind != "rejected":
                raise
            _log.debug("The prompt will be read again: %s", failure)  # a full disk costs only time
        self._current = key
        while sum(self._saved_bytes.values()) > _MOST_BYTES:
            self._forget(next(iter(self._saved_bytes)))

    async def _save(self, key: str) -> None:
        self._forget(key)
        saved = await self._engine.request("POST", "/slots/0?action=save", {"filename": key})
        self._saved_bytes[key] = saved["n_written"]

    def _forget(self, key: str) -> None:
        self._saved_bytes.pop(key, None)
        (self._engine.folder / key).unlink(missing_ok=True)

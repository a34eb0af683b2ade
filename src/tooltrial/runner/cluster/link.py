"""The driver's end of the line to one worker. Messages go in batches, since each Ray call costs CPU."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

from ray.exceptions import RayError

from tooltrial.records.arm import ArmInfo
from tooltrial.records.trial import Trial, TrialKey
from tooltrial.runner.cluster import messages as m
from tooltrial.runner.cluster.permits import Permits
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.system.errors import RunError
from tooltrial.system.redaction import remember_secret


class WorkerLost(Exception):
    """The worker's process or machine is gone."""


class Link:
    def __init__(self, actor: Any, name: str, opened: OpenArms, hear: Callable[[m.Said], None]) -> None:
        self.name = name
        self.is_lost = False
        self.assigned = 0
        self._actor = actor
        self._hear = hear
        self._permits = Permits(opened.gateways, self._send)
        self._tickets = itertools.count()
        self._unsent: list[m.ToWorker] = []
        self._running: dict[int, asyncio.Future[Trial | None]] = {}
        self._arms: asyncio.Future[dict[str, ArmInfo] | None] = asyncio.Future()
        self._error = "It was closed."
        self._listener = asyncio.create_task(self._listen())

    @property
    def load(self) -> tuple[int, int]:
        return len(self._running), self.assigned

    async def offered_arms(self) -> dict[str, ArmInfo]:
        """Waits until the worker's servers are up."""
        if (arms := await asyncio.shield(self._arms)) is None:
            raise self._failure()
        return arms

    async def run_trial(self, key: TrialKey) -> Trial:
        if self._listener.done():
            raise self._failure()
        ticket = next(self._tickets)
        self.assigned += 1
        outcome = self._running[ticket] = asyncio.Future()
        self._send(m.RunTrial(ticket, key))
        try:
            trial = await outcome
        except asyncio.CancelledError:
            self._send(m.CancelTrial(ticket))
            raise
        finally:
            del self._running[ticket]
        if trial is None:
            raise self._failure()
        return trial

    async def close(self, *, within: float) -> None:
        """Let the worker stop its servers and remove its files."""
        self._send(m.Close())
        await asyncio.wait([self._listener], timeout=within)
        self._listener.cancel()

    def _failure(self) -> Exception:
        return WorkerLost() if self.is_lost else RunError(f"The worker on {self.name} stopped: {self._error}")

    def _send(self, message: m.ToWorker) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(message)

    def _flush(self) -> None:
        batch, self._unsent = self._unsent, []
        if not self._listener.done():
            self._actor.deliver.remote(batch).future().add_done_callback(self._on_delivery(self._listener))

    def _on_delivery(self, listener: asyncio.Task[None]) -> Callable[[Any], None]:
        """A batch that did not arrive would leave its trials waiting for ever, so the worker counts as lost."""

        def lose() -> None:
            if not listener.done():
                self.is_lost = True
                listener.cancel()

        def check(delivery: Any) -> None:  # called in a thread of Ray's
            if delivery.exception() is not None and not listener.done():
                listener.get_loop().call_soon_threadsafe(lose)

        return check

    async def _listen(self) -> None:
        try:
            while True:
                for message in await self._actor.collect.remote():
                    if isinstance(message, m.Closed):
                        self._error = message.error or self._error
                        return
                    self._handle(message)
        except RayError:
            self.is_lost = True
        finally:
            self._permits.take_back()
            waiters: list[asyncio.Future[Any]] = [self._arms, *self._running.values()]
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_result(None)

    def _handle(self, message: m.ToDriver) -> None:
        match message:
            case m.Ready(arms):
                self._arms.set_result(arms)
            case m.Finished(ticket, trial):
                if ticket in self._running and not self._running[ticket].done():
                    self._running[ticket].set_result(trial)
            case m.Secrets(values):
                for secret in values:
                    remember_secret(secret)
            case m.Said():
                self._hear(message)
            case m.PermitWanted() | m.PermitReturned() | m.Succeeded() | m.Throttled():
                self._permits.handle(message)

"""A worker: the Ray actor that holds the open arms, with its own lasting server sessions, and runs trials."""

import asyncio
import os
import socket
import tempfile
from pathlib import Path

from tooltrial.records.task import Task
from tooltrial.runner.cluster import messages as m
from tooltrial.runner.cluster.files import Files
from tooltrial.runner.cluster.parcel import Parcel
from tooltrial.runner.cluster.permits import RemoteThrottle
from tooltrial.runner.progress import Progress
from tooltrial.runner.running.open_arms import OpenArms, open_arms
from tooltrial.runner.running.provenance import library_versions
from tooltrial.runner.running.trials import run_trial
from tooltrial.system.errors import describe
from tooltrial.system.redaction import redact_message, remembered_secrets


class Worker(Progress):
    """No method raises, because Ray would log the exception, and its text may hold a secret."""

    def __init__(self) -> None:
        self._inbox: asyncio.Queue[m.ToWorker] = asyncio.Queue()
        self._outbox: asyncio.Queue[m.ToDriver] = asyncio.Queue()
        self._post = self._outbox.put_nowait
        self._trials: dict[int, asyncio.Task[None]] = {}
        self._permits: dict[int, asyncio.Event] = {}
        self._told_secrets: list[str] = []

    async def identify(self) -> tuple[str, dict[str, str]]:
        return f"{socket.gethostname()} (process {os.getpid()})", library_versions()

    async def serve(self, parcel: Parcel, files: Files | None, tasks: dict[str, Task]) -> None:
        _discard_output()
        try:
            with tempfile.TemporaryDirectory(prefix="tooltrial-worker-") as folder:
                root = Path(folder).resolve()
                parcel.settle_in(root, files)
                async with open_arms(parcel.plan(root, tasks), self) as opened:
                    for model_id, gateway in opened.gateways.items():
                        gateway.throttle = RemoteThrottle(model_id, self._post, self._permits)
                    self._post(m.Ready(opened.infos))
                    await self._obey(opened)
        except Exception as error:
            self._post(m.Closed(redact_message(describe(error))))
        else:
            self._post(m.Closed())

    async def deliver(self, messages: list[m.ToWorker]) -> None:
        for message in messages:
            self._inbox.put_nowait(message)

    async def collect(self) -> list[m.ToDriver]:
        """Waits for a message, and returns all that there are."""
        first = await self._outbox.get()
        await asyncio.sleep(0)  # trials that woke together post together
        messages = [first, *(self._outbox.get_nowait() for _ in range(self._outbox.qsize()))]
        if (secrets := remembered_secrets()) != self._told_secrets:
            self._told_secrets = secrets
            messages.insert(0, m.Secrets(secrets))
        return messages

    def notice(self, text: str) -> None:
        self._post(m.Said("notice", text))

    def warning(self, text: str) -> None:
        self._post(m.Said("warning", text))

    async def _obey(self, opened: OpenArms) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                match await self._inbox.get():
                    case m.RunTrial() as order:
                        self._trials[order.ticket] = group.create_task(self._run(opened, order))
                    case m.CancelTrial(ticket) if ticket in self._trials:
                        self._trials.pop(ticket).cancel()
                    case m.Permit(ticket) if ticket in self._permits:
                        self._permits[ticket].set()
                    case m.Close():
                        for trial in self._trials.values():
                            trial.cancel()
                        return

    async def _run(self, opened: OpenArms, order: m.RunTrial) -> None:
        trial = await run_trial(opened, order.key)
        self._trials.pop(order.ticket, None)
        while opened.warnings:
            self._post(m.Said("run warning", opened.warnings.pop(0)))
        self._post(m.Finished(order.ticket, trial))


def _discard_output() -> None:
    """Ray keeps a worker's output in files, and a tool may print a secret."""
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)

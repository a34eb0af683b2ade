"""A process for heavy work. In a thread, such work would hold the GIL, and so count as every running trial's time."""

import asyncio
import inspect
import itertools
import logging
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import Any

from tooltrial.system.concurrency import in_thread
from tooltrial.system.processes import child_process, has_exited
from tooltrial.system.redaction import remember_secret, remembered_secrets

_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import main; main(int(sys.argv[1]))"
_LENGTH_BYTES = 8


class WorkerDied(Exception):
    """The process ended during a call."""


class Worker:
    """Starts on the first call, and takes many at once. Use it inside `contextlib.aclosing`."""

    def __init__(self) -> None:
        self._children: dict[str, _Child] = {}
        self._lives: list[asyncio.Task[None]] = []
        self._turn = asyncio.Lock()

    async def call(self, function: Callable[..., object], *args: object) -> Any:
        """All must be picklable. After a crash each call is made again alone, so only the culprit gets WorkerDied."""
        request = pickle.dumps((function, args))
        try:
            return await self._child("shared").call(request)
        except WorkerDied:
            async with self._turn:
                return await self._child("alone").call(request)

    async def aclose(self) -> None:
        for child in self._children.values():
            child.retired = True
        for life in self._lives:
            if not life.cancelling():
                life.cancel()
        await asyncio.gather(*self._lives, return_exceptions=True)

    def _child(self, role: str) -> "_Child":
        if role not in self._children or self._children[role].retired:
            self._children[role] = _Child()
            self._lives.append(self._children[role].life)
        return self._children[role]


class _Child:
    def __init__(self) -> None:
        self.retired = False
        """It takes no more calls, and is killed once nobody waits for it."""
        self._waiting: dict[int, asyncio.Future[bytes]] = {}
        self._numbers = itertools.count()
        self._requests: asyncio.Queue[object] = asyncio.Queue()
        self.life = asyncio.create_task(self._live())

    async def call(self, request: bytes) -> Any:
        number = next(self._numbers)
        reply = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._requests.put_nowait((number, remembered_secrets(), request))
        try:
            outcome, error = pickle.loads(await reply)
        except asyncio.CancelledError:
            self.retired = True  # the abandoned work may never end
            raise
        finally:
            del self._waiting[number]
            if self.retired and not self._waiting and not self.life.cancelling():
                self.life.cancel()
        if error is not None:
            raise error
        return outcome

    async def _live(self) -> None:
        cause = "it was stopped"
        try:
            cause = f"status {await self._talk()}"
        except OSError as error:
            cause = str(error)
        finally:
            self.retired = True
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(WorkerDied(cause))

    async def _talk(self) -> int | None:
        """Over a socket of its own, so the work may print as it likes. Returns the exit status."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [sys.executable, "-u", "-c", _START, str(theirs.fileno()), *map(str, sys.path)]
            async with child_process(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]) as process:
                theirs.close()
                reader, writer = await asyncio.open_connection(sock=ours)
                sending = asyncio.create_task(self._forward(writer))
                try:
                    while message := await _receive(reader):
                        if isinstance(message, logging.LogRecord):
                            logging.getLogger(message.name).handle(message)
                        elif (reply := self._waiting.get(message[0])) and not reply.done():
                            reply.set_result(message[1])
                finally:
                    sending.cancel()
                    writer.transport.abort()
                await has_exited(process, within=2)
        return process.returncode

    async def _forward(self, writer: asyncio.StreamWriter) -> None:
        while True:
            _send(writer, await self._requests.get())


def _send(writer: asyncio.StreamWriter, message: object) -> None:
    data = pickle.dumps(message)
    if not writer.is_closing():
        writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)


async def _receive(reader: asyncio.StreamReader) -> Any:
    """None once the other side has gone."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(_LENGTH_BYTES))))


def main(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    asyncio.run(_serve(socket.socket(fileno=descriptor)))


async def _serve(connection: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=connection)
    loop = asyncio.get_running_loop()
    records: Any = SimpleNamespace(put_nowait=lambda record: loop.call_soon_threadsafe(_send, writer, record))
    logging.getLogger("tooltrial").addHandler(QueueHandler(records))

    async def answer(number: int, request: bytes) -> None:
        try:
            function, args = pickle.loads(request)
            work = function(*args) if inspect.iscoroutinefunction(function) else in_thread(lambda: function(*args))
            reply = pickle.dumps((await work, None))
        except (Exception, asyncio.CancelledError) as error:
            reply = pickle.dumps((None, error if isinstance(error, Exception) else RuntimeError("It was cancelled.")))
        _send(writer, (number, reply))

    async with asyncio.TaskGroup() as answers:
        while message := await _receive(reader):
            number, secrets, request = message
            for secret in secrets:
                remember_secret(secret)
            answers.create_task(answer(number, request))
        os._exit(0)  # without waiting for work that nobody wants any more

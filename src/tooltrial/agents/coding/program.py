"""A coding agent's process: its lines of JSON, its last words, and its end with all that it started."""

import asyncio
import json
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import psutil

from tooltrial.agents.coding.site import Site
from tooltrial.records.trial import NoAnswer
from tooltrial.system.processes import has_exited
from tooltrial.system.redaction import redact_message
from tooltrial.system.sandbox.process import shortened

MAX_EVENT_BYTES = 64 * 2**20
_KEPT_ERROR_BYTES = 2**16
_WATCH_SECONDS = 0.5


class Program:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.process, self.stdin, self.stdout = process, process.stdin, process.stdout
        self._errors = bytearray()
        self._offspring: set[psutil.Process] = set()
        self._error_reader = asyncio.create_task(self._read_errors(process.stderr))
        self._watcher = asyncio.create_task(self._watch())

    async def events(self, question: str) -> AsyncIterator[dict[str, Any]]:
        """Put the question, and yield each JSON object that it prints until it ends."""
        self.stdin.write(question.encode(errors="replace"))
        self.stdin.close()
        while line := await self.stdout.readline():
            try:
                event = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                continue
            if isinstance(event, dict):
                yield event

    async def last_words(self) -> str:
        await has_exited(self.process, within=2)
        await asyncio.wait([self._error_reader], timeout=1)
        words = shortened(redact_message(self._errors.decode(errors="replace")).strip(), 600)
        return f"it exited with status {self.process.returncode}. {words}".strip()

    async def broke_off(self) -> NoAnswer:
        """For a program that ended without saying how, which tells nothing about the arm."""
        return NoAnswer("harness_error", f"The agent's program gave no answer: {await self.last_words()}")

    def end(self) -> None:
        """These programs give each command a session of its own, which the end of their group would miss."""
        self._error_reader.cancel()
        self._watcher.cancel()
        self._note_offspring()
        self._kill_offspring()

    async def _read_errors(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_KEPT_ERROR_BYTES):
            self._errors = (self._errors + chunk)[-_KEPT_ERROR_BYTES:]

    async def _watch(self) -> None:
        """Once it has exited, nothing says which processes were its own, and they may hold its output open."""
        while self.process.returncode is None:
            await asyncio.sleep(_WATCH_SECONDS)
            self._note_offspring()
        self._kill_offspring()
        await asyncio.sleep(_WATCH_SECONDS)
        self.stdout.feed_eof()

    def _kill_offspring(self) -> None:
        for process in self._offspring:
            with suppress(psutil.Error):
                process.kill()

    def _note_offspring(self) -> None:
        if self.process.returncode is None:
            with suppress(psutil.Error):
                self._offspring.update(psutil.Process(self.process.pid).children(recursive=True))


@asynccontextmanager
async def running(
    site: Site, command: Sequence[str], env: Mapping[str, str], ports: Sequence[int]
) -> AsyncIterator[Program]:
    async with site.start(command, env, ports, limit=MAX_EVENT_BYTES, stdin=PIPE, stdout=PIPE, stderr=PIPE) as child:
        program = Program(child)
        try:
            yield program
        finally:
            program.end()

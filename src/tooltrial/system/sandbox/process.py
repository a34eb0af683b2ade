"""Runs a command within limits of time, memory, processes and output."""

import asyncio
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tooltrial.system.concurrency import in_thread
from tooltrial.system.processes import child_process, has_exited, signal_group
from tooltrial.system.redaction import cut_point

MEGABYTE = 2**20
MAX_OUTPUT_BYTES = 32 * MEGABYTE
MAX_PROCESSES = 512
_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Outcome:
    output: str
    """Both streams, as they were interleaved."""
    status: int | None
    """None for a command that was stopped."""
    stopped: str | None = None
    """The limit that stopped it, such as "after 30 s"."""

    @property
    def ending(self) -> str:
        return f"was stopped {self.stopped}" if self.stopped else f"exited with status {self.status}"


def shortened(text: str, limit: int) -> str:
    """The start and the end, which is where programs say what matters."""
    if len(text) <= limit:
        return text
    head, tail = cut_point(text, limit // 3), cut_point(text, len(text) - limit + limit // 3)
    return f"{text[:head]}\n[{tail - head:,} characters left out]\n{text[tail:]}"


async def run_limited(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], *, seconds: float, memory_mb: int
) -> Outcome:
    """However it ends, its process group ends with it."""
    output = bytearray()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    async with child_process(command, cwd=folder, env=environment, **streams) as process:
        assert process.stdout is not None
        reader = asyncio.create_task(_read(process.stdout, output))
        try:
            stopped = await _watch(process, reader, output, seconds, memory_mb)
            signal_group(process, signal.SIGKILL)
            await asyncio.wait([reader], timeout=2)
        finally:
            reader.cancel()
    stopped = stopped or _excess_of_output(output)
    return Outcome(output.decode(errors="replace"), None if stopped else process.returncode, stopped)


async def _read(stream: asyncio.StreamReader, output: bytearray) -> None:
    while len(output) <= MAX_OUTPUT_BYTES and (chunk := await stream.read(1 << 16)):
        output += chunk


async def _watch(
    process: asyncio.subprocess.Process, reader: asyncio.Task[None], output: bytearray, seconds: float, memory_mb: int
) -> str | None:
    """Waits until the process exits, or passes a limit, which is returned."""
    deadline = time.monotonic() + seconds
    while True:
        await asyncio.wait([reader], timeout=_SAMPLE_SECONDS)
        if await has_exited(process, within=_SAMPLE_SECONDS if reader.done() else 0):
            return None
        if time.monotonic() > deadline:
            return f"after {seconds:g} s"
        if excess := _excess_of_output(output) or await in_thread(lambda: excess_of_tree(process.pid, memory_mb)):
            return excess


def _excess_of_output(output: bytearray) -> str | None:
    return f"for printing more than {MAX_OUTPUT_BYTES // MEGABYTE} MB" if len(output) > MAX_OUTPUT_BYTES else None


def excess_of_tree(pid: int, memory_mb: int) -> str | None:
    """The kernel's limit on memory holds for each process alone, so their sum is sampled."""
    try:
        root = psutil.Process(pid)
        tree = [root, *root.children(recursive=True)]
    except psutil.Error:
        return None
    if len(tree) > MAX_PROCESSES:
        return f"for running more than {MAX_PROCESSES} processes"
    # The quick figure counts a shared page once in each process; the slow one confirms it.
    if all(_memory(tree, exact=exact) > memory_mb * MEGABYTE for exact in (False, True)):
        return f"for using more than {memory_mb:,} MB of memory"
    return None


def _memory(tree: Sequence[psutil.Process], *, exact: bool) -> int:
    total = 0
    for process in tree:
        with suppress(psutil.Error):
            used = process.memory_info().rss
            if exact:
                with suppress(psutil.AccessDenied):
                    used = getattr(process.memory_full_info(), "pss", used)
            total += used
    return total

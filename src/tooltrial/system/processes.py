"""Child processes that never outlive us, and whose own children never outlive them."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any


@asynccontextmanager
async def child_process(command: Sequence[str], **options: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start a command in a process group of its own, and kill the group on leaving."""
    _reaper()
    process = await asyncio.create_subprocess_exec(*command, start_new_session=True, **options)
    _tell_reaper(f"+{process.pid}")
    try:
        yield process
    finally:
        signal_group(process, signal.SIGKILL)
        _tell_reaper(f"-{process.pid}")
        try:
            await has_exited(process, within=2)
        finally:
            process._transport.close()  # type: ignore[attr-defined]  # asyncio has no public way to free the pipes


def signal_group(process: asyncio.subprocess.Process, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def has_exited(process: asyncio.subprocess.Process, *, within: float) -> bool:
    """Polls, because `wait` also waits for pipes that a grandchild may hold open."""
    deadline = asyncio.get_running_loop().time() + within
    while process.returncode is None and asyncio.get_running_loop().time() < deadline:
        await asyncio.sleep(0.01)
    return process.returncode is not None


@cache
def _reaper() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, bufsize=0, start_new_session=True
    )


def _tell_reaper(line: str) -> None:
    pipe = _reaper().stdin
    assert pipe is not None
    with suppress(OSError):
        pipe.write(f"{line}\n".encode())

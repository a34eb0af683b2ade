"""Child processes that never outlive us, and whose own children never outlive them."""

import asyncio
import os
import signal
import subprocess
import sys
from asyncio.subprocess import Process, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any


@asynccontextmanager
async def child_process(command: Sequence[str], limit: int = 2**16, **options: Any) -> AsyncIterator[Process]:
    """Start a command in a process group of its own, and kill the group on leaving."""
    _reaper()
    loop = asyncio.get_running_loop()
    options = {"stdin": None, "stdout": None, "stderr": None, "start_new_session": True, **options}
    # create_subprocess_exec would keep the transport to itself, and only closing that frees the pipes.
    transport, protocol = await loop.subprocess_exec(lambda: SubprocessStreamProtocol(limit, loop), *command, **options)
    process = Process(transport, protocol, loop)
    _tell_reaper(f"+{process.pid}")
    try:
        yield process
    finally:
        signal_group(process, signal.SIGKILL)
        _tell_reaper(f"-{process.pid}")
        try:
            await has_exited(process, within=2)
        finally:
            transport.close()


def give_way() -> None:
    """Lower this process's priority, though not so far that a busy machine starves it."""
    with suppress(OSError):
        os.nice(10)
        Path("/proc/self/autogroup").write_text("10")  # Linux may weigh whole sessions, and a child has its own


def signal_group(process: Process, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def has_exited(process: Process, *, within: float) -> bool:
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

"""Keeps a whole program under bubblewrap, with no network but some ports of our loopback."""

import asyncio
import os
import re
import shutil
import signal
import socket
import sys
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from tooltrial.system.concurrency import in_thread
from tooltrial.system.processes import child_process, signal_group
from tooltrial.system.sandbox import MAX_FILE_MB, SYSTEM_PATH, Sandbox, SandboxError, base_of_venv
from tooltrial.system.sandbox.bubblewrap import MOUNT_POINT, bubblewrap_command
from tooltrial.system.sandbox.process import MEGABYTE, excess_of_tree, shortened

HOME = "/agent-home"
_DOORWAY = Path(__file__).with_name("doorway.py")
_SAMPLE_SECONDS = 0.5


class OverLimit(Exception):
    """The program and its commands were stopped for their use of memory or processes."""


@asynccontextmanager
async def confined_process(
    sandbox: Sandbox,
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    home: Path,
    programs: Sequence[Path],
    ports: Sequence[int],
    **options: Any,
) -> AsyncIterator[Process]:
    """`home` is writable, as HOME; `programs` are folders that lead PATH. Raises SandboxError and OverLimit."""
    program = _real(Path(command[0]))
    interpreters = _interpreter_of(program)
    python = Path(sys.executable).resolve()
    shown = [*programs, *sandbox.readable, *(part for one in (program, *interpreters) for part in _installation(one))]
    shown += [base for folder in shown for base in base_of_venv(folder)]
    path = [
        *programs,
        *([f"{MOUNT_POINT}/.venv/bin"] if sandbox.has_venv else []),
        *(folder / "bin" for folder in sandbox.readable),
        SYSTEM_PATH,
        *(interpreter.parent for interpreter in interpreters),
    ]
    inside = {name: value.replace(str(home), HOME) for name, value in environment.items()}
    inside |= {"PATH": ":".join(map(str, path)), "TMPDIR": "/tmp", "PYTHONDONTWRITEBYTECODE": "1"}
    assert sandbox.scratch is not None
    ours, theirs = socket.socketpair()
    words = [
        *bubblewrap_command(
            sandbox.folder,
            sandbox.scratch,
            readable=[*shown, python, *filter(Path.is_dir, [Path(sys.base_prefix, sys.platlibdir).resolve()])],
            hidden=sandbox.hidden,
            network=False,
            start_in=MOUNT_POINT,
            # A user's server knows the folder by its path outside, and tells the model.
            mounts=["--bind", str(home), HOME, "--symlink", MOUNT_POINT, str(sandbox.folder)],
        ),
        *(str(python), "-I", "-S", "-c", _DOORWAY.read_text()),
        *(str(theirs.fileno()), " ".join(map(str, ports)), str(MAX_FILE_MB * MEGABYTE)),
        *(str(program), *(word.replace(str(home), HOME) for word in command[1:])),
    ]
    async with AsyncExitStack() as stack:
        stack.enter_context(ours)
        with theirs:
            started = child_process(words, env=inside, cwd="/", pass_fds=[theirs.fileno()], **options)
            process = await stack.enter_async_context(started)
        for listener in await _listeners(ours, process, len(ports)):
            stack.enter_context(closing(await asyncio.start_server(_forward, sock=listener)))
        watch = asyncio.create_task(_stop_past_limits(process, sandbox.memory_mb))
        try:
            yield process
        finally:
            if not watch.cancel():
                raise OverLimit(f"The agent was stopped {watch.result()}.")


def _interpreter_of(program: Path) -> list[Path]:
    """That of a script, as its first line names it."""
    with program.open("rb") as file:
        line = re.match(rb"#! *(?:/usr/bin/env +(?:-S +)?)?(\S+)", file.read(1000))
    found = line and shutil.which(os.fsdecode(line[1]))
    return [_real(Path(found))] if found else []


def _real(program: Path) -> Path:
    """A virtual environment's python is a link, and finds its packages by the link's place."""
    return program if (program.parent.parent / "pyvenv.cfg").is_file() else program.resolve()


def _installation(program: Path) -> list[Path]:
    """The npm packages or the virtual environment that a program is part of, or else its file alone."""
    homes = [one for one in program.parents if one.name == "node_modules" or (one / "pyvenv.cfg").is_file()]
    return homes[-1:] or [program]


async def _listeners(channel: socket.socket, process: Process, count: int) -> list[socket.socket]:
    """They come before the program starts, and prove that the sandbox did."""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        loop.remove_reader(channel)
    message, descriptors, *_ = socket.recv_fds(channel, 1, count)
    if not message:
        said = (await process.stderr.read()).decode(errors="replace") if process.stderr else ""
        raise SandboxError(f"The sandbox did not start: {shortened(said.strip(), 600)}")
    return [socket.socket(fileno=descriptor) for descriptor in descriptors]


async def _forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """To the same port outside."""
    with closing(writer), suppress(OSError, asyncio.CancelledError):
        our_reader, our_writer = await asyncio.open_connection("127.0.0.1", writer.get_extra_info("sockname")[1])
        await asyncio.gather(_copy(reader, our_writer), _copy(our_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


async def _stop_past_limits(process: Process, memory_mb: int) -> str:
    excess = None
    while not excess:
        await asyncio.sleep(_SAMPLE_SECONDS)
        excess = await in_thread(lambda: excess_of_tree(process.pid, memory_mb))
    signal_group(process, signal.SIGKILL)
    return excess

"""The stdio transport.

The SDK's own reads long lines in quadratic time, mixes the server's stderr with ours, and leaves its children behind.
"""

import asyncio
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from tooltrial.backends.base import ServerFailure
from tooltrial.backends.mcp.replies import mend, read_message
from tooltrial.backends.python_tools import command_for
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError
from tooltrial.system.processes import child_process, has_exited, signal_group
from tooltrial.system.redaction import redact

MAX_MESSAGE_BYTES = 64 * 2**20
_TAIL_CHARACTERS = 1500
_KEPT_BYTES = 1 << 16  # far more than is shown, so that a secret is whole when it is masked

Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]


class StdioServer:
    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._stderr = b""
        self._junk = b""

    def last_words(self) -> str:
        """The end of the server's stderr, and of any output that was no MCP, as sentences to add to a message."""
        stderr, junk = (redact(text.decode(errors="replace"), words_too=True) for text in (self._stderr, self._junk))
        stderr, junk = stderr[-_TAIL_CHARACTERS:].strip(), junk[:200].strip()
        return (f" It printed text that is no MCP message: {junk!r}." if junk else "") + (
            f" The end of its stderr:\n{stderr}" if stderr else ""
        )

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        """Raises ServerFailure as soon as the server is gone."""
        spec = self._spec
        if spec.registry is not None:  # our own code, so it sees all that it would see natively
            command, environment = command_for(spec), dict(os.environ)
        else:
            command, environment = [spec.command or "", *spec.args], get_default_environment()
        pipe = asyncio.subprocess.PIPE
        async with child_process(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=spec.cwd,
            env=environment | spec.env,
            limit=MAX_MESSAGE_BYTES,
        ) as process:
            assert process.stdin is not None
            if spec.registry is not None:
                process.stdin.write(spec.model_dump_json().encode() + b"\n")
            to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](64)
            outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](64)
            stderr = asyncio.create_task(self._read_stderr(process))
            try:
                with to_client, incoming, outgoing, from_client:
                    async with anyio.create_task_group() as pumps:
                        pumps.start_soon(self._read, process, to_client, stderr)
                        pumps.start_soon(self._watch, process, stderr)
                        pumps.start_soon(_write, process.stdin, from_client)
                        yield incoming, outgoing
                        pumps.cancel_scope.cancel()
                await _stop_politely(process)
            finally:
                stderr.cancel()

    async def _read(
        self,
        process: asyncio.subprocess.Process,
        to_client: MemoryObjectSendStream[SessionMessage | Exception],
        stderr: asyncio.Task[None],
    ) -> None:
        assert process.stdout is not None
        while True:
            try:
                line = await process.stdout.readline()
            except ValueError:
                raise ServerFailure(f"sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MiB.") from None
            if not line:
                await has_exited(process, within=1)
                raise await self._exit_failure(process, stderr)
            text = line.decode(errors="replace")
            if (message := read_message(text)) is None:
                message = read_message(mend(text) or "")
                if message is None or isinstance(message.root, types.JSONRPCError):
                    self._junk = line[:_KEPT_BYTES]
                if message is None:
                    continue
            with suppress(anyio.BrokenResourceError):  # the session has closed
                await to_client.send(SessionMessage(message))

    async def _watch(self, process: asyncio.subprocess.Process, stderr: asyncio.Task[None]) -> None:
        """Notices an exit while a child of the server still holds its stdout open."""
        while process.returncode is None:
            await asyncio.sleep(0.5)
        await asyncio.sleep(0.2)  # its last replies may be unread
        raise await self._exit_failure(process, stderr)

    async def _exit_failure(self, process: asyncio.subprocess.Process, stderr: asyncio.Task[None]) -> Exception:
        await asyncio.wait([stderr], timeout=0.5)
        status = process.returncode
        if self._spec.registry is not None and status == InputError.exit_status:
            return InputError(self._stderr.decode(errors="replace").strip())
        if status is None:
            return ServerFailure("closed its output.")
        return ServerFailure(f"exited with status {status}." if status >= 0 else f"was killed by signal {-status}.")

    async def _read_stderr(self, process: asyncio.subprocess.Process) -> None:
        assert process.stderr is not None
        while chunk := await process.stderr.read(1 << 16):
            self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]


async def _write(stdin: asyncio.StreamWriter, from_client: MemoryObjectReceiveStream[SessionMessage]) -> None:
    async for outgoing in from_client:
        stdin.write(outgoing.message.model_dump_json(by_alias=True, exclude_none=True).encode() + b"\n")
        with suppress(ConnectionError):  # the reader reports the exit
            await stdin.drain()


async def _stop_politely(process: asyncio.subprocess.Process) -> None:
    assert process.stdin is not None
    process.stdin.close()
    if not await has_exited(process, within=1):
        signal_group(process, signal.SIGTERM)
        await has_exited(process, within=1)

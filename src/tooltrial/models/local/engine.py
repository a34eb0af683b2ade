"""llama.cpp's server in a child process, on a loopback port that needs a key."""

import asyncio
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from tooltrial.models.base import ModelFailure
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError, describe
from tooltrial.system.terminal import one_line

_DEFAULT_CONTEXT = 8192
_MOST_DEFAULT_THREADS = 8


class Engine:
    """Runs one request at a time. Call `start` first, and `stop` in any case."""

    def __init__(self, weights: Path, timeout: float) -> None:
        self._weights = weights
        context = _count_from_environment("TOOLTRIAL_LOCAL_CONTEXT", _DEFAULT_CONTEXT, least=256, most=1 << 20)
        threads = _count_from_environment("TOOLTRIAL_LOCAL_THREADS", _default_threads(), least=1, most=512)
        key = secrets.token_urlsafe(32)
        self.folder = Path(tempfile.mkdtemp(prefix="tooltrial-local-"))
        self._settings = {
            "weights": str(weights),
            "folder": str(self.folder),
            "key": key,
            "context": context,
            "threads": threads,
        }
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"},
            timeout=max(timeout, 60),
            trust_env=False,
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("engine_process.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # A thread that spins long at a barrier starves the one it waits for, when the cores are busy.
                env={"GOMP_SPINCOUNT": "3000", **os.environ},
                start_new_session=True,  # Ctrl-C in the REPL must not reach it
            )
        self.address = ""
        self.properties: dict[str, Any] = {}

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    async def start(self) -> None:
        self.address = await in_thread(self._handshake)
        if not self.address:
            raise InputError(f"llama.cpp could not load {self._weights}: {self._first_error()}")
        self.properties = await self.request("GET", "/props")

    async def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        await self._client.aclose()

    async def request(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        with self._transport_errors():
            response = await self._client.request(method, self.address + path, json=body)
        if response.is_error:
            raise refusal(response.json()["error"])
        return response.json()

    async def chat(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The chunks of a chat completion. Closing the generator hangs up, which stops the generation."""
        streamed = {"stream": True, "return_progress": True, "timings_per_token": True}
        content = json.dumps(body | streamed, ensure_ascii=False).encode(errors="replace")
        with self._transport_errors():
            async with self._client.stream("POST", self.address + "/v1/chat/completions", content=content) as response:
                if response.is_error:
                    raise refusal(json.loads(await response.aread())["error"])
                # Not `aiter_lines`, which also splits at the Unicode line breaks that JSON leaves unescaped.
                pending = b""
                async for received in response.aiter_bytes():
                    *lines, pending = (pending + received).split(b"\n")
                    for line in lines:
                        if line.startswith(b"data: {"):
                            yield json.loads(line.removeprefix(b"data: "))

    async def until_idle(self) -> None:
        """A request that was hung up on still ends its current batch."""
        while (await self.request("GET", "/slots"))[0]["is_processing"]:
            await asyncio.sleep(0.05)

    def _handshake(self) -> str:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(self._settings).encode() + b"\n")
            self.process.stdin.flush()
        return self.process.stdout.readline().decode().strip()

    def _first_error(self) -> str:
        lines = (self.folder / "log").read_text(errors="replace").strip().splitlines()
        errors = [match[1] for line in lines if (match := re.search(r"\bE (.+)", line))]
        return one_line((errors or lines[-1:] or ["it ended without a word, perhaps for lack of memory"])[0], 300)

    @contextmanager
    def _transport_errors(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            self.process.kill()  # dead or stuck: the next request starts another
            self.process.wait()
            raise ModelFailure("unavailable", f"The local model stopped answering ({describe(error)}).") from error


def refusal(error: dict[str, Any]) -> ModelFailure:
    if error.get("type") == "exceed_context_size_error":
        return ModelFailure(
            "rejected",
            f"The request has {error['n_prompt_tokens']:,} tokens, "
            f"and the local model's context holds {error['n_ctx']:,}.",
        )
    return ModelFailure("rejected", f"The local model refused the request: {one_line(str(error.get('message')), 300)}")


def _default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MOST_DEFAULT_THREADS)


def _count_from_environment(name: str, default: int, *, least: int, most: int) -> int:
    text = os.environ.get(name) or str(default)
    if not (text.isdecimal() and least <= int(text) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not '{one_line(text, 40)}'.")
    return int(text)

"""Runs a shell command that nobody has reviewed, in one folder: under bubblewrap, or a wrapper of the user's."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError
from tooltrial.system.sandbox.bubblewrap import MOUNT_POINT, bubblewrap_command, find_bubblewrap
from tooltrial.system.sandbox.process import MEGABYTE, Outcome, run_limited, shortened

MAX_COMMAND_BYTES = 100_000
MAX_FILE_MB = 2048
OTHER_WAYS = (
    "Name a container's command with --set wrapper=COMMAND, "
    "or let the model's commands run with all your rights with --set sandbox=none."
)

_STARTED = "tooltrial-sandbox-started"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_FOR_WRAPPERS = re.compile(r"PATH|HOME|USER|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|(DOCKER|PODMAN|CONTAINERS?)_\w+")
_FOR_DOWNLOADS = re.compile(r"(?i)\w+_proxy|(pip|uv)_\w*index\w*|pip_trusted_host|npm_config_registry|goproxy")
_WRAPPER_GRACE_SECONDS = 5


class SandboxError(Exception):
    """The sandbox itself did not start, which says nothing about the command."""


class Sandbox(BaseModel):
    kind: Literal["bubblewrap", "wrapper", "none"] = "bubblewrap"
    wrapper: str = ""
    """Goes before `sh -c …`, with `{workspace}` and `{id}` filled in."""
    task_id: str = ""
    folder: Path
    scratch: Path | None = None
    """Its home and /tmp. Without one, each command has its own."""
    readable: list[Path] = []
    hidden: list[Path] = []
    """Kept out of sight even where they lie in a folder that is readable."""
    has_venv: bool = False
    """Whether the folder's `.venv/bin` leads PATH."""
    memory_mb: int = 4096

    def refuse_if_missing(self) -> None:
        if self.kind == "bubblewrap" and find_bubblewrap() is None:
            raise InputError(
                f"The model's commands need a sandbox, and bubblewrap is not installed. Install it. {OTHER_WAYS}"
            )

    async def run(self, command: str, seconds: float, *, network: bool = False) -> Outcome:
        """Raises SandboxError, or ValueError for a command that no shell could be given."""
        if "\0" in command or len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise ValueError(f"A command may hold at most {MAX_COMMAND_BYTES:,} bytes, and no NUL character.")
        if self.kind == "bubblewrap":  # a user's server knows the folder by its path outside, and tells the model
            command = command.replace(str(self.folder), MOUNT_POINT)
        async with self._scratch() as scratch:
            try:
                outcome = await run_limited(
                    [*self._prefix(scratch, network), "sh", "-c", self._script(seconds), "sh", command],
                    Path("/") if self.kind == "bubblewrap" else self.folder,
                    self._environment(scratch, network),
                    seconds=seconds,
                    memory_mb=self.memory_mb,
                )
            except OSError as error:
                raise SandboxError(f"The sandbox did not start: {error}.") from None
        _, started, output = outcome.output.partition(_STARTED)
        if not started:
            raise SandboxError(f"The sandbox {outcome.ending} at its start: {shortened(outcome.output.strip(), 600)}")
        return replace(outcome, output=output)

    @asynccontextmanager
    async def _scratch(self) -> AsyncIterator[Path]:
        if self.scratch is not None:
            yield self.scratch
            return
        scratch = new_folder()
        try:
            yield scratch
        finally:
            await remove_folder(scratch)

    def _prefix(self, scratch: Path, network: bool) -> list[str]:
        if self.kind == "bubblewrap":
            readable = [found for folder in self.readable for found in (folder, *base_of_venv(folder))]
            return bubblewrap_command(self.folder, scratch, readable=readable, hidden=self.hidden, network=network)
        words = shlex.split(self.wrapper)
        return [word.replace("{workspace}", str(self.folder)).replace("{id}", self.task_id) for word in words]

    def _script(self, seconds: float) -> str:
        """Runs inside. Its first output proves that the sandbox started; the command is its argument."""
        lines = [
            f"printf {_STARTED}; exec 2>&1",
            f"{{ ulimit -c 0; ulimit -d {self.memory_mb * 1024}; ulimit -f {MAX_FILE_MB * MEGABYTE // 512}; }} 2>&-",
            # Python judges its byte code by the source's size and second, so a quick edit could go unnoticed.
            "export PYTHONDONTWRITEBYTECODE=1",
            'set -- "$(command -v bash || echo sh)" -c "$1" sh',
        ]
        if self.kind == "bubblewrap":
            lines.append(f"cd {MOUNT_POINT} || exit")
        if self.has_venv:
            lines.append('export PATH="$PWD/.venv/bin:$PATH"')
        if self.kind == "wrapper":  # killing a container's client does not stop the container
            limit = round(seconds) + _WRAPPER_GRACE_SECONDS
            lines.append(f'command -v timeout >/dev/null && set -- timeout --foreground -s KILL {limit} "$@"')
        return "\n".join([*lines, 'exec "$@"'])

    def _environment(self, scratch: Path, network: bool) -> dict[str, str]:
        """Built from nothing, so that no key of ours is in it."""
        environment = {"LANG": "C.UTF-8", "TERM": "dumb", **(_inherited(_FOR_DOWNLOADS) if network else {})}
        if self.kind == "wrapper":
            return environment | _inherited(_FOR_WRAPPERS)
        is_open = self.kind == "none"
        home, path = (str(scratch), os.environ.get("PATH", SYSTEM_PATH)) if is_open else ("/tmp", SYSTEM_PATH)
        programs = [str(folder / "bin") for folder in self.readable]
        return environment | {"HOME": home, "TMPDIR": home, "PATH": ":".join([*programs, path])}


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="tooltrial-")).resolve()


async def remove_folder(folder: Path) -> None:
    """With the system's tools: Python's fail on a very deep tree, and older ones change modes through links."""
    script = 'rm -rf -- "$1" || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }'
    command = ["/bin/sh", "-c", script, "sh", str(folder)]
    await in_thread(lambda: subprocess.run(command, stderr=subprocess.DEVNULL, env={"PATH": SYSTEM_PATH}, check=False))


def _inherited(names: re.Pattern[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if names.fullmatch(name)}


def base_of_venv(folder: Path) -> list[Path]:
    """A virtual environment cannot run without the `bin` and `lib` of the Python that made it."""
    config = folder / "pyvenv.cfg"
    home = re.search(r"(?m)^home *= *(.+)$", config.read_text(errors="replace")) if config.is_file() else None
    if home is None or (base := Path(home[1].strip()).parent) in (Path("/"), Path("/usr"), Path("/usr/local")):
        return []
    return [part for part in (base / "bin", base / "lib") if part.is_dir()]

"""Runs git. It is never pointed at a `.git` that the model could have changed: a config there can run commands."""

import asyncio
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tooltrial.system.processes import child_process
from tooltrial.system.redaction import redact_message
from tooltrial.system.sandbox.process import MEGABYTE, shortened

_SECONDS = 600.0


class GitError(Exception):
    pass


async def git(
    folder: Path,
    *args: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] = {},
    seconds: float = _SECONDS,
    max_bytes: int = 256 * MEGABYTE,
) -> bytes:
    """Its output. Without `variables` that say otherwise, it reads no config of the user's or the system's."""
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_TERMINAL_PROMPT": "0",
        **({} if "HOME" in variables else {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}),
        **variables,
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    try:
        async with child_process(["git", *args], cwd=folder, env=environment, **pipes) as process:
            assert process.stdin and process.stdout and process.stderr
            process.stdin.write(stdin)
            process.stdin.close()
            async with asyncio.timeout(seconds):
                output, errors = await asyncio.gather(_read(process.stdout, max_bytes), process.stderr.read())
                await process.wait()
    except TimeoutError:
        raise GitError(f"git {args[0]} took more than {seconds:g} s.") from None
    if process.returncode:
        raise GitError(redact_message(shortened(errors.decode(errors="replace").strip(), 600)))
    return output


def users_variables() -> dict[str, str]:
    """For fetching, which needs the user's credentials and proxies. A git hook's own repository is left out."""
    of_a_hook = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    return {"HOME": str(Path.home())} | {name: value for name, value in os.environ.items() if name not in of_a_hook}


async def _read(stream: asyncio.StreamReader, max_bytes: int) -> bytes:
    output = bytearray()
    while chunk := await stream.read(1 << 16):
        output += chunk
        if len(output) > max_bytes:
            raise GitError(f"It is larger than {max_bytes // MEGABYTE} MB.")
    return bytes(output)

"""Reads the REPL's lines: with history and editing in a terminal, plainly from a pipe."""

import sys
from collections.abc import Awaitable, Callable
from typing import TextIO

from tooltrial.system.concurrency import in_thread
from tooltrial.system.paths import cache_dir

PROMPT = ">>> "
LineReader = Callable[[], Awaitable[str | None]]
"""Returns None at the end of input."""


def line_reader(commands: list[str]) -> LineReader:
    return _from_terminal(commands) if sys.stdin.isatty() and sys.stdout.isatty() else _from_pipe(sys.stdout)


def _from_terminal(commands: list[str]) -> LineReader:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import FileHistory
    from prompt_toolkit.output import create_output

    history = cache_dir() / "history"
    history.touch(mode=0o600)
    session: PromptSession[str] = PromptSession(
        PROMPT,
        history=FileHistory(history),
        completer=WordCompleter(commands, sentence=True),
        complete_while_typing=False,
        output=create_output(sys.stdout),
    )

    async def read() -> str | None:
        try:
            return await session.prompt_async()
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    return read


def _from_pipe(out: TextIO) -> LineReader:
    # Unbuffered: a thread left waiting inside a buffer's lock would abort the interpreter at exit.
    stdin = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115

    async def read() -> str | None:
        print(PROMPT, end="", file=out, flush=True)
        line = await in_thread(stdin.readline)
        if not sys.stdin.isatty():  # nothing echoed the line's end
            print(file=out, flush=True)
        return line.decode("utf-8-sig", errors="replace") if line else None

    return read

"""The workspace tools. Their docstrings are what the model reads."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from tooltrial.servers.signals import Outage, report_evidence
from tooltrial.servers.workspace.folder import Folder
from tooltrial.system.redaction import clip
from tooltrial.system.sandbox import Sandbox, SandboxError
from tooltrial.system.sandbox.process import shortened

_MAX_MATCH_CHARACTERS = 200


class ToolSettings(BaseModel):
    sandbox: Sandbox
    command_timeout: float
    max_output: int


class Tools:
    def __init__(self, settings: ToolSettings) -> None:
        self._settings = settings
        self._folder = Folder(settings.sandbox.folder)
        self._changing = threading.Lock()  # one turn's calls run in parallel, and two edits of a file must both stay

    def list_files(self, path: str = ".") -> str:
        """List the files in a folder and below it."""
        with _about(path):
            return self._fitted(self._folder.walk(path), "list a folder further down") or "The folder is empty."

    def read_file(self, path: str, start_line: int = 1) -> str:
        """Read a text file."""
        with _about(path):
            text = _text(self._folder.read(path), errors="replace")
        lines, first = _lines(text), max(start_line, 1)
        if first > len(lines):
            return f"The file has only {len(lines)} lines." if lines else "The file is empty."
        rest = "".join(lines[first - 1 :])
        if len(rest) <= self._settings.max_output:
            return rest
        shown = clip(rest, self._settings.max_output)
        if whole_lines := shown.count("\n"):
            shown = shown[: shown.rindex("\n")]
        return f"{shown}\n[cut: of {len(lines)} lines, go on with start_line={first + (whole_lines or 1)}]"

    def search_files(self, text: str, path: str = ".") -> str:
        """Find the lines that contain this exact text."""
        if not text:
            raise ValueError("The text to find is empty.")
        with _about(path):
            return self._fitted(self._matches(text, path), "narrow the search") or "No line contains it."

    def write_file(self, path: str, content: str) -> str:
        """Create a file, or replace all of it."""
        with self._changing, _about(path):
            self._folder.write(path, content.encode(errors="replace"))
        return f"Wrote {path}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace the text old, which must occur once in the file, with new."""
        if not old:
            raise ValueError("old is empty. Use write_file to write a whole file.")
        with self._changing, _about(path):
            text = _text(self._folder.read(path), errors="surrogateescape")  # keeps bytes that are not UTF-8
            if "\r" not in old + new and text.count("\r\n") == text.count("\n") > 0:
                old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
            if (count := text.count(old)) != 1:
                advice = "Add the text around it" if count else "Read the file, and copy the text exactly"
                raise ValueError(f"old occurs {count} times in {path}. {advice}.")
            self._folder.write(path, text.replace(old, new).encode(errors="surrogateescape"))
        return f"Edited {path}."

    async def run_command(self, command: str) -> str:
        """Run a shell command in the workspace."""
        try:
            outcome = await self._settings.sandbox.run(command, self._settings.command_timeout)
        except SandboxError as error:
            raise Outage(str(error)) from None
        report_evidence(status=outcome.status)
        output = shortened(outcome.output, self._settings.max_output).rstrip("\n")
        if outcome.stopped:
            raise RuntimeError(f"The command {outcome.ending}.\n{output}".rstrip())
        return f"{output}\n[exit status {outcome.status}]".lstrip("\n")

    def _matches(self, text: str, path: str) -> Iterator[str]:
        try:
            paths = [found for found in self._folder.walk(path) if not found.endswith("/")]
        except NotADirectoryError:
            paths = [path]
        for found in paths:
            try:
                content = _text(self._folder.read(found), errors="replace")
            except OSError:
                if found is path:
                    raise
                continue
            for number, line in enumerate(_lines(content) if text in content else (), start=1):
                if text in line:
                    yield f"{found}:{number}:{clip(line.rstrip(), _MAX_MATCH_CHARACTERS)}"

    def _fitted(self, lines: Iterable[str], advice: str) -> str:
        kept, room = [], self._settings.max_output
        for line in lines:
            if (room := room - len(line) - 1) < 0:
                kept.append(f"[cut: there are more, so {advice}]")
                break
            kept.append(line)
        return "\n".join(kept).encode(errors="replace").decode()  # a file's name need not be UTF-8


@contextmanager
def _about(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"{shortened(path, 200)}: {error.strerror}.") from None


def _text(content: bytes, errors: str) -> str:
    if b"\0" in content:
        raise OSError(0, "Not a text file")
    return content.decode(errors=errors)


def _lines(text: str) -> list[str]:
    """With their ends, and numbered as editors do: `splitlines` would also break at a form feed."""
    *whole, last = text.split("\n")
    return [*(f"{line}\n" for line in whole), *([last] if last else [])]

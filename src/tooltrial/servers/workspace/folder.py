"""Files within one folder, which the model can fill with links, and change while we work.

Each step of a path is opened relative to the last, and the kernel never follows a link. We read links ourselves.
"""

import errno
import os
import shutil
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from tooltrial.system.sandbox.bubblewrap import MOUNT_POINT

MAX_FILE_BYTES = 8 * 2**20
_MAX_LINKS = 40
_MAX_STEPS = 100
_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NOT_ENTERED = frozenset({".git", ".venv", "node_modules"})


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = stat.S_IFREG | 0o644
    """As git has it. The content of a link is its target."""


class Folder:
    """Every failure is an OSError."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, path: str) -> bytes:
        with self._open(path, os.O_RDONLY) as file:
            content = file.read(MAX_FILE_BYTES + 1)
        _refuse_large(content)
        return content

    def write(self, path: str, content: bytes) -> None:
        _refuse_large(content)
        with self._open(path, os.O_WRONLY | os.O_CREAT) as file:
            file.truncate()
            file.write(content)

    def walk(self, path: str) -> Iterator[str]:
        """The paths below a folder, nearest first. A folder's ends in `/`; links are not followed."""
        pending = deque([PurePosixPath(path)])
        is_top = True
        while pending:
            folder = pending.popleft()
            try:
                entries = self._entries(str(folder))
            except OSError:
                if is_top:
                    raise
                continue
            is_top = False
            for name, is_folder in entries:
                yield f"{folder / name}/" if is_folder else str(folder / name)
                if is_folder and name not in _NOT_ENTERED:
                    pending.append(folder / name)

    def replace(self, path: str, file: File | None) -> None:
        """Put a file at exactly this path, or none, removing whatever is in the way. No link is followed."""
        *steps, name = PurePosixPath(path).parts
        with ExitStack() as opened:
            parent = _enter(opened, str(self._root), None)
            for step in steps:
                if not stat.S_ISDIR(_mode(step, parent)):
                    _remove(step, parent)
                    os.mkdir(step, dir_fd=parent)
                parent = _enter(opened, step, parent)
            _remove(name, parent)
            if file is not None and stat.S_ISLNK(file.mode):
                os.symlink(file.content, name, dir_fd=parent)
            elif file is not None:
                created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, stat.S_IMODE(file.mode), dir_fd=parent)
                with os.fdopen(created, "wb") as new:
                    new.write(file.content)

    def _entries(self, path: str) -> list[tuple[str, bool]]:
        with (
            self._locate(path, make_parents=False) as (parent, name),
            ExitStack() as opened,
            os.scandir(_enter(opened, name, parent)) as entries,
        ):
            return sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries)

    def _open(self, path: str, flags: int) -> BinaryIO:
        is_writing = bool(flags & os.O_WRONLY)
        with self._locate(path, make_parents=is_writing) as (parent, name):
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=parent)
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "Is a directory" if stat.S_ISDIR(mode) else "Not a regular file")
        return os.fdopen(descriptor, "wb") if is_writing else os.fdopen(descriptor, "rb")

    @contextmanager
    def _locate(self, path: str, *, make_parents: bool) -> Iterator[tuple[int, str]]:
        """The open folder that holds the path's last step, and that step's name, which was no link."""
        with ExitStack() as opened:
            trail = [_enter(opened, str(self._root), None)]
            steps = deque(self._steps(path))
            name, links = ".", 0
            while steps:
                step = steps.popleft()
                if step == "..":
                    if len(trail) == 1:
                        raise _outside()
                    trail.pop()
                elif stat.S_ISLNK(mode := _mode(step, trail[-1])):
                    if (links := links + 1) > _MAX_LINKS:
                        raise OSError(errno.ELOOP, "Too many links")
                    target = os.readlink(step, dir_fd=trail[-1])
                    trail = trail[:1] if target.startswith("/") else trail
                    steps.extendleft(reversed(self._steps(target, already=len(steps))))
                elif steps:
                    if make_parents and not mode:
                        with suppress(FileExistsError):  # calls run in parallel
                            os.mkdir(step, dir_fd=trail[-1])
                    trail.append(_enter(opened, step, trail[-1]))
                else:
                    name = step
            yield trail[-1], name

    def _steps(self, path: str, already: int = 0) -> tuple[str, ...]:
        """An absolute path may name the folder as the sandbox or as the host does."""
        given = PurePosixPath(path)
        if len(given.parts) + already > _MAX_STEPS or "\0" in path:
            raise OSError(errno.EINVAL, f"A path has at most {_MAX_STEPS} parts, and no NUL character")
        if not given.is_absolute():
            return given.parts
        for root in (str(self._root), MOUNT_POINT):
            if given.is_relative_to(root):
                return given.relative_to(root).parts
        raise _outside()


def _outside() -> OSError:
    return OSError(errno.EACCES, "Outside the workspace")


def _refuse_large(content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, f"Larger than {MAX_FILE_BYTES // 2**20} MB; use run_command")


def _enter(opened: ExitStack, name: str, parent: int | None) -> int:
    descriptor = os.open(name, _AS_FOLDER, dir_fd=parent)
    opened.callback(os.close, descriptor)
    return descriptor


def _mode(name: str, parent: int) -> int:
    """0 where there is nothing."""
    try:
        return os.lstat(name, dir_fd=parent).st_mode
    except FileNotFoundError:
        return 0


def _remove(name: str, parent: int) -> None:
    if stat.S_ISDIR(mode := _mode(name, parent)):
        shutil.rmtree(name, dir_fd=parent)
    elif mode:
        os.unlink(name, dir_fd=parent)

"""What an arm adds to its agent's folder and home, such as a skill or an AGENTS.md."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from tooltrial.servers.workspace.folder import MAX_FILE_BYTES, File, Folder
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.decoding import read_bytes

IN_HOME = "~/"
MAX_FILES, MAX_BYTES = 1000, 32 * 2**20


def read_files(sources: Mapping[str, str]) -> dict[str, File]:
    """From each target to a file or a folder of the user's. A target in the home keeps its `~/`."""
    files: dict[str, File] = {}
    size = 0
    for target, source in sources.items():
        place, top = PurePosixPath(target), Path(source)
        if place.is_absolute() or {"..", ".git"} & set(place.parts) or "\0" in target:
            raise InputError(f"files: '{one_line(target)}' must be a path in the folder, or begin with {IN_HOME}.")
        if not top.is_dir() and (target.endswith("/") or str(place) in (".", "~")):
            place /= top.name
        before = len(files)
        for path in _files_in(top):
            if (name := str(place / path.relative_to(top))) in files:
                raise InputError(f"files: '{one_line(name)}' is given twice.")
            content = read_bytes(path, MAX_FILE_BYTES)
            is_program = content.startswith(b"#!") or path.stat().st_mode & stat.S_IXUSR
            files[name] = File(content, stat.S_IFREG | (0o755 if is_program else 0o644))
            if len(files) > MAX_FILES or (size := size + len(content)) > MAX_BYTES:
                raise InputError(f"files: an arm may add {MAX_FILES:,} files, of {MAX_BYTES // 2**20} MiB in all.")
        if len(files) == before:
            raise InputError(f"files: {source} holds no file.")
    return files


def digest_of(files: Mapping[str, File]) -> str:
    parts = [(name, file.mode, hashlib.sha256(file.content).hexdigest()) for name, file in sorted(files.items())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def lent(files: Mapping[str, File], folder: Path, home: Path) -> Iterator[None]:
    """Those in the folder are taken back afterwards, so that neither the diff nor the check sees them."""
    ours = [name for name in files if not name.startswith(IN_HOME)]
    parents = {parent for name in ours for parent in (folder / name).parents if folder in parent.parents}
    if blocked := [path for path in parents if path.is_symlink() or path.is_file()]:
        raise InputError(f"files: the task has a file or link named {blocked[0].relative_to(folder)}, not a folder.")
    new_folders = sorted((path for path in parents if not path.exists()), reverse=True)
    displaced = {name: _found_at(folder / name) for name in ours}
    for name, file in files.items():
        Folder(folder if name in displaced else home).replace(name.removeprefix(IN_HOME), file)
    try:
        yield
    finally:
        for name, original in displaced.items():
            with suppress(OSError, RecursionError):  # the agent can cause this, so it must not lose the trial
                Folder(folder).replace(name, original)
        for path in new_folders:
            with suppress(OSError):
                if os.path.realpath(path) == str(path):
                    path.rmdir()


def _files_in(source: Path) -> Iterator[Path]:
    if not source.is_dir():
        yield source
    for parent, folders, names in os.walk(source, followlinks=True):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        yield from (Path(parent, name) for name in names)


def _found_at(path: Path) -> File | None:
    if not os.path.lexists(path):
        return None
    return File(os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes(), path.lstat().st_mode)

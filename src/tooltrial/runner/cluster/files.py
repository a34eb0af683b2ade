"""Finds the user's files that trials need, for workers that share no file system with the driver."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError, RunError
from tooltrial.system.python_files import package_of

MAX_BYTES = 50_000_000
ROOT, PYTHON = "{worker_root}", "{worker_python}"
_SQLITE_URL = re.compile(r"sqlite[+\w]*:///")
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})


@dataclass
class Files:
    """Paths are the driver's, and absolute. A worker lays them out under a root of its own."""

    contents: dict[Path, bytes] = field(default_factory=dict)
    programs: set[Path] = field(default_factory=set)
    folders: set[Path] = field(default_factory=set)
    not_copied: set[Path] = field(default_factory=set)
    """These must be on each worker already, at the same path."""

    def unpack(self, root: Path) -> None:
        if missing := sorted(path for path in self.not_copied if not path.exists()):
            raise RunError(f"{missing[0]} is not copied to workers, and is not there. Put it at that same path.")
        for folder in {*self.folders, *(path.parent for path in self.contents)}:
            under(root, folder).mkdir(parents=True, exist_ok=True)
        for path, content in self.contents.items():
            under(root, path).write_bytes(content)
        for path in self.programs:
            under(root, path).chmod(0o700)
        for path in sorted(self.not_copied, reverse=True):  # the deepest first, so nothing is made through a link
            if not (link := under(root, path)).exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)


def under(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


class Packer:
    """Collects files, and rewrites the settings that name them."""

    def __init__(self) -> None:
        self.files = Files(folders={Path.cwd()})
        self.literals: set[str] = set()
        """Every string in the Python files, which is how they name data files and environment variables."""
        self._bytes = 0

    def server(self, spec: ServerSpec) -> ServerSpec:
        is_plain_folder = spec.cwd is not None and os.path.isdir(spec.cwd)  # noqa: PTH112 (never raises)
        folder = _absolute(Path.cwd(), spec.cwd or "") if is_plain_folder else Path.cwd()
        self.files.folders.add(folder)
        for flag, name in zip(spec.args, spec.args[1:], strict=False):
            if flag == "-m":
                self.module(name, folder)
        moved = spec.model_copy(
            update={
                "settings": {key: self.word(value, Path.cwd()) for key, value in spec.settings.items()},
                "env": {key: value if "PATH" in key else self.word(value, folder) for key, value in spec.env.items()},
                "args": [self.word(arg, folder) for arg in spec.args],
                "command": spec.command and self._command(spec.command, folder),
                "cwd": f"{ROOT}{folder}" if is_plain_folder else spec.cwd,
            }
        )
        if spec.registry and spec.registry.endswith(".py"):
            self._add(Path(spec.registry), Path(spec.registry).parent)
            moved.registry = f"{ROOT}{spec.registry}"
        if spec.python:
            self.files.not_copied.add(Path(spec.python))
        return moved

    def word(self, word: str, folder: Path) -> str:
        """A setting or an argument as a worker should see it. Most name no file, and stay as they are."""
        scheme = match[0] if (match := _SQLITE_URL.match(word)) else ""
        name = word.removeprefix(scheme)
        path = _absolute(folder, name)
        if not name or not os.path.exists(path) or (path in self.files.folders and name.isidentifier()):  # noqa: PTH110
            return word
        if path.is_file() and _is_users(path) and path.stat().st_size <= MAX_BYTES:
            self._add(path, path.parent)
            return f"{scheme}{ROOT}{path}" if Path(name).is_absolute() else word
        self.files.not_copied.add(path)
        return f"{scheme}{path}" if "/" in name or name in (".", "..") else word

    def module(self, name: str, folder: Path) -> None:
        """The module or the whole package of that name, if it is in the folder."""
        top = name.partition(".")[0]
        if (folder / f"{top}.py").is_file():
            self._add(folder / f"{top}.py", folder)
        elif top and (package := folder / top).is_dir() and package not in self.files.folders:
            members = list(_members(package))
            if any(path.suffix == ".py" for path in members):
                self.files.folders.add(package)
                for path in members:
                    self._add(path, folder)

    def _command(self, command: str, folder: Path) -> str:
        if command == sys.executable:
            return PYTHON
        return self.word(command, folder) if "/" in command else command

    def _add(self, path: Path, import_root: Path) -> None:
        if path in self.files.contents:
            return
        try:
            self._bytes += path.stat().st_size
            if self._bytes > MAX_BYTES:
                raise InputError(
                    f"With {path}, the files to copy to each worker pass {MAX_BYTES // 10**6} MB. "
                    "Put large data on the workers, and name it in your tools by its absolute path."
                )
            self.files.contents[path] = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path} to copy it to the workers: {error.strerror}.") from None
        if os.access(path, os.X_OK):
            self.files.programs.add(path)
        if path.suffix == ".py":
            self._follow(path, import_root)

    def _follow(self, source: Path, import_root: Path) -> None:
        try:
            tree = ast.parse(self.files.contents[source])
        except (SyntaxError, ValueError):
            return  # if it is ever imported, that says what is wrong
        if package := package_of(source, tree):
            self.module(package.name, package.parent)
        for node in ast.walk(tree):
            match node:
                case ast.Import(names):
                    for alias in names:
                        self.module(alias.name, import_root)
                case ast.ImportFrom(module=str(name), level=0):
                    self.module(name, import_root)
                case ast.Constant(str(text)):
                    self.literals.add(text)
                    self._add_named(text, source.parent)

    def _add_named(self, text: str, beside: Path) -> None:
        for folder in (beside, Path.cwd()):
            path = _absolute(folder, text)
            is_data = os.path.isfile(path) and path.is_relative_to(folder) and not text.startswith("/")  # noqa: PTH113
            if is_data and _is_users(path):
                self._add(path, path.parent)


def _absolute(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def _is_users(path: Path) -> bool:
    """Not a hidden file, where secrets are kept, nor part of something installed."""
    is_installed = _INSTALLED.intersection(path.parts) or path.parent.name in ("bin", "sbin")
    return not path.name.startswith(".") and not is_installed


def _members(package: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(package):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _INSTALLED]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.is_file())

"""The folder as the agent found it, kept in a git directory of our own, where the agent cannot reach."""

import os
import stat
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from tooltrial.envs.workspace.git import GitError, git
from tooltrial.envs.workspace.repositories import Commit
from tooltrial.servers.workspace.folder import File
from tooltrial.system.concurrency import in_thread
from tooltrial.system.sandbox.process import MEGABYTE

MAX_DIFF_BYTES = 8 * MEGABYTE
_DIFF_SECONDS = 120
_BY_PRODUCTS = ("__pycache__/", "*.pyc", ".pytest_cache/", "*.egg-info/", ".venv/", "node_modules/")
_GITLINK = 0o160000


class Baseline:
    def __init__(self, folder: Path, git_dir: Path) -> None:
        self._folder, self._git_dir = folder, git_dir
        self._tree = ""

    async def take(self, commit: Commit | None, files: Collection[str]) -> None:
        """The commit's files and those named are followed even where git is told to ignore them."""
        await git(self._git_dir.parent, "init", "--quiet", "--bare", "--template=", str(self._git_dir))
        (self._git_dir / "info").mkdir()
        (self._git_dir / "info/exclude").write_text("\n".join(_BY_PRODUCTS))
        if commit is not None:
            (self._git_dir / "objects/info/alternates").write_text(str(commit.cache / "objects"))
            await self._git("read-tree", commit.hash)
        self._tree = await self._snapshot(files)

    async def diff(self) -> str:
        """What has changed since, as a patch that `git apply` takes. Raises GitError."""
        command = ("diff-tree", "-p", "--binary", "--no-renames", self._tree, await self._snapshot(()))
        try:
            return (await self._git(*command, max_bytes=MAX_DIFF_BYTES)).decode()
        except UnicodeDecodeError:  # records are UTF-8, and so is git's form for binary files
            (self._git_dir / "info/attributes").write_text("* -diff")
            return (await self._git(*command, max_bytes=MAX_DIFF_BYTES)).decode()

    async def patched(self, patch: str, also: Collection[str] = ()) -> dict[str, File | None]:
        """The files that a patch to the baseline changes or removes, and the baseline's own for `also`."""
        await self._git("read-tree", self._tree, index="patched")
        if patch:
            text = patch if patch.endswith("\n") else f"{patch}\n"
            await self._git("apply", "--cached", "--whitespace=nowarn", stdin=text.encode(), index="patched")
        changed = await self._git("diff-index", "--cached", "--name-only", "-z", self._tree, index="patched")
        files: dict[str, File | None] = dict.fromkeys(_names(changed))
        for entry in _names(await self._git("ls-files", "--stage", "-z", index="patched")):
            details, _, path = entry.partition("\t")
            mode, blob, _ = details.split()
            if (path in files or path in also) and int(mode, 8) != _GITLINK:
                files[path] = File(await self._git("cat-file", "blob", blob, index="patched"), int(mode, 8))
        return dict(sorted(files.items(), key=lambda item: item[1] is not None))  # a folder may replace a file

    async def _snapshot(self, also: Collection[str]) -> str:
        """Not `git add`, which runs git inside any repository that it finds, under that repository's config."""
        listed = _names(await self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        present, gone = await in_thread(lambda: self._sorted_out([*listed, *also]))
        for option, paths in (("--force-remove", gone), ("--add", present)):
            if paths:
                names = b"".join(os.fsencode(path) + b"\0" for path in paths)
                await self._git("update-index", option, "--replace", "-z", "--stdin", stdin=names)
        return (await self._git("write-tree")).decode().strip()

    def _sorted_out(self, listed: list[str]) -> tuple[list[str], list[str]]:
        """The paths that are files or links now, and the others. Git lists a repository inside as its folder."""

        @cache
        def is_plain_folder(folder: Path) -> bool:
            return folder == self._folder or (is_plain_folder(folder.parent) and stat.S_ISDIR(_mode(folder)))

        def is_present(name: str) -> bool:
            path = self._folder / name
            return is_plain_folder(path.parent) and stat.S_IFMT(_mode(path)) in (stat.S_IFREG, stat.S_IFLNK)

        try:
            names = {name for entry in listed for name in (self._below(entry) if entry.endswith("/") else [entry])}
            present = set(filter(is_present, names))
        except RecursionError:
            raise GitError("Its folders are nested too deeply.") from None
        return sorted(present), sorted(names - present)

    def _below(self, folder: str) -> Iterator[str]:
        for parent, folders, files in os.walk(self._folder / folder):
            folders[:] = [name for name in folders if name != ".git" and f"{name}/" not in _BY_PRODUCTS]
            yield from (str(Path(parent, name).relative_to(self._folder)) for name in files if name != ".git")

    async def _git(
        self, *args: str, stdin: bytes = b"", index: str = "index", max_bytes: int = 256 * MEGABYTE
    ) -> bytes:
        variables = {
            "GIT_DIR": str(self._git_dir),
            "GIT_WORK_TREE": str(self._folder),
            "GIT_INDEX_FILE": str(self._git_dir / index),
        }
        return await git(
            self._folder, *args, stdin=stdin, variables=variables, seconds=_DIFF_SECONDS, max_bytes=max_bytes
        )


def _names(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def _mode(path: Path) -> int:
    try:
        return path.lstat().st_mode
    except OSError:
        return 0

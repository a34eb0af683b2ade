"""Each repository is fetched once into the cache. A trial gets a copy that ends at its base commit."""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from tooltrial.envs.workspace.git import GitError, git, users_variables
from tooltrial.system.errors import InputError
from tooltrial.system.paths import cache_dir
from tooltrial.system.redaction import redact_message

_FETCH_SECONDS = 3600
_FULL_HASH = re.compile(r"[0-9a-f]{40}")
_SOURCE_HEAD = "refs/tooltrial/head"


@dataclass(frozen=True)
class Commit:
    cache: Path
    hash: str


async def find_commits(source: str, revisions: Collection[str]) -> dict[str, Commit]:
    """The source is asked only for what the cache lacks, and for names, which can move."""
    cache = cache_dir("repositories", hashlib.sha256(source.encode()).hexdigest()[:24])
    async with AsyncFileLock(cache.with_suffix(".lock"), run_in_executor=False):
        await git(cache, "init", "--quiet", "--bare", "--template=")
        found = await _resolve(cache, list(filter(_FULL_HASH.fullmatch, revisions)))
        if len(found) < len(revisions):
            await _fetch_everything(cache, source)
            found = await _resolve(cache, list(revisions))
        for revision in filter(_FULL_HASH.fullmatch, set(revisions) - found.keys()):
            with suppress(GitError):  # a commit that is on no branch may still be served
                await _fetch(cache, source, f"{revision}:refs/tooltrial/{revision}")
                found |= await _resolve(cache, [revision])
    if missing := [revision for revision in revisions if revision not in found]:
        raise InputError(f"The repository {redact_message(source)} has no commit '{missing[0]}'.")
    return found


async def check_out(commit: Commit, folder: Path, history: int) -> None:
    """A fetch copies only the commit and its ancestors, so the fix that came later is in no object or tag."""
    await git(folder, "init", "--quiet", "--template=")
    await git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    await git(
        *(folder, "-c", "core.logAllRefUpdates=false", "-c", "maintenance.auto=false", "fetch", "--quiet"),
        *("--update-head-ok", "--no-write-fetch-head", f"--depth={history}"),
        *(commit.cache.as_uri(), f"{commit.hash}:refs/heads/main"),
    )
    await git(folder, "reset", "--quiet", "--hard")


async def _fetch_everything(cache: Path, source: str) -> None:
    try:
        await _fetch(cache, source, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD:{_SOURCE_HEAD}")
    except GitError as error:
        raise InputError(f"Cannot fetch the repository {redact_message(source)}: {error}") from None
    await git(cache, "symbolic-ref", "HEAD", _SOURCE_HEAD)


async def _fetch(cache: Path, source: str, *refs: str) -> None:
    await git(
        *(cache, "--git-dir=.", "-c", "maintenance.auto=false", "fetch", "--quiet"),
        *("--update-shallow", "--no-write-fetch-head", "--", source, *refs),
        variables=users_variables(),
        seconds=_FETCH_SECONDS,
    )


async def _resolve(cache: Path, revisions: list[str]) -> dict[str, Commit]:
    asked = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
    lines = (await git(cache, "cat-file", "--batch-check=%(objectname)", stdin=asked.encode())).decode().splitlines()
    return {name: Commit(cache, line) for name, line in zip(revisions, lines, strict=True) if " " not in line}

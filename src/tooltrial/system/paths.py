"""Where tooltrial keeps files outside a run, and how it replaces one safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from tooltrial.system.errors import InputError


def cache_dir(*parts: str) -> Path:
    """A folder under `$TOOLTRIAL_CACHE_DIR`, or under the user's cache folder; made when missing."""
    folder = Path(os.environ.get("TOOLTRIAL_CACHE_DIR") or user_cache_path("tooltrial"), *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def runs_folder() -> Path:
    """Where a run goes when it is given no place."""
    return (_checkout_around(Path()) or Path()) / "runs"


def refuse_source_folder(path: Path) -> None:
    if checkout := _checkout_around(path):
        raise InputError(
            f"Cannot write {path}: that is {path.resolve()}, among tooltrial's own source files. "
            f"Choose another place, such as one under {checkout / 'runs'}."
        )


def _checkout_around(path: Path) -> Path | None:
    """A checkout's top-level links, such as agents/, look like places for results and lead into its package."""
    target = path.resolve()
    packages = (folder for folder in (target, *target.parents) if folder.parts[-2:] == ("src", "tooltrial"))
    return next((folder.parents[1] for folder in packages if (folder.parents[1] / "agents").is_symlink()), None)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it is written whole."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)

"""Where tooltrial keeps files outside a run, and how it replaces one safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir(*parts: str) -> Path:
    """A folder under `$TOOLTRIAL_CACHE_DIR`, or under the user's cache folder; made when missing."""
    folder = Path(os.environ.get("TOOLTRIAL_CACHE_DIR") or user_cache_path("tooltrial"), *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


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

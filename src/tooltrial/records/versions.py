"""Versions of a server, as `tools` and `mcp_config` give them: `NAME=FILE`, a list of those, or a mapping."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeGuard

from pydantic import ValidationInfo

_VERSION = re.compile(r"(?s)([\w.-]+)=(.+)")
_SUFFIXES = (".py", ".json", ".jsonc", ".toml", ".yaml", ".yml")


def are_versions(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and bool(value) and all(isinstance(one, str) and "=" in one for one in value)


def versions_in(value: object) -> dict[str, str]:
    """Each version's file, from a setting that has been validated."""
    return dict(text.split("=", 1) for text in value) if are_versions(value) else {}


def files_in(value: object, folder: Path = Path()) -> list[tuple[str | None, Path]]:
    """Each with its version's name, if it has one. Empty for objects and for an inline config."""
    if isinstance(value, dict):
        are_files = all(
            isinstance(file, str | Path) and str(file).lower().endswith(_SUFFIXES) for file in value.values()
        )
        value = [f"{name}={file}" for name, file in value.items()] if are_files and "command" not in value else []
    given: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | Path) for item in given):
        return []
    files: list[tuple[str | None, Path]] = []
    for item in given:
        is_whole = isinstance(item, Path) or os.path.exists(folder / item)  # noqa: PTH110 (never raises)
        version = None if is_whole else _VERSION.fullmatch(item)
        files.append((version[1] if version else None, folder / Path(version[2] if version else item).expanduser()))
    return list(dict.fromkeys(files))


def as_versions(value: object, info: ValidationInfo) -> object:
    """Versions become a list of `NAME=FILE`, and a lone file its path."""
    files, option = files_in(value), f"--{info.field_name}".replace("_", "-")
    names = [name for name, _ in files]
    if names in ([], [None]):
        return value[0] if names and isinstance(value, list | tuple) and files[0][1].is_file() else value
    if None in names:
        raise ValueError(
            f"{option} was given {len(files)} times, so each needs a name of letters, digits and _ . - as in old=FILE"
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two versions are named '{twice[0]}'")
    return [f"{name}={file}" for name, file in files]

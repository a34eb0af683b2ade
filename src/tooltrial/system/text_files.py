"""Files as people save them."""

from pathlib import Path
from typing import Any

from tooltrial.system.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_yaml(path: Path) -> Any:
    import yaml

    return yaml.safe_load(read_text(path))

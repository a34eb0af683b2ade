"""What a command has done and paid for so far, so that `--resume` does none of it twice."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from tooltrial.records.run_writer import as_line
from tooltrial.records.usage import Spend
from tooltrial.system.errors import InputError
from tooltrial.system.paths import refuse_source_folder


class _Entry(BaseModel):
    id: str
    result: Any
    spends: list[Spend]


def key_of(*parts: Any) -> str:
    """A short name for JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


class Journal:
    """JSON values by key. Each survives a kill once it is added, and is stored without secrets."""

    def __init__(self, file: BinaryIO, entries: Sequence[_Entry]) -> None:
        self._file = file
        self.values: dict[str, Any] = {entry.id: entry.result for entry in entries}
        self.spends = [spend for entry in entries for spend in entry.spends]

    def add(self, key: str, value: Any, spends: Sequence[Spend] = ()) -> None:
        self._file.write(as_line(_Entry(id=key, result=value, spends=list(spends))))
        self._file.flush()
        self.values[key] = value
        self.spends += spends


@contextmanager
def open_journal(path: Path, *, resume: bool) -> Iterator[Journal]:
    """For one process at a time. Without `resume` it starts empty."""
    refuse_source_folder(path)
    with ExitStack() as cleanup:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0, thread_local=False))
            file = cleanup.enter_context(path.open("ab"))
            whole_lines = path.read_bytes().split(b"\n")[:-1] if resume else []
            entries = [_Entry.model_validate_json(line) for line in whole_lines]
            file.truncate(sum(len(line) + 1 for line in whole_lines))
        except Timeout:
            raise InputError(f"Another process is writing to {path}.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from None
        except ValidationError:
            raise InputError(f"{path} is damaged. Delete it to go on without what it held.") from None
        yield Journal(file, entries)

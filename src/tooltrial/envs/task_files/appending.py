"""Adds tasks to a file. The new text is spliced into the old, and read back before it replaces the file."""

import fcntl
import os
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tooltrial.envs.task_files.formats import MAX_BYTES, SUFFIXES, format_of, rows_of_text
from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.tasks import names_in, tasks_from_rows
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError
from tooltrial.system.paths import replacing
from tooltrial.system.redaction import redact_data
from tooltrial.system.text_files.decoding import Decoded, decode, read_bytes


def append_tasks(path: Path, tasks: Iterable[Task]) -> int:
    """Add the tasks whose question the file lacks, under new ids, and count them. A refusal changes nothing."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot add tasks to {path}: its name must end in .json, .jsonl, .yaml, .csv or .tsv.")
    try:
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(target.parent):
            old = decode(read_bytes(path, MAX_BYTES), path) if target.exists() else Decoded("")
            rows = rows_of_text(old.text, path)
            held = tasks_from_rows(rows)
            new = list(_new_tasks(tasks, held))
            if new:
                text = _spliced(old.text, path, rows, new)
                _check_reads_back(text, path, held, new)
                _replace(target, old.encode(text))
            return len(new)
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        raise InputError(f"Cannot add to {path}: its encoding has no {character}. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The file is replaced, so the lock is on its folder, which also leaves no lock file behind."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _new_tasks(tasks: Iterable[Task], held: list[Task]) -> Iterator[Task]:
    questions = {_words(task) for task in held}
    number = max([len(held), *(int(task.id) for task in held if task.id.isdecimal() and len(task.id) < 100)])
    for task in tasks:
        masked = Task.model_validate(redact_data(task.model_dump(mode="json")))
        if _words(masked) not in questions:
            questions.add(_words(masked))
            number += 1
            yield masked.model_copy(update={"id": str(number)})


def _spliced(text: str, path: Path, rows: list[Row], new: list[Task]) -> str:
    from tooltrial.envs.task_files import splicing

    names = names_in(rows[-1]) if rows else {}
    splice = {"json": splicing.into_json, "yaml": splicing.into_yaml, "table": splicing.into_table}
    return splice[format_of(text, path)](text, path, new, names)


def _check_reads_back(text: str, path: Path, held: list[Task], new: list[Task]) -> None:
    refusal = f"Cannot add to {path}, which is unchanged"
    try:
        found = tasks_from_rows(rows_of_text(text, path))
    except InputError as error:
        raise InputError(f"{refusal}: the result could not be read. {error}") from None
    if found[: len(held)] != held or len(found) != len(held) + len(new):
        raise InputError(f"{refusal}: the tasks in it would read differently. Use a JSON Lines file.")
    for wanted, got in zip(map(_meaning, new), map(_meaning, found[len(held) :]), strict=True):
        if lost := [field for field in wanted if wanted[field] != got[field]]:
            raise InputError(f"{refusal}: it cannot keep a task's '{lost[0]}' as it is. Use a JSON Lines file.")


def _meaning(task: Task) -> dict[str, Any]:
    """What must survive. A table turns 42 into "42", and no format keeps the space around a text."""
    fields = {name: _trimmed(value) if isinstance(value, str) else value for name, value in task.model_dump().items()}
    answers = [_trimmed(str(answer)) for answer in task.accepted_answers]
    return {name: value or None if isinstance(value, str) else value for name, value in fields.items()} | {
        "expected": [answer for answer in answers if answer],
        "tool": task.accepted_tools,
    }


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _words(task: Task) -> str:
    asked = [*(message.content for message in task.history or ()), *(part.question for part in task.parts)]
    return " ".join(_trimmed(" ".join(asked)).split())


def _replace(target: Path, data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise InputError(f"Cannot add to {target}: it would pass the limit of {MAX_BYTES // 2**20} MiB.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot add to {target}: it is read-only.")
    with replacing(target) as scratch:
        scratch.write_bytes(data)
        if target.exists():
            shutil.copymode(target, scratch)

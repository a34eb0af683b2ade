"""A task's scripted `turns`, and its simulated `user`."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from tooltrial.envs.task_files.field_names import folded
from tooltrial.envs.task_files.labels import json_in
from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.state_calls import why_not_calls
from tooltrial.records.task import ScriptedTurn, SimulatedUser, Task
from tooltrial.system.errors import InputError, describe_invalid
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.values import plain

ReadTask = Callable[[Row], Task]
_NAME_OF_A_PERSON = re.compile(r"[\w.@+'-]+( [\w.'-]+)?")


def take_conversation(row: Row, fields: dict[str, Any], others: dict[str, Any], read_task: ReadTask) -> None:
    """Moves them into the fields where they have the shape. Files had such columns before they were fields."""
    for name in [name for name in others if folded(name) == "turns"][:1]:
        try:
            turns = _turns(row.fields[name], row, read_task)
        except InputError:
            if "question" not in fields:
                raise
            continue
        if not turns or fields.setdefault("question", turns[0].question) == turns[0].question:
            fields["turns"] = turns or None
            del others[name]
    for name in [name for name in others if folded(name) == "user" and not fields.get("turns")][:1]:
        with suppress(ValueError, ValidationError):
            fields["user"] = _user(row.fields[name])
            del others[name]


def why_not_a_user(name: str, value: Any) -> str | None:
    """Why metadata named `user` did not become the field; None for any other name."""
    if folded(name) != "user":
        return None
    try:
        _user(value)
    except ValueError as error:
        return str(error)
    return "it is given beside 'turns', or as metadata"


def _turns(value: Any, row: Row, read_task: ReadTask) -> list[ScriptedTurn]:
    try:
        value = json_in(value) if isinstance(value, str) and value.strip() else value or []
    except ValueError as error:
        raise row.error(f"'turns' {error}.") from None
    if not isinstance(value, list) or not all(isinstance(item, str | dict) for item in value):
        raise row.error("""'turns' must be a list such as [{"question": "What is 6 times 7?", "expected": 42}].""")
    items = ({"question": item} if isinstance(item, str) else item for item in value)
    return [_turn(Row(item, f"{row.place}, turn {number}", number), read_task) for number, item in enumerate(items, 1)]


def _turn(row: Row, read_task: ReadTask) -> ScriptedTurn:
    """It is read as a task, so that its labels have the same names and forms."""
    task = read_task(row)
    given = {name: value for name, value in task if value is not None and name not in ("id", "metadata")}
    for name, value in (given | task.metadata).items():
        if why := name in task.metadata and why_not_calls(name, value):
            raise row.error(f"'{one_line(name)}' cannot be run: {one_line(why, 300)}.")
        if name in task.metadata or name not in ScriptedTurn.model_fields:
            raise row.error(f"a turn has no '{one_line(name)}', only {', '.join(ScriptedTurn.model_fields)}.")
    return ScriptedTurn(**given)


def _user(value: Any) -> SimulatedUser | None:
    if value is None or not str(value).strip():
        return None
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = json_in(value)
    if isinstance(value, str) and (value.istitle() or _NAME_OF_A_PERSON.fullmatch(value.strip())):
        raise ValueError("it looks like a name. Say in a sentence what the user wants and knows")
    if isinstance(value, dict):
        names = {folded(name): name for name in SimulatedUser.model_fields}
        value = {names.get(folded(key), key): part for key, part in value.items() if part is not None}
    try:
        return SimulatedUser.model_validate(plain(value))
    except ValidationError as error:
        raise ValueError(describe_invalid(error, SimulatedUser)) from None

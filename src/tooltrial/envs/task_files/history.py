"""The messages that come before a task's question."""

from contextlib import suppress
from typing import Any

from tooltrial.envs.task_files.field_names import field_of, folded
from tooltrial.envs.task_files.labels import json_in
from tooltrial.envs.task_files.rows import Row

_ROLES = {"system": "system", "developer": "system", "user": "user", "human": "user"}
_ROLES |= {"assistant": "assistant", "ai": "assistant"}


def messages_in(value: Any) -> list[dict[str, str]] | None:
    """None where the value is not a list of roles and their text, as where it holds a call or an image."""
    with suppress(ValueError):
        value = json_in(value) if isinstance(value, str) else value
    if not isinstance(value, list):
        return None
    messages = []
    for item in value:
        parts = {folded(key): part for key, part in item.items() if part is not None} if isinstance(item, dict) else {}
        if parts.keys() != {"role", "content"} or isinstance(parts["content"], list | dict):
            return None
        role, content = _ROLES.get(str(parts["role"]).strip().lower()), str(parts["content"]).strip()
        if not (role and content):
            return None
        messages.append({"role": role, "content": content})
    return messages


def take_history(row: Row, fields: dict[str, Any], others: dict[str, Any]) -> None:
    """Moves `history` or `messages` into the fields, where it has the shape. Its last message may be the question."""
    for name in sorted((name for name in others if folded(name) in ("history", "messages")), key=folded):
        if (messages := messages_in(row.fields[name])) is None:
            continue
        if messages and "question" not in (*fields, *map(field_of, row.names)):
            if messages[-1]["role"] != "user":
                raise row.error(f"there is no 'question', and '{name}' does not end with a message of the user.")
            fields["question"] = messages[-1]["content"]
        asked = {"role": "user", "content": fields.get("question")}
        if messages[-1:] == [asked]:
            messages.pop()
        elif asked in messages and folded(name) == "messages":
            continue  # a record of the task being answered, which would give the answer away
        del others[name]
        fields["history"] = messages or None
        return

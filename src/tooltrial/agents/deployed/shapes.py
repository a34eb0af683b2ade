"""The request that an outside agent is sent, and the places in its reply that an AgentSpec names."""

import json
import re
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from tooltrial.agents.episode import Episode
from tooltrial.records.experiment import AgentSpec
from tooltrial.system.errors import InputError

ABSENT: Any = object()
SESSION, HISTORY, MESSAGES = "{session}", "{history}", "{messages}"
_PLACEHOLDER = re.compile(r"\{(question|id|session)\}")


def check_request(spec: AgentSpec) -> None:
    if spec.request is None:
        return
    try:
        json.dumps(spec.request, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The agent's request must be JSON data: {error}.") from None
    if not _holds(spec.request, "{question}", "{id}", f'"{MESSAGES}"'):
        raise InputError(
            "The agent's request has no {question}, so every task would ask the same. "
            'In YAML, put it in quotes: "{question}".'
        )


def question_of(episode: Episode) -> str:
    return episode.trial.messages[-1].text


def session_of(episode: Episode) -> str:
    """The same throughout a conversation, and new for each repeat, arm and attempt."""
    return str(UUID(episode.trial.id))


def history_of(episode: Episode) -> list[dict[str, str]]:
    """What was said before the question, without calls."""
    said = [one for one in episode.earlier if one.role != "tool" and not one.calls]
    return [*(one.model_dump() for one in episode.history), *({"role": one.role, "content": one.text} for one in said)]


def is_conversation(episode: Episode) -> bool:
    return bool(episode.history) or episode.session is not None


def why_request_forgets(spec: AgentSpec, *, with_history: bool) -> str | None:
    if _holds(spec.request, f'"{HISTORY}"', f'"{MESSAGES}"'):
        return None
    if with_history:
        return f'its request has no "{HISTORY}" or "{MESSAGES}"'
    if _holds(spec.request, SESSION, "{id}") or _holds(spec.headers, SESSION):
        return None
    return f'its request has no "{SESSION}", "{HISTORY}" or "{MESSAGES}"'


def filled(template: Any, episode: Episode) -> Any:
    """Fills strings, not JSON text, and in one pass: whatever the question holds, it stays data."""
    values = {"question": question_of(episode), "id": episode.trial.task_id, "session": session_of(episode)}
    if episode.session is not None and not _holds(template, SESSION):
        values["id"] = values["session"]  # it may be what names the session, which no two trials must share
    history = history_of(episode)
    lists = {HISTORY: history, MESSAGES: [*history, {"role": "user", "content": values["question"]}]}

    def fill(part: Any) -> Any:
        if isinstance(part, str):
            return lists[part] if part in lists else _PLACEHOLDER.sub(lambda match: values[match[1]], part)
        if isinstance(part, dict):
            return {key: fill(value) for key, value in part.items()}
        if isinstance(part, list):
            return [one for item in part for one in (fill(item) if item in (HISTORY, MESSAGES) else [fill(item)])]
        return part

    return fill(template)


def _holds(template: Any, *texts: str) -> bool:
    written = json.dumps(template)
    return any(text in written for text in texts)


def value_at(data: Any, path: str) -> Any:
    """Follows `a.b.0`, `a[-1].b` or `$.a`; an empty path is the whole. ABSENT where the path leads nowhere."""
    if isinstance(data, Mapping) and path in data:
        return data[path]
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        if isinstance(data, Mapping):
            data = data.get(step, ABSENT)
        elif isinstance(data, list | tuple) and re.fullmatch(r"-?[0-9]+", step):
            data = data[int(step)] if -len(data) <= int(step) < len(data) else ABSENT
        else:
            return ABSENT
    return data

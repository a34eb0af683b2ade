"""The request that an outside agent is sent, and the places in its reply that an AgentSpec names."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tooltrial.agents.episode import Episode
from tooltrial.records.experiment import AgentSpec
from tooltrial.system.errors import InputError

ABSENT: Any = object()
_PLACEHOLDER = re.compile(r"\{(question|id)\}")


def check_request(spec: AgentSpec) -> None:
    if spec.request is None:
        return
    try:
        text = json.dumps(spec.request, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The agent's request must be JSON data: {error}.") from None
    if not _PLACEHOLDER.search(text):
        raise InputError(
            "The agent's request has no {question}, so every task would ask the same. "
            'In YAML, put it in quotes: "{question}".'
        )


def question_of(episode: Episode) -> str:
    return episode.trial.messages[-1].text


def filled(template: Any, episode: Episode) -> Any:
    """Fills strings, not JSON text, and in one pass: whatever the question holds, it stays data."""
    if isinstance(template, str):
        values = {"question": question_of(episode), "id": episode.trial.task_id}
        return _PLACEHOLDER.sub(lambda match: values[match[1]], template)
    if isinstance(template, dict):
        return {key: filled(value, episode) for key, value in template.items()}
    return [filled(item, episode) for item in template] if isinstance(template, list) else template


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

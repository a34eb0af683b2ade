"""Names for the model: legal on every provider, and unique in an arm."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence

from tooltrial.records.tools import ToolDefinition

_MAX_LENGTH = 64
_ILLEGAL = re.compile(r"[^a-zA-Z0-9_-]")


def with_aliases(tools: Sequence[ToolDefinition]) -> list[ToolDefinition]:
    """A tool keeps its name where it can. Else it gets its server's name in front and, failing that, a hash behind."""
    name_counts = Counter(tool.name for tool in tools)
    wishes = [
        _ILLEGAL.sub("_", tool.name if name_counts[tool.name] == 1 else f"{tool.server}_{tool.name}") for tool in tools
    ]
    wish_counts = Counter(wishes)
    aliased = []
    for tool, wish in zip(tools, wishes, strict=True):
        is_own_name = wish == tool.name
        is_granted = (is_own_name or wish_counts[wish] == 1) and 0 < len(wish) <= _MAX_LENGTH
        aliased.append(tool.model_copy(update={"alias": wish if is_granted else _with_hash(wish, tool)}))
    return aliased


def _with_hash(wish: str, tool: ToolDefinition) -> str:
    digest = hashlib.sha256(json.dumps([tool.server, tool.name]).encode()).hexdigest()[:8]
    return f"{wish[: _MAX_LENGTH - len(digest) - 1]}_{digest}"

"""Warnings of what a server had for the model, and the model did not get."""

from collections.abc import Iterable

from tooltrial.records.tools import ServerInfo
from tooltrial.system.terminal import one_line


def server_warnings(servers: Iterable[ServerInfo]) -> list[str]:
    """Each once, though several arms have the server."""
    warnings = []
    for server in servers:
        warnings += server.warnings
        if server.has_resources:
            warnings.append(f"The server '{server.name}' has resources, which the model does not get: only its tools.")
    return list(dict.fromkeys(warnings))


def unseen_warning(tools: Iterable[str], what: str) -> str:
    """`what` is one of a call's `unseen`."""
    return f"{one_line(', '.join(tools))} returned {what}. A placeholder stands in for it."

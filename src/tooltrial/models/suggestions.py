"""Full ids for the short names that people type, such as those that mcp-bench takes."""

import re

_CLAUDE = "anthropic:claude-{0} or bedrock:us.anthropic.claude-{0}"
_FULL_IDS = {
    r"claude.*haiku": _CLAUDE.format("haiku-5-5"),
    r"claude.*opus": _CLAUDE.format("opus-5-5"),
    r"claude": _CLAUDE.format("sonnet-5-5"),
    r"mi[sx]tral": "bedrock:mistral.mistral-large-3-675b-instruct",
    r"nova": "bedrock:us.amazon.nova-lite-v1:0",
}


def suggestion_for(name: str) -> str:
    """A sentence led by a space; empty where no provider comes to mind."""
    if name.lower().startswith("gemini"):
        return f" Try google:{name}."
    found = (ids for start, ids in _FULL_IDS.items() if re.match(start, name, re.IGNORECASE))
    return next((f" Try a current model of that family: {ids}." for ids in found), "")

"""Separates a reply from the thinking that some models write into it."""

import re

_TAG = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]", re.IGNORECASE)


def without_thinking(text: str) -> str:
    """A tag that never closes takes the rest; one that never opened (the template did) takes all before it."""
    kept: list[str] = []
    start: int | None = 0
    for tag in _TAG.finditer(text):
        if tag[1]:
            if start is not None:
                kept.clear()
            start = tag.end()
        elif start is not None:
            kept.append(text[start : tag.start()])
            start = None
    if start is not None:
        kept.append(text[start:])
    return "\n".join(kept)

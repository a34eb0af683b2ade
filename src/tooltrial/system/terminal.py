"""Other people's text, made safe to print."""

import re

from tooltrial.system.redaction import clip, redact

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, so that no escape sequence acts. Tabs and newlines stay."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], text)


def one_line(text: str, width: int = 120) -> str:
    """Masked, printable text on one line of at most `width` characters."""
    line = printable(" ".join(redact(clip(text, width * 8)).split()))
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"

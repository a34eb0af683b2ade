"""Lines for a person to read. Other people's text is never markup, and never holds a secret."""

import json
import sys

from rich.console import Console
from rich.text import Text

from tooltrial.records.trial import ToolCall
from tooltrial.runner.progress import Progress
from tooltrial.system.redaction import redact, redact_message
from tooltrial.system.terminal import one_line, printable


def stdout_console() -> Console:
    """Bound to the real stdout, which a command keeps for results while tools print elsewhere."""
    return Console(file=sys.stdout, highlight=False)


def say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(redact(text)), style=style), soft_wrap=True)


def call_text(call: ToolCall) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.args.items())
    return one_line(redact(f"{call.tool}({arguments if call.malformed is None else call.malformed})"), 200)


def result_text(call: ToolCall) -> str:
    seconds = "" if call.seconds is None else f"  ({call.seconds * 1000:,.0f} ms)"
    return one_line(redact(call.result), 200) + seconds


class Notices(Progress):
    """Prints notices and warnings on stderr."""

    def __init__(self) -> None:
        self.console = Console(file=sys.stderr, highlight=False)

    def notice(self, text: str) -> None:
        say(self.console, redact_message(text))

    def warning(self, text: str) -> None:
        say(self.console, f"Warning: {redact_message(text)}", "yellow")

"""The errors that reach a user as one sentence, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


class TooltrialError(Exception):
    """A failure whose message names its cause."""

    exit_status = 3


class InputError(TooltrialError):
    """Bad input or settings."""

    exit_status = 2


class RunError(TooltrialError):
    """The run could not go on."""


def root_cause(error: BaseException) -> BaseException:
    """The first real exception inside nested exception groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    """One line for an exception of any kind."""
    cause = root_cause(error)
    if isinstance(cause, TooltrialError):
        return str(cause)
    return f"{type(cause).__name__}: {cause}" if str(cause) else type(cause).__name__


def describe_invalid(error: ValidationError) -> str:
    """Pydantic's findings by field, without the values, which may be secrets."""
    findings = []
    for finding in error.errors()[:5]:
        field = ".".join(str(part) for part in finding["loc"])
        message = "unknown name" if finding["type"] == "extra_forbidden" else finding["msg"]
        message = message.removeprefix("Value error, ")
        findings.append(f"{field}: {message}" if field else message)
    return "; ".join(findings)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, led by a space; empty when none is near."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""

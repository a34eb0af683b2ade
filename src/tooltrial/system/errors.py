"""The errors that reach a user as one sentence, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from tooltrial.system.findings import Place, either, kind_wanted, locate, rule_broken, schema_rule_broken, show_place

if TYPE_CHECKING:
    import jsonschema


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
    if isinstance(cause, ValidationError):
        return f"Bad {cause.title}: {describe_invalid(cause)}"
    return f"{type(cause).__name__}: {cause}" if str(cause) else type(cause).__name__


def describe_invalid(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """Pydantic's findings by place. With the model that was validated, an unknown name gets a suggestion."""
    kinds: dict[Place, list[str]] = {}
    rules: dict[Place, str] = {}
    for finding in error.errors()[:100]:
        place, known = locate(finding, model)
        if kind := kind_wanted(finding):
            kinds.setdefault(place, []).append(kind)
        else:
            near = get_close_matches(str(place[-1]), known, n=1) if finding["type"] == "extra_forbidden" else []
            rules.setdefault(place, rule_broken(finding) + (f" (did you mean '{near[0]}'?)" if near else ""))
    for place, wanted in kinds.items():
        # Of a union's members, only the one that the value was meant for has more to say than its type.
        deeper = [*rules, *(other for other in kinds if other != place)]
        if not any(other[: len(place)] == place for other in deeper):
            rules[place] = f" must be {either(wanted)}"
    findings = (show_place(place) + rule for place, rule in list(rules.items())[:5])
    return "; ".join(finding.removeprefix("it: ") for finding in findings)


def describe_mismatch(error: "jsonschema.ValidationError | jsonschema.SchemaError") -> str:
    """Where a value breaks a JSON Schema, and how."""
    return f"{show_place(list(error.absolute_path))} {schema_rule_broken(error)}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, led by a space; empty when none is near."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""

"""Scorers that need neither labels nor a judge. Neither applies to a trial without calls."""

import json
from collections.abc import Sequence
from functools import lru_cache

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.calls.arguments import same_arguments
from tooltrial.eval_functions.calls.pairing import definition_of, schema_of
from tooltrial.eval_functions.wording import as_json, listing, shorten, show_calls
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall, Trial
from tooltrial.system.errors import describe, describe_mismatch

# After any other status the call never got its reply, so sending it again is a retry.
_SETTLED = ("ok", "error", "malformed", "unknown_tool")


class _CannotCheck(Exception):
    pass


@lru_cache(maxsize=512)
def _validator(schema_json: str) -> Validator:
    schema = json.loads(schema_json)
    kind = validator_for(schema, default=Draft202012Validator)
    kind.check_schema(schema)
    return kind(schema, registry=Registry())  # an empty registry fetches no remote $ref


def _argument_fault(call: ToolCall, tools: Sequence[ToolDefinition]) -> str | None:
    if call.malformed is not None:
        return "its arguments are malformed"
    if call.status == "unknown_tool":
        return "there is no such tool"
    definition = definition_of(call, tools)
    if definition is None:
        raise _CannotCheck("its schema is not known")
    try:
        error = best_match(_validator(as_json(definition.input_schema)).iter_errors(call.args))
    except SchemaError as failure:
        raise _CannotCheck(f"its schema cannot be used ({shorten(describe_mismatch(failure))})") from None
    except Exception as failure:  # a server's schema can be broken in any way
        raise _CannotCheck(f"its schema cannot be used ({shorten(describe(failure).splitlines()[0])})") from None
    return None if error is None else shorten(describe_mismatch(error))


def _valid_arguments(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if not trial.calls:
        return None
    faults, unchecked = [], []
    for call in trial.calls:
        try:
            if fault := _argument_fault(call, context.tools):
                faults.append(f"{shorten(call.tool)}: {fault}.")
        except _CannotCheck as cause:
            unchecked.append(f"{shorten(call.tool)} was not checked: {cause}.")
    checked = len(trial.calls) - len(unchecked)
    details = listing([*faults, *dict.fromkeys(unchecked)], " ")
    if not checked:
        return Score(value=None, reason=details)
    valid = checked - len(faults)
    return Score(value=valid / checked, reason=f"{valid} of {checked} calls fit their schema. {details}".strip())


def _redundant_calls(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    """A call is redundant when an earlier one had the same tool, arguments and result. So polling is not."""
    if not trial.calls:
        return None
    seen: dict[tuple[str, str, str | None, str], list[ToolCall]] = {}
    repeats: list[ToolCall] = []
    for call in trial.calls:
        if call.status in _SETTLED and not call.fault:
            alike = seen.setdefault((call.server, call.tool, call.malformed, call.result), [])
            schema = schema_of(call, context.tools)
            is_repeat = any(same_arguments(earlier.args, call.args, schema) for earlier in alike)
            (repeats if is_repeat else alike).append(call)
    if not repeats:
        return Score(value=1.0, reason="No call repeats an earlier one.")
    reason = f"{len(repeats)} of {len(trial.calls)} calls repeat an earlier one: {show_calls(repeats)}."
    return Score(value=1 - len(repeats) / len(trial.calls), reason=reason)


valid_arguments = Scorer("valid_arguments", _valid_arguments)
redundant_calls = Scorer("redundant_calls", _redundant_calls)

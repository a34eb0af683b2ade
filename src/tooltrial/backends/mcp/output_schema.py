"""Checks a result against its tool's output schema, which is compiled once and not on every call."""

from functools import cached_property
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from tooltrial.system.errors import describe


class OutputSchema:
    def __init__(self, schema: dict[str, Any] | None) -> None:
        self._schema = schema

    @cached_property
    def _validator(self) -> Validator:
        assert self._schema is not None
        # An empty registry: a remote $ref is never fetched.
        return validator_for(self._schema, default=Draft202012Validator)(self._schema, registry=Registry())

    def mismatch(self, structured: Any) -> str | None:
        if self._schema is None:
            return None
        if structured is None:
            return "The tool has an output schema, but returned no structured content."
        try:
            error = next(self._validator.iter_errors(structured), None)
        except Exception as broken:
            return f"The tool's output schema cannot be used: {describe(broken)}"
        return f"The result does not match the tool's output schema: {error.message}" if error else None

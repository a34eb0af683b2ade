"""Typed `--set KEY=VALUE` settings."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from tooltrial.system.errors import InputError, describe_invalid, did_you_mean


class TypedSettings(BaseModel):
    """Subclass with one field per setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, settings: Mapping[str, str]) -> Self:
        known = cls.model_fields
        for name in settings:
            if name not in known:
                raise InputError(f"Unknown setting '{name}'.{did_you_mean(name, known)} Known: {', '.join(known)}.")
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise InputError(f"Bad setting: {describe_invalid(error, cls)}") from None

"""The base of the records that a program builds itself, such as an Experiment."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticCustomError

from tooltrial.system.errors import InputError, describe_invalid

if TYPE_CHECKING:  # a type checker would lose sight of the constructor's arguments
    Checked = BaseModel
else:

    class _Invalid(InputError, ValidationError):
        """Programs that catch pydantic's error still do."""

        model = None

        def __str__(self):
            return f"Bad {self.title}: {describe_invalid(self, self.model)}"

    class _Explaining(type(BaseModel)):
        """Not an `__init__`, which pydantic would also call for every record that it reads."""

        def __call__(cls, /, *args, **fields):
            try:
                return super().__call__(*args, **fields)
            except ValidationError as error:
                findings = [
                    {**one, "type": PydanticCustomError(one["type"], one["msg"], one.get("ctx"))}
                    for one in error.errors()
                ]
                invalid = _Invalid.from_exception_data(error.title, findings, hide_input=True)
                invalid.model = cls
                raise invalid from None

    class Checked(BaseModel, metaclass=_Explaining):
        """Its constructor raises an InputError."""

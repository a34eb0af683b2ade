"""What a workspace task says beside its question: how its folder is made, checked and solved."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tooltrial.envs.task_files.field_names import folded
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError, describe_invalid
from tooltrial.system.redaction import redact_message, remember_setting
from tooltrial.system.sandbox import MAX_COMMAND_BYTES
from tooltrial.system.terminal import one_line

_ON_GITHUB = re.compile(r"\w[\w.-]*/[\w.-]+")
_URL = re.compile(r"(https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:")
# Two published rows list a line of pytest's progress among their tests.
_PROGRESS = re.compile(r"\[ *\d+%\]")


def _from_json(value: Any) -> Any:
    """SWE-bench's lists are JSON text, and so is any list or mapping in a table."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError("it is text, but not JSON") from None


def _inside_the_folder(files: dict[str, str]) -> dict[str, str]:
    paths = {PurePosixPath(name): name for name in files}
    if len(paths) < len(files):
        raise ValueError("two of its paths name one file")
    for path, name in paths.items():
        if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts) or re.search(r"\0|/$", name):
            raise ValueError(f"'{one_line(name)}' must be a file's relative path, without '..' or '.git'")
        if not paths.keys().isdisjoint(path.parents):
            raise ValueError(f"'{one_line(name)}' lies inside another file")
    return {str(path): files[name] for path, name in paths.items()}


Files = Annotated[dict[str, str], BeforeValidator(_from_json), AfterValidator(_inside_the_folder)]
Tests = Annotated[list[str], BeforeValidator(_from_json)]


class TaskSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    files: Files = {}
    repo: str = ""
    base_commit: str = Field(default="", pattern=r"^\w[\w./~^+-]*$", coerce_numbers_to_str=True)
    setup: str = Field(default="", max_length=MAX_COMMAND_BYTES)
    check: str = Field(default="", max_length=MAX_COMMAND_BYTES)
    check_files: Files = {}
    test_patch: str = ""
    fail_to_pass: Tests = Field(default=[], alias="FAIL_TO_PASS")
    pass_to_pass: Tests = Field(default=[], alias="PASS_TO_PASS")
    patch: str = ""
    solution: str = Field(default="", max_length=MAX_COMMAND_BYTES)
    """A command that solves the task, in place of a gold patch or after it."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.repo) != bool(self.base_commit):
            raise ValueError("'repo' and 'base_commit' go together")
        return self

    @property
    def tests(self) -> list[str]:
        listed = dict.fromkeys([*self.fail_to_pass, *self.pass_to_pass])
        return [test for test in listed if not _PROGRESS.fullmatch(test)]

    @property
    def has_check(self) -> bool:
        return bool(self.check or self.tests)

    @property
    def has_gold(self) -> bool:
        return bool(self.patch or self.solution)

    @property
    def source(self) -> str:
        """Where git finds the repository. SWE-bench names one as `owner/name`."""
        if _URL.match(self.repo):
            return self.repo
        if _ON_GITHUB.fullmatch(self.repo) and not Path(self.repo).is_dir():
            return f"https://github.com/{self.repo}.git"
        return str(Path(self.repo).expanduser().resolve())


_NAMES = [field.alias or name for name, field in TaskSpec.model_fields.items()]


def spec_of(task: Task) -> TaskSpec:
    given = {name: value for name, value in (task.metadata | {"check": task.check}).items() if value not in (None, "")}
    for name in given.keys() - _NAMES:
        # Ignoring `checkFiles` would fail every trial, and ignoring `pass_to_pass` would pass too many.
        if meant := next((known for known in _NAMES if folded(known) == folded(name)), None):
            raise InputError(f"Task '{one_line(task.id)}': write '{one_line(name)}' as '{meant}'.")
    try:
        spec = TaskSpec.model_validate(given)
    except ValidationError as error:
        raise InputError(f"Task '{one_line(task.id)}': {describe_invalid(error, TaskSpec)}.") from None
    remember_setting("repo", spec.repo)
    return spec


def as_loaded(task: Task, beside: Path) -> Task:
    """A repository's path is relative to the task file, and its name is the default group."""
    spec = spec_of(task)
    if not spec.repo:
        return task
    local = beside / spec.repo
    repo = str(local.resolve()) if not _URL.match(spec.repo) and local.is_dir() else spec.repo
    return task.model_copy(
        update={"group": task.group or redact_message(spec.repo), "metadata": task.metadata | {"repo": repo}}
    )

"""The user's `--hooks` file: `setup(task)`, `check(task, trial)` and `teardown(task)`."""

import ast
import asyncio
import inspect
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from tooltrial.envs.task_files.field_names import folded
from tooltrial.eval_functions import user_scorers
from tooltrial.records.experiment import FilePath
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial
from tooltrial.servers.portable.connections import sharing_connections
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError, TooltrialError, describe
from tooltrial.system.python_files import place_of
from tooltrial.system.user_modules import load_module

_PARAMETERS = {"setup": ["task"], "check": ["task", "trial"], "teardown": ["task"]}
_SECONDS_AFTER_INTERRUPT = 5.0


class HookFailed(TooltrialError):
    """Its cause is what the hook raised."""


class Hooks:
    def __init__(self, file: FilePath) -> None:
        self._file = str(file)
        if not self._file.endswith(".py"):
            raise InputError(f"--hooks takes a Python file, whose name ends in .py, not {file}.")
        with sharing_connections(Path(file)):
            found = vars(load_module(self._file, "hooks"))
        self.functions: dict[str, Callable[..., object]] = {name: found[name] for name in _PARAMETERS if name in found}
        for name, function in found.items():
            if inspect.isfunction(function) and folded(name) in _PARAMETERS.keys() - found.keys():
                raise InputError(f"{file} defines '{name}', which would never run. Name it '{folded(name)}'.")
        if not self.functions:
            raise InputError(f"{file} defines none of setup(task), check(task, trial) and teardown(task).")
        for name, function in self.functions.items():
            if not _can_take(function, _PARAMETERS[name]):
                signature = f"{name}({', '.join(_PARAMETERS[name])})"
                raise InputError(f"In {file}, '{name}' must be a function {signature}, and one without yield.")
        if _check_returns_nothing(Path(file)):
            raise InputError(f"In {file}, 'check' returns nothing, so it passes no trial. End it with `return True`.")

    async def check(self, task: Task, trial: Trial) -> Score | None:
        try:
            outcome = await self.run("check", task, trial)
        except HookFailed as failure:
            if isinstance(failure.__cause__, AssertionError):
                return Score(value=False, reason=str(failure))
            raise
        return None if outcome is None else user_scorers.as_score("The check hook", outcome)

    async def run(self, name: str, *records: BaseModel) -> object:
        """After Ctrl-C a teardown still ends. Another hook gets a moment, so that the teardown does not overtake it."""
        if name not in self.functions:
            return None
        running = asyncio.create_task(self._run(name, [record.model_copy(deep=True) for record in records]))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            await asyncio.wait([running], timeout=None if name == "teardown" else _SECONDS_AFTER_INTERRUPT)
            running.cancel()
            raise

    async def _run(self, name: str, records: list[BaseModel]) -> object:
        limit = asyncio.timeout(user_scorers.TIMEOUT)
        try:
            async with limit:
                outcome = await in_thread(lambda: self.functions[name](*records))
                return await outcome if inspect.isawaitable(outcome) else outcome
        except (Exception, SystemExit) as error:
            cause = f"took more than {user_scorers.TIMEOUT:g} s." if limit.expired() else f"raised {describe(error)}"
            raise HookFailed(f"The {name} hook ({place_of(error, self._file)}) {cause}") from error


def _check_returns_nothing(file: Path) -> bool:
    """As one does that is written like a test, with asserts alone. Only its failures would be graded."""
    return any(
        not any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
        for function in ast.parse(file.read_bytes()).body
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and function.name == "check"
    )


def _can_take(function: Callable[..., object], parameters: list[str]) -> bool:
    try:
        inspect.signature(function).bind(*parameters)
    except (TypeError, ValueError):
        return False
    return not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function))

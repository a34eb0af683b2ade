"""Runs a model's code in Monty: a Python in a process of its own, which reaches only the functions it is given."""

import ast
import json
import warnings
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic_monty import AsyncSnapshot, ExternalResult, ResourceLimits

MAX_SECONDS = 5.0
MAX_MEMORY = 128 * 2**20
MAX_CALLS = 100
MAX_CHARACTERS = 1_000_000
"""Of what it prints, of its value, and of the arguments of one call."""
_MAX_CODE_CHARACTERS = 100_000

Answer = Callable[[str, Sequence[Any], Mapping[str, Any]], Awaitable[Any]]


class CodeFailed(Exception):
    """From an `Answer`, it is raised in the code as a RuntimeError."""


async def run_code(code: str, functions: Collection[str], answer: Answer, seconds: float) -> str:
    """What the code printed, and its last value. `seconds` stands still while a function is answered."""
    from pydantic_monty import AsyncMonty, CollectString, MontyError, MontyRuntimeError, MontySyntaxError

    _refuse_unfit(code)
    printed = CollectString(MAX_CHARACTERS)
    limits: ResourceLimits = {"max_feed_duration_secs": seconds, "max_memory": MAX_MEMORY, "max_total_sleep_secs": 0}
    try:
        async with AsyncMonty() as pool, pool.checkout(limits=limits) as session:
            stand_ins = {name: _stand_in(name) for name in functions}
            paused = await session.feed_start(code, external_lookup=stand_ins, print_callback=printed)
            value = await _to_the_end(paused, functions, answer)
    except MontyError as error:
        told = error.display() if isinstance(error, MontyRuntimeError | MontySyntaxError) else str(error)
        raise CodeFailed(f"{told}\nIt had printed:\n{printed.output}" if printed.output else told) from None
    last = "" if value is None else value if isinstance(value, str) else as_json(value)
    return (printed.output + last).removesuffix("\n")


def as_json(value: object) -> str:
    """Written piece by piece, since a list that holds another many times over is small only in memory."""
    encoder = json.JSONEncoder(ensure_ascii=False, default=lambda odd: list(odd) if isinstance(odd, set) else str(odd))
    pieces, size = [], 0
    try:
        for piece in encoder.iterencode(value):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_CHARACTERS:
                raise ValueError(f"it has over {MAX_CHARACTERS:,} characters")
    except (TypeError, ValueError, RecursionError) as error:
        raise CodeFailed(f"a value cannot leave the code as JSON: {error}") from None
    return "".join(pieces)


async def _to_the_end(paused: "AsyncSnapshot", functions: Collection[str], answer: Answer) -> Any:
    """Monty would make a coroutine function one to await. Answered from here, each is a plain function."""
    from pydantic_monty import AsyncFunctionSnapshot, MontyComplete

    calls = 0
    while not isinstance(paused, MontyComplete):
        if not isinstance(paused, AsyncFunctionSnapshot) or paused.function_name not in functions:
            paused = await paused.resume_auto()
            continue
        if (calls := calls + 1) > MAX_CALLS:
            raise CodeFailed(f"the code was stopped after {MAX_CALLS} calls, which is the limit for one run.")
        result: ExternalResult
        try:
            result = {"return_value": await answer(paused.function_name, paused.args, paused.kwargs)}
        except CodeFailed as failure:
            result = {"exception": RuntimeError(str(failure))}
        paused = await paused.resume(result)
    return paused.output


def _stand_in(name: str) -> Callable[[], None]:
    """For code that names a function before it calls it, as in `root = sqrt`."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _refuse_unfit(code: str) -> None:
    """Monty has a few harmless modules, but which ones changes with its version. So that runs compare, none is lent."""
    if len(code) > _MAX_CODE_CHARACTERS:
        raise CodeFailed(f"the code has {len(code):,} characters; the limit is {_MAX_CODE_CHARACTERS:,}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # Monty says what is wrong
    if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree)):
        raise CodeFailed("ImportError: the code cannot import modules. Use built-ins and the listed functions.")

"""Offers the tools as Python functions, and one tool that runs code."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from tooltrial.backends.code.functions import Function, functions_of
from tooltrial.backends.code.interpreter import MAX_SECONDS, CodeFailed, run_code
from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.backends.wrappers.aliased import call_for
from tooltrial.backends.wrappers.cut import cut
from tooltrial.backends.wrappers.searched import refuse_unoffered
from tooltrial.records.conditions import STEPS
from tooltrial.records.messages import CallRequest
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import CALL_ENDS, NO_OUTPUT, ToolCall
from tooltrial.system.clock import Clock

RUN_CODE = "run_code"
_DESCRIPTION = (
    "Run Python code. You get back what it prints, and the value of its last line. It has no imports, files or "
    "network, and keeps no variables from one run to the next. It can call the functions below. Each returns its "
    "result, already parsed if that is JSON, or raises RuntimeError."
)
_SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}


class _TrialEnds(Exception):
    """A call met a failure that no code may catch."""


class Coded(Wrapper):
    def __init__(self, inner: Toolbox, tool_timeout: float, *, in_turns: bool) -> None:
        """`in_turns` runs one piece of code at a time, so that its calls have numbers that no race decides."""
        super().__init__(inner)
        self._seconds = min(MAX_SECONDS, tool_timeout)
        self._turn = asyncio.Lock() if in_turns else nullcontext()

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        self._functions = functions_of(tools)
        return [code_tool(self._functions)]

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if call.server != STEPS:
            is_hidden = any(call.alias in (name, one.tool.alias) for name, one in self._functions.items())
            refuse_unoffered(call, is_hidden, f"Call the functions from code, with {RUN_CODE}.")
        elif not isinstance(code := call.args.get("code"), str) or not code.strip():
            call.status, call.result = "error", "Error: give the code, as text."
        else:
            started = clock.elapsed
            try:
                async with self._turn:
                    await self._run(code, call, meta, clock)
            finally:
                _add_times(call, clock.elapsed - started)

    async def _run(self, code: str, step: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        functions = self._functions

        async def answer(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
            function = functions[name]
            arguments = function.arguments(args, keywords)
            request = CallRequest(id=f"{step.id}.{len(step.made) + 1}", name=function.tool.alias, args=arguments)
            call = call_for(request, [function.tool], step.backend)
            call.turn, call.step = step.turn, step.id
            step.made.append(call)
            await self.inner.call(call, meta, clock)
            if call.status in CALL_ENDS:
                raise _TrialEnds
            if call.status != "ok":
                raise CodeFailed(call.result.removeprefix("Error: "))
            return function.value_of(call.result)

        try:
            output = await run_code(code, functions, answer, self._seconds)
            step.status, step.result = "ok", cut(output) if output.strip() else NO_OUTPUT
        except CodeFailed as failure:
            step.status, step.result = "error", cut(f"Error: {failure}")
        except _TrialEnds:
            step.status, step.result = step.made[-1].status, step.made[-1].result


def code_tool(functions: Mapping[str, Function]) -> ToolDefinition:
    description = "\n\n".join([_DESCRIPTION, *(function.stub() for function in functions.values())])
    return ToolDefinition(name=RUN_CODE, alias=RUN_CODE, server=STEPS, description=description, input_schema=_SCHEMA)


def _add_times(step: ToolCall, seconds: float) -> None:
    """The code's own time counts as a tool's, and that of its calls in their parts."""
    sent = [call for call in step.made if call.seconds is not None]
    step.queued_seconds = sum(call.queued_seconds for call in sent)
    step.seconds = max(0.0, seconds - step.queued_seconds)
    if all(call.server_seconds is not None for call in sent):
        transport = sum((call.seconds or 0.0) - (call.server_seconds or 0.0) for call in sent)
        step.server_seconds = max(0.0, step.seconds - transport)

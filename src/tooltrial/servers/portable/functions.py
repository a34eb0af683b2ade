"""A function or a LangChain tool, as a function of just those arguments that the model gives."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, get_args, get_origin

from tooltrial.servers.portable.contents import Unfit, Warn, function_of, is_a, is_langchain_tool

_CALL_ID = "call"
_KNOWN: dict[str, Any] = {"InjectedToolCallId": _CALL_ID, "RunnableConfig": {"configurable": {}}}
_MARKS = (*_KNOWN, "InjectedToolArg", "ToolRuntime")


@dataclass(frozen=True)
class Function:
    name: str
    description: str | None
    run: Callable[..., Any]
    schema: dict[str, Any] | None = None
    """A LangChain tool's. It checks its own arguments, and `run` takes them as the dict `arguments`."""


def as_function(name: str, tool: Any, warn: Warn) -> Function:
    injected = _injected(function_of(tool))
    if is_langchain_tool(tool) and inspect.isclass(tool.args_schema):
        injected |= _injected(tool.args_schema)
    required = {key: mark for key, (mark, is_required) in injected.items() if is_required}
    unknown = {key: None for key, mark in required.items() if mark not in _KNOWN}
    if unknown:
        warn(f"The tool '{name}' gets None for {', '.join(unknown)}, which only your own agent can inject.")
    if is_langchain_tool(tool):
        return Function(name, tool.description, _runner(tool, injected, unknown), _schema_of(tool))
    values = {key: _KNOWN.get(mark) for key, mark in required.items()}
    return Function(name, inspect.getdoc(tool), _without(tool, injected, values) if injected else tool)


@contextmanager
def converting(name: str, title: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, Unfit) else f"{type(error).__name__}: {error}"
        raise Unfit(f"{name}() in {title} cannot be a tool: {cause.splitlines()[0]}") from None


def refuse_variadic(name: str, function: Callable[..., Any]) -> None:
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD, parameter.POSITIONAL_ONLY):
            raise Unfit(
                f"The tool '{name}' takes '{parameter}', a {parameter.kind.description} parameter. "
                "A model can only pass parameters that have names: list each one."
            )


def _injected(function: Callable[..., Any]) -> dict[str, tuple[str, bool]]:
    """The parameters that LangChain hides from a model: how each is marked, and whether it needs a value."""
    try:
        parameters = inspect.signature(function, eval_str=True).parameters
    except (NameError, AttributeError, TypeError, ValueError):  # hints for the type checker alone, or a built-in
        return {}
    found = {}
    for name, parameter in parameters.items():
        classes = set(_classes_in(parameter.annotation))
        if mark := next((mark for mark in _MARKS if mark in classes), None):
            found[name] = mark, parameter.default is parameter.empty
    return found


def _classes_in(hint: Any) -> Iterator[str]:
    kind = get_origin(hint) or hint
    for base in (kind if isinstance(kind, type) else type(kind)).__mro__:
        if str(base.__module__).startswith(("langchain", "langgraph")):
            yield base.__name__
    for inner in get_args(hint):
        yield from _classes_in(inner)


def _without(function: Callable[..., Any], hidden: Iterable[str], values: dict[str, Any]) -> Callable[..., Any]:
    def blocking(**arguments: Any) -> Any:
        return function(**arguments, **values)

    async def waiting(**arguments: Any) -> Any:
        return await function(**arguments, **values)

    run: Any = wraps(function)(waiting if inspect.iscoroutinefunction(function) else blocking)
    whole = inspect.signature(function, eval_str=True)
    run.__signature__ = whole.replace(parameters=[one for one in whole.parameters.values() if one.name not in hidden])
    return run  # type: ignore[no-any-return]


def _schema_of(tool: Any) -> dict[str, Any]:
    if tool.args_schema is None and is_a(tool, "langchain_core", "Tool"):  # it takes one string
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    schema = tool.tool_call_schema
    parameters = schema if isinstance(schema, dict) else schema.model_json_schema()
    return {key: value for key, value in parameters.items() if key != "description"}


def _runner(tool: Any, hidden: Iterable[str], unknown: dict[str, None]) -> Callable[..., Any]:
    if unknown and not isinstance(tool.args_schema, dict):
        from pydantic import create_model  # LangChain brings it

        checked = tool.get_input_schema()
        fields: dict[str, Any] = dict.fromkeys(unknown, (Any, None))
        tool = tool.model_copy(update={"args_schema": create_model(checked.__name__, __base__=checked, **fields)})

    def request(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        given = {key: value for key, value in arguments.items() if key not in hidden}
        call = {"type": "tool_call", "id": _CALL_ID, "name": tool.name, "args": given | unknown}
        return call, {"callbacks": []}  # the agent has told them of this call

    def blocking(arguments: dict[str, Any]) -> Any:
        return _result_of(tool.invoke(*request(arguments)))

    async def waiting(arguments: dict[str, Any]) -> Any:
        return _result_of(await tool.ainvoke(*request(arguments)))

    is_async = tool.coroutine if hasattr(tool, "coroutine") else tool._arun.__qualname__ != "BaseTool._arun"
    return waiting if is_async else blocking


def _result_of(message: Any) -> Any:
    text = str(message.text() if inspect.ismethod(message.text) else message.text)  # a method before LangChain 1
    if message.status == "error":
        raise RuntimeError(text)
    return text or message.content

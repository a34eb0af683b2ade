"""Turns an agent's trace into a task and a trial, with its model turns and tool calls."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, get_args

from tooltrial.agents.deployed.exceptions import end_of
from tooltrial.agents.deployed.reported_calls import conversation, reported_call, result_text
from tooltrial.models.prices import cost_of
from tooltrial.online.messages import Request, Said, Side, data_of, last_text, messages_of, text_of, tools_of
from tooltrial.online.spans import Span, Tree
from tooltrial.records.messages import Message
from tooltrial.records.task import Task
from tooltrial.records.trial import End, Timing, ToolCall, Trial, Turn
from tooltrial.records.usage import Price, Spend, Usage
from tooltrial.runner.planning.arms import AGENT_ARM
from tooltrial.system.redaction import redact_message

NO_QUESTION = "(the trace does not show the question)"
_PROVIDERS = {"aws.bedrock": "bedrock", "aws": "bedrock", "amazon_bedrock": "bedrock", "azure.ai.openai": "azure"}
_PROVIDERS |= dict.fromkeys(("gcp.gemini", "gcp.gen_ai", "google_genai"), "google")
_COUNTS = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    "cache_read_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
    "cache_write_tokens": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
}


@dataclass
class _Steps:
    turns: list[Turn] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    unreported: set[str] = field(default_factory=set)
    replies: list[Said] = field(default_factory=list)
    """Of the last turn."""


def assemble(tree: Tree, prices: Mapping[str, Price], *, was_cut: bool = False) -> tuple[Task, Trial] | None:
    """None for a trace in which no agent ran. The same spans give the same trial, with the same id."""
    models = tree.outermost("model")
    if not (models or tree.outermost("agent") or (tree.outermost("chain") and tree.outermost("tool"))):
        return None
    outer = tree.outermost("agent", "chain", "model")
    first, last = outer[0], max(outer, key=lambda span: span.end)
    end, error = _end_of(tree, last, was_cut)
    steps = _steps_of(tree, prices, has_failed=end != "answered")
    question = _framed_text(tree, first, "input")
    if question is None and models:
        question = last_text(messages_of(models[0], "input"), "input")
    answer = _answer(tree, last, steps) if end == "answered" else None
    if question is None or (answer is None and end == "answered"):
        steps.unreported.add("text")
    tools = {tool.name: tool for span in (*models, first) for tool in tools_of(span)}
    task = Task(
        id=first.trace_id,
        question=question or NO_QUESTION,
        group=first.service or None,
        metadata={"trace_id": first.trace_id},
    )
    trial = Trial(
        id="",
        task_id=task.id,
        arm=AGENT_ARM,
        model=steps.turns[0].model if steps.turns else "",
        started_at=datetime.fromtimestamp(first.start / 1e9, UTC),
        end=end,
        error=error and redact_message(error),
        answer=(answer or "") if end == "answered" else None,
        messages=[Message(role="user", text=task.question), *conversation(steps.calls, answer)],
        turns=steps.turns,
        calls=steps.calls,
        timing=Timing(latency=max(0, last.end - first.start) / 1e9) if first.start else None,
        tools=list(tools.values()) or None,
        trace_id=task.id,
        unreported=sorted(steps.unreported),  # type: ignore[arg-type]
    )
    trial.id = hashlib.sha256(trial.model_dump_json().encode()).hexdigest()[:32]
    return task, trial


def _framed_text(tree: Tree, span: Span | None, side: Side) -> str | None:
    """From the spans around the whole of the agent's work. A model's own prompt may be a template around it."""
    while span is not None and span.role != "model":
        if (text := text_of(span, side)) is not None:
            return text
        inner = tree.outermost("agent", "chain", "model", "tool", under=span)
        span = inner[0] if len(inner) == 1 and inner[0].role != "tool" else None
    return None


def _answer(tree: Tree, last: Span, steps: _Steps) -> str | None:
    answer = _framed_text(tree, last, "output")
    if answer is None and steps.replies and not steps.replies[0].requests:
        return steps.replies[0].text
    return answer


def _end_of(tree: Tree, last: Span, was_cut: bool) -> tuple[End, str | None]:
    """A trace that we saw only in part says nothing about the agent, so it is lost, not failed."""
    if was_cut:
        return "harness_error", "The trace was too large, and some of its spans were refused."
    if not tree.is_whole and last.role != "agent" and not _ends_in_an_answer(tree):
        return "harness_error", "The trace is incomplete: its root span has not arrived."
    if last.error is None:
        return "answered", None
    if (named := last.text("tooltrial.end")) in get_args(End):
        return named, last.error  # type: ignore[return-value]
    end = end_of(last.error.partition(":")[0].partition("(")[0])
    models = tree.outermost("model")
    return "model_error" if end == "server_error" and models and models[-1].error else end, last.error


def _ends_in_an_answer(tree: Tree) -> bool:
    """For an agent whose caller reports the root span to some other place."""
    steps = tree.outermost("model", "tool")
    replies = messages_of(steps[-1], "output") if steps and steps[-1].role == "model" else []
    return len({top.parent_id for top in tree.tops}) == 1 and bool(replies) and not replies[0].requests


def _spend_of(span: Span, prices: Mapping[str, Price]) -> Spend:
    provider = span.text("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system").lower()
    name = span.text("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
    model = f"{_PROVIDERS.get(provider, provider)}:{name}"[:300]
    counts = {part: int(text) for part, names in _COUNTS.items() if _is_count(text := span.text(*names))}
    usage = Usage(**counts) if {"input_tokens", "output_tokens"} <= counts.keys() else None
    return Spend(model=model.strip(":"), usage=usage, cost_usd=cost_of(model, usage, prices))


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) <= 12


def _steps_of(tree: Tree, prices: Mapping[str, Price], *, has_failed: bool) -> _Steps:
    """A call shows in the model's reply, in a tool's span, or in both; the next request shows its result."""
    steps, spans = _Steps(), tree.outermost("model", "tool")
    waiting: list[ToolCall] = []
    shows_calls = False
    for span in spans:
        if span.role == "tool":
            _add_run(steps, span, waiting).inner = [_spend_of(s, prices) for s in tree.outermost("model", under=span)]
            shows_calls = True
            continue
        waiting = _without_results(waiting, messages_of(span, "input")) if waiting else []
        steps.replies = messages_of(span, "output")[:1]  # further ones are other choices
        shows_calls = shows_calls or bool(steps.replies)
        for request in (request for said in steps.replies for request in said.requests):
            waiting.append(_add_request(steps, request, turn=len(steps.turns)))
        steps.turns.append(Turn(**dict(_spend_of(span, prices)), seconds=span.seconds))
    if not has_failed:  # asked for and never run: a structured reply, which travels as a call
        never_run = {id(call) for call in waiting if call.malformed is None}
        steps.calls = [call for call in steps.calls if id(call) not in never_run]
    if not shows_calls:
        steps.unreported.add("calls")
    return steps


def _add_request(steps: _Steps, request: Request, turn: int) -> ToolCall:
    call = reported_call(request.name, request.arguments, id=request.id, turn=turn)
    if call.malformed is not None:
        call.status = "malformed"
    if request.arguments is None:
        steps.unreported.add("arguments")
    steps.calls.append(call)
    return call


def _without_results(waiting: list[ToolCall], messages: list[Said]) -> list[ToolCall]:
    results = {call_id: result for said in messages for call_id, result in said.results.items()}
    for call in waiting:
        if call.id in results:
            call.result, call.status = results[call.id], "ok" if call.malformed is None else "malformed"
    return [call for call in waiting if call.id not in results]


def _add_run(steps: _Steps, span: Span, waiting: list[ToolCall]) -> ToolCall:
    name = span.text("gen_ai.tool.name", "tool.name", "traceloop.entity.name") or "(unnamed)"
    arguments, (result, message) = _arguments_of(span), _result_of(span)
    call_id = span.text("gen_ai.tool.call.id", "tool.id") or str(message.get("tool_call_id") or "")
    call = _take_request(waiting, call_id, name, arguments)
    if call is None:
        # A bare input, or a function's positional ones, are not the model's arguments.
        known = arguments if isinstance(arguments, dict) else None
        call = _add_request(steps, Request(call_id or span.span_id, name, known), max(0, len(steps.turns) - 1))
    if result is None and span.error is None:
        steps.unreported.add("results")
    call.tool, call.seconds = name, span.seconds
    call.backend = "mcp" if span.first("mcp.method.name") else ""
    call.result = (span.error or "") if result is None else result_text(result)
    if call.malformed is None:
        call.status = "error" if span.error or message.get("status") == "error" else "ok"
    return call


def _take_request(waiting: list[ToolCall], call_id: str, name: str, arguments: Any) -> ToolCall | None:
    named = [call for call in waiting if call.alias == name]
    fitting = [call for call in waiting if call_id and call.id == call_id]
    found = next(iter(fitting or [call for call in named if call.args == arguments] or named[::-1]), None)
    if found is not None and not fitting and found.args != arguments:  # the earliest of the latest turn
        found = next(call for call in named if call.turn == found.turn)
    waiting[:] = [call for call in waiting if call is not found]
    return found


def _arguments_of(span: Span) -> Any:
    data = data_of(span.first("gen_ai.tool.call.arguments", "input.value", "traceloop.entity.input"))
    if isinstance(data, dict) and span.first("traceloop.span.kind"):  # OpenLLMetry wraps them
        if "input_str" in data:
            return data.get("inputs")
        if data.keys() == {"args", "kwargs"}:
            return None if data["args"] else data["kwargs"]
    return data


def _result_of(span: Span) -> tuple[Any, dict[str, Any]]:
    """The result, and LangChain's ToolMessage where the result came inside one."""
    raw = span.first("gen_ai.tool.call.result", "output.value", "traceloop.entity.output")
    data = data_of(raw)
    if isinstance(data, dict) and span.first("traceloop.span.kind") and data.keys() == {"output", "kwargs"}:
        raw = data = data["output"]
    if isinstance(data, dict):
        for message in (data.get("kwargs"), data.get("data"), data):
            if isinstance(message, dict) and message.get("type") == "tool" and "tool_call_id" in message:
                return message.get("content"), message
    return raw, {}

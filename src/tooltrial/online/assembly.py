"""Turns an agent's trace into a task and a trial."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import get_args

from tooltrial.agents.deployed.exceptions import end_of
from tooltrial.agents.deployed.reported_calls import conversation
from tooltrial.online.messages import Side, last_text, messages_of, text_of, tools_of
from tooltrial.online.spans import Span
from tooltrial.online.steps import Steps, steps_of
from tooltrial.online.tree import Tree
from tooltrial.records.messages import Message
from tooltrial.records.task import Task
from tooltrial.records.trial import End, Timing, Trial
from tooltrial.records.usage import Price
from tooltrial.runner.planning.arms import AGENT_ARM
from tooltrial.system.redaction import redact_message

NO_QUESTION = "(the trace does not show the question)"


def assemble(tree: Tree, prices: Mapping[str, Price], *, was_cut: bool = False) -> tuple[Task, Trial] | None:
    """None for a trace in which no agent ran. The same spans give the same trial, with the same id."""
    models = tree.outermost("model")
    if not (models or tree.outermost("agent") or (tree.outermost("chain") and tree.outermost("tool"))):
        return None
    outer = tree.outermost("agent", "chain", "model")
    first, last = outer[0], max(outer, key=lambda span: span.end)
    end, error = _end_of(tree, last, was_cut)
    steps = steps_of(tree, prices, has_failed=end != "answered")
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


def _answer(tree: Tree, last: Span, steps: Steps) -> str | None:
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

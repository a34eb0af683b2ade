"""Tests a server like an API: each task's expected calls are sent straight to it."""

import json
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

from tooltrial.backends.supervisor import ServerDown
from tooltrial.backends.toolbox import Toolbox
from tooltrial.backends.unseen import unseen_warning
from tooltrial.envs.base import Finding
from tooltrial.eval_functions.answers.scorers import match_answer
from tooltrial.eval_functions.state.holding import Contents
from tooltrial.records.arm import Arm
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.records.trial import ToolCall
from tooltrial.report.numbers import counted
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.runner.running.trials import live_equipment
from tooltrial.system.clock import Clock
from tooltrial.system.terminal import one_line

DRAFTED_BY = "model_labelled_by"
"""The key of a drafted task's metadata that names its writer."""


@dataclass
class Tally:
    findings: list[Finding] = field(default_factory=list)
    sent: list[ToolCall] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The tool of each call that might have changed something."""
    unseen: set[str] = field(default_factory=set)


def callable_arms(opened: OpenArms) -> list[Arm]:
    """A server that asks a model is left alone, since that would spend tokens."""
    arms = [arm for arm in opened.plan.arms.values() if arm.backend and not any(spec.model for spec in arm.servers)]
    # Arms with the same servers are one set-up; over MCP is how its users reach it.
    return list({str(arm.servers): arm for arm in sorted(arms, key=lambda arm: arm.backend == "mcp")}.values())


async def check_expected_calls(opened: OpenArms, allow_writes: bool) -> list[Finding]:
    """Of the tasks that are not stateful."""
    plan, arms = opened.plan, callable_arms(opened)
    tasks = [
        task for task in plan.tasks.values() if any(call.args is not None for call in task.all_expected_calls or [])
    ]
    tally = Tally()
    for arm in arms:
        for task in filterfalse(plan.is_stateful, tasks):
            subject = f"Task '{task.id}'" + (f" on {arm.name}" if len(arms) > 1 else "")
            try:
                async with live_equipment(opened, task, arm) as given:
                    await send_expected(_as_one(task), given.toolbox, subject, tally, allow_writes)
            except ServerDown as down:
                tally.findings.append(Finding("error", subject, str(down)))
    findings = tally.findings
    findings += [Finding("warning", "Results", warning) for warning in sorted(tally.unseen)]
    if tally.sent:
        failed = sum(finding.level == "error" for finding in findings)
        findings.append(Finding("note", "Expected calls", f"{counted(len(tally.sent), 'call')} sent, {failed} failed."))
    if tally.skipped:
        skipped = f"{counted(len(tally.skipped), 'call')} skipped, to tools that are not marked read-only"
        names = one_line(", ".join(dict.fromkeys(tally.skipped)))
        findings.append(Finding("note", "Expected calls", f"{skipped} ({names}). --allow-writes sends those too."))
    return findings


def _as_one(task: Task) -> Task:
    """A conversation's calls are sent in one go, since each may need those before it."""
    calls = [call for turn in task.turns or () for call in turn.expected_calls or ()]
    return task.model_copy(update={"expected_calls": calls, "expected": None}) if calls else task


async def send_expected(task: Task, toolbox: Toolbox, subject: str, tally: Tally, allow_writes: bool) -> None:
    unsent_write = None
    for expected in task.expected_calls or []:
        tool = next((tool for tool in toolbox.tools if tool.is_named(expected.tool)), None)
        if tool is None:
            continue
        may_write = not tool.is_read_only
        if expected.args is None or (may_write and not allow_writes):
            unsent_write = tool.name if may_write else unsent_write
            if expected.args is not None:
                tally.skipped.append(tool.name)
            continue
        call = ToolCall(tool=tool.name, server=tool.server, args=expected.args)
        await toolbox.call(call, {}, Clock())
        tally.sent.append(call)
        tally.unseen |= {unseen_warning([call.tool], what) for what in call.unseen}
        if problem := _problem(task, expected, call):
            if unsent_write:
                doubt = f"not judged, since it may need the call to {unsent_write} that was not sent: {problem}"
                tally.findings.append(Finding("note", subject, doubt))
            else:
                tally.findings.append(Finding("error", subject, problem))
        elif _has_gone_stale(task, expected, call):
            stale = f"{call.tool} no longer returns the drafted label {one_line(str(task.expected))}."
            tally.findings.append(Finding("warning", subject, stale))


def _has_gone_stale(task: Task, expected: ExpectedCall, call: ToolCall) -> bool:
    """Only a drafted label is sure to have stood in the last call's result."""
    is_source = DRAFTED_BY in task.metadata and task.accepted_answers and expected is (task.expected_calls or [])[-1]
    return bool(is_source) and not any(map(Contents(call.result).holds, task.accepted_answers))


def _problem(task: Task, expected: ExpectedCall, call: ToolCall) -> str | None:
    written = f"{call.tool}({one_line(json.dumps(call.args, ensure_ascii=False))})"
    result = one_line(call.result, 300)
    if call.status != "ok":
        return f"{written} failed: {result}"
    if expected.result is not None:
        text, _, last_line = call.result.rpartition("\n")  # where structured content follows the text
        parts = [text, last_line] if text and isinstance(_as_json(last_line), dict) else []
        is_right = any(_gives(part, expected.result, task) for part in (call.result, *parts))
        return None if is_right else f"{written} gave {result}, not {expected.result}."
    # The answer can stand for the result only where one call gives one number.
    is_one_number = len(task.expected_calls or []) == 1 and _is_number(call.result)
    if is_one_number and any(map(_is_number, task.accepted_answers)) and not match_answer(task, call.result).value:
        return f"{written} gave {result}, but the task expects {task.expected}."
    return None


def _gives(text: str, wanted: Any, task: Task) -> bool:
    if _is_number(wanted) and _is_number(text):
        return bool(match_answer(Task(id=task.id, question="?", expected=wanted, tolerance=task.tolerance), text).value)
    if isinstance(wanted, str):
        return text.strip() == wanted.strip()
    items = [_as_json(line) for line in text.splitlines()]  # FastMCP sends a list as one block for each item
    return wanted in (_as_json(text), items)


def _as_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _is_number(value: object) -> bool:
    return type(_as_json(value) if isinstance(value, str) else value) in (int, float)

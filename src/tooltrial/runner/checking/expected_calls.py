"""Tests a server like an API: each task's expected calls are sent straight to it."""

import json
from typing import Any

from tooltrial.backends.supervisor import ServerDown
from tooltrial.backends.toolbox import Toolbox
from tooltrial.envs.base import Finding
from tooltrial.eval_functions.answers.scorers import match_answer
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.records.trial import ToolCall
from tooltrial.report.numbers import counted
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.runner.running.trials import live_equipment
from tooltrial.system.clock import Clock
from tooltrial.system.redaction import redact
from tooltrial.system.terminal import one_line


async def check_expected_calls(opened: OpenArms) -> list[Finding]:
    """A server that asks a model is left alone, since that would spend tokens."""
    plan = opened.plan
    callable_arms = [arm for arm in plan.arms.values() if arm.backend and not any(spec.model for spec in arm.servers)]
    # Arms with the same servers are one set-up; over MCP is how its users reach it.
    arms = {str(arm.servers): arm for arm in sorted(callable_arms, key=lambda arm: arm.backend == "mcp")}
    tasks = [task for task in plan.tasks.values() if any(call.args is not None for call in task.expected_calls or [])]
    findings, sent = [], 0
    for arm in arms.values():
        for task in tasks:
            subject = f"Task '{task.id}'" + (f" on {arm.name}" if len(arms) > 1 else "")
            try:
                async with live_equipment(opened, task, arm) as given:
                    calls = await _send(task, given.toolbox)
            except ServerDown as down:
                findings.append(Finding("error", subject, str(down)))
                continue
            sent += len(calls)
            findings += [Finding("error", subject, text) for pair in calls if (text := _problem(task, *pair))]
    if sent:
        findings.append(Finding("note", "Expected calls", f"{counted(sent, 'call')} sent, {len(findings)} failed."))
    return findings


async def _send(task: Task, toolbox: Toolbox) -> list[tuple[ExpectedCall, ToolCall]]:
    sent = []
    for expected in task.expected_calls or []:
        tool = next((tool for tool in toolbox.tools if tool.is_named(expected.tool)), None)
        if tool is not None and expected.args is not None:
            call = ToolCall(tool=tool.name, server=tool.server, args=expected.args)
            await toolbox.call(call, {}, Clock())
            sent.append((expected, call))
    return sent


def _problem(task: Task, expected: ExpectedCall, call: ToolCall) -> str | None:
    written = f"{call.tool}({one_line(redact(json.dumps(call.args, ensure_ascii=False)))})"
    result = one_line(redact(call.result), 300)
    if call.status != "ok":
        return f"{written} failed: {result}"
    if expected.result is not None:
        return (
            None if _gives(call.result, expected.result, task) else f"{written} gave {result}, not {expected.result}."
        )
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

"""Tests a task without a model: it must fail untouched, and pass with its gold solution."""

from collections.abc import Awaitable, Callable

from tooltrial.envs.base import Finding
from tooltrial.envs.workspace.git import GitError
from tooltrial.envs.workspace.task_spec import spec_of
from tooltrial.envs.workspace.workspace import SetUpError
from tooltrial.eval_functions.check import PASSED, CheckResult, verdict_on
from tooltrial.records.task import Task
from tooltrial.system.redaction import clip
from tooltrial.system.sandbox import SandboxError

RunCheck = Callable[[Task, bool], Awaitable[CheckResult]]
"""Checks a fresh folder: with the gold solution, or untouched."""


async def findings_on(task: Task, run_check: RunCheck) -> list[Finding]:
    subject = f"Task '{task.id}'"
    try:
        untouched = await run_check(task, False)
        solved = await run_check(task, True) if spec_of(task).has_gold else None
    except (SetUpError, GitError, SandboxError) as error:
        return [Finding("error", subject, str(error))]
    findings = []
    if verdict_on(untouched).value:
        findings.append(Finding("error", subject, "it passes untouched, so an agent that does nothing would be right."))
    elif early := [test for test, result in untouched.fail_to_pass.items() if result == PASSED]:
        findings.append(Finding("warning", subject, f"{early[0]} is in FAIL_TO_PASS, but passes untouched."))
    if solved is None:
        findings.append(Finding("warning", subject, "it has no 'patch' or 'solution' to show that it can be solved."))
    elif not (verdict := verdict_on(solved)).value:
        last_line = clip(solved.output.strip().rpartition("\n")[2], 200)
        detail = "" if last_line in verdict.reason else f" The check's last line: {last_line}"
        findings.append(Finding("error", subject, f"it fails with its gold solution. {verdict.reason}{detail}"))
    return findings

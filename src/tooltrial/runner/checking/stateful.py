"""Tests stateful tasks: that their calls can be made, and that each fails untouched and passes once it is done."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial

from tooltrial.backends.supervisor import ServerDown
from tooltrial.envs.base import Finding
from tooltrial.eval_functions.base import ScoringContext
from tooltrial.eval_functions.grading import run_scorer
from tooltrial.eval_functions.state.scorers import all_of, final_state, hook_check
from tooltrial.records.arm import Arm
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.trial import ToolCall, Trial
from tooltrial.report.numbers import counted
from tooltrial.runner.checking.expected_calls import Tally, callable_arms, send_expected
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.runner.running.trials import Equipment, live_equipment
from tooltrial.system.errors import RunError, TooltrialError


async def check_stateful_tasks(opened: OpenArms, allow_writes: bool) -> list[Finding]:
    tasks = [task for task in opened.plan.tasks.values() if opened.plan.is_stateful(task)]
    if not tasks:
        return []
    arms, named = callable_arms(opened), counted(len(tasks), "task")
    if not (allow_writes and arms):
        cure = "--allow-writes runs their set-up, expected calls and checks" if arms else "No arm has tools to call"
        return [Finding("note", "State", f"{named} skipped. {cure}.")]
    findings: list[Finding] = []
    for arm in arms:
        for task in tasks:
            subject = f"Task '{task.id}'" + (f" on {arm.name}" if len(arms) > 1 else "")
            try:
                async for finding in _try_task(opened, task, arm, subject):
                    findings.append(finding)
            except RunError:
                raise
            except (TooltrialError, ServerDown) as error:
                findings.append(Finding("error", subject, str(error)))
    warnings = [Finding("warning", "State", text) for text in opened.warnings if text not in opened.plan.warnings]
    return [*findings, *warnings, Finding("note", "State", f"{named} tried untouched, and after the expected calls.")]


async def _try_task(opened: OpenArms, task: Task, arm: Arm, subject: str) -> AsyncIterator[Finding]:
    tally = Tally()
    async with live_equipment(opened, task, arm) as given:
        untouched = await _verdict(opened, task, arm, given)
        done = await _verdict(opened, task, arm, given, partial(_do, task, given, subject, tally))
    for finding in (*tally.findings, *_judge(opened, task, arm, subject, untouched, done)):
        yield finding
    has_changed = untouched and done and done.value and not untouched.value
    may_survive = opened.plan.hooks or not arm.has_only_scratch
    if has_changed and may_survive and (cause := await _why_not_reset(opened, task, arm)):
        yield Finding("warning", subject, f"its set-up does not undo a trial, so it can run only once: {cause}")


def _judge(
    opened: OpenArms, task: Task, arm: Arm, subject: str, untouched: Score | None, done: Score | None
) -> Iterator[Finding]:
    if untouched and untouched.value and not task.only_reads(opened.infos[arm.name].tools):
        yield Finding(
            "warning" if any(part.accepted_answers or part.assertions for part in task.parts) else "error",
            subject,
            "its checks pass untouched, so an agent that does nothing meets them. If it should change nothing, "
            "give it `expected_calls: []`, or only calls to tools that are marked read-only.",
        )
    elif done and (task.all_expected_calls is None or any(call.args is None for call in task.all_expected_calls)):
        yield Finding("warning", subject, "without expected_calls that have args, nothing shows that it can pass.")
    elif done and not done.value:
        yield Finding("error", subject, f"it does not pass after its expected calls. {done.reason}")


async def _why_not_reset(opened: OpenArms, task: Task, arm: Arm) -> str | None:
    try:
        async with live_equipment(opened, task, arm) as given:
            again = await _verdict(opened, task, arm, given)
    except RunError:
        raise
    except TooltrialError as error:
        return str(error)
    return "the second time, its checks pass untouched." if again and again.value else None


async def _do(task: Task, given: Equipment, subject: str, tally: Tally, part: Task) -> list[ToolCall]:
    """Where its turns have expected calls, a task's own only repeat them."""
    if part is not task or not any(turn.expected_calls for turn in task.turns or ()):
        await send_expected(part, given.toolbox, subject, tally, allow_writes=True)
    return list(tally.sent)


async def _verdict(
    opened: OpenArms,
    task: Task,
    arm: Arm,
    given: Equipment,
    do: Callable[[Task], Awaitable[list[ToolCall]]] | None = None,
) -> Score | None:
    """On the state alone, for an agent that gives the right answer."""
    scores = []
    for part in task.parts:
        answer, calls = str(next(iter(part.accepted_answers), "Done.")), await do(part) if do else []
        trial = Trial(task_id=task.id, arm=arm.name, model=arm.model, end="answered", answer=answer, calls=calls)
        await (given.observe(trial) if part is task else given.check_turn(part, trial))
        scorers = (scorer for scorer in (final_state, hook_check) if scorer.applies_to(part))
        scores += [await run_scorer(scorer, part, trial, ScoringContext()) for scorer in scorers]
    return all_of([score for score in scores if score])

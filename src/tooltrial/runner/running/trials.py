"""Stages one task, and plays it on one arm."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from tooltrial.agents.episode import Episode
from tooltrial.backends.conditions import under_conditions
from tooltrial.backends.supervisor import ServerDown
from tooltrial.backends.toolbox import Toolbox
from tooltrial.models.gateway import ModelAccess
from tooltrial.records.arm import Arm
from tooltrial.records.messages import Message
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial, TrialKey
from tooltrial.runner.running.conversations import User, converse, scripted_user
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.runner.running.state import TaskState
from tooltrial.system.errors import RunError, describe
from tooltrial.system.redaction import redact_message
from tooltrial.system.sandbox import Sandbox

log = logging.getLogger(__name__)


async def _no_checks(turn: Task, trial: Trial) -> None: ...


@dataclass(frozen=True)
class Equipment:
    """What a trial is handed: live, or from a recording."""

    model: ModelAccess | None
    toolbox: Toolbox
    observe: Callable[[Trial], Awaitable[None]]
    """Stores the evidence, once the agent has ended."""
    startup_seconds: float = 0.0
    check_turn: Callable[[Task, Trial], Awaitable[None]] = _no_checks
    """Stores in a turn of a conversation, given as a trial, the results of that turn's `check_calls`."""
    user: User | None = None
    """The simulated one."""
    sandbox: Sandbox | None = None


@asynccontextmanager
async def live_equipment(arms: OpenArms, task: Task, arm: Arm) -> AsyncIterator[Equipment]:
    env, state = arms.plan.envs[arm.name], TaskState(arms, task, arm) if arms.plan.is_stateful(task) else None
    async with state.hooked() if state else nullcontext(), env.stage(task, arm) as stage:
        started = time.perf_counter()
        async with arms.pool.toolbox(arm, stage.servers) as toolbox:
            startup = time.perf_counter() - started if any(spec.fresh for spec in stage.servers) else 0.0
            given = Equipment(arms.gateways.of(arm), toolbox, lambda trial: env.observe(task, trial, stage), startup)
            given = replace(given, user=arms.user if task.user else None, sandbox=stage.sandbox)
            if arm.conditions and not (experiment := arms.plan.experiment).replay:  # a recording has met them already
                offered = under_conditions(toolbox, arm.conditions, task.id, experiment.tool_timeout)
                given = replace(given, toolbox=offered)
            if state is None:
                yield given
                return
            async with state.set_up(toolbox):
                yield replace(given, observe=partial(state.observe, by_env=given.observe), check_turn=state.check_turn)


async def run_trial(
    arms: OpenArms,
    key: TrialKey,
    equip: Callable[[OpenArms, Task, Arm], AbstractAsyncContextManager[Equipment]] = live_equipment,
) -> Trial:
    """Any failure ends the trial and is recorded in it; only a RunError, which ends the run, is raised."""
    plan, experiment = arms.plan, arms.plan.experiment
    task, arm = plan.tasks[key.task_id], plan.arms[key.arm]
    trial = Trial(task_id=task.id, arm=arm.name, repeat=key.repeat, model=arm.model)
    try:
        trial.messages.append(Message(role="user", text=plan.envs[arm.name].question(task)))
        async with equip(arms, task, arm) as given:
            if given.toolbox.tools != arms.infos[arm.name].first_offer:
                trial.tools = list(given.toolbox.tools)
            if given.toolbox.instructions != arms.infos[arm.name].instructions:
                trial.instructions = given.toolbox.instructions
            episode = Episode(
                trial,
                given.model,
                given.toolbox,
                experiment.recursions,
                arms.progress.call,
                experiment.prices,
                over_budget=arms.over_budget,
                history=task.history or (),
                sandbox=given.sandbox,
            )
            play = partial(arms.agents[arm.name].play, timeout=experiment.timeout, tracer=arms.tracer)
            user = scripted_user if task.turns else given.user
            await (converse(task, episode, user, play, given.check_turn) if user else play(episode))
            if trial.timing is not None:
                trial.timing.startup = given.startup_seconds
            await given.observe(trial)
    except ServerDown as down:
        trial.end, trial.error = "server_error", str(down)
    except RunError:
        raise
    except Exception as error:
        log.debug("A trial failed in the harness.", exc_info=True)
        trial.end, trial.error, trial.answer = "harness_error", redact_message(describe(error)), None
    return trial

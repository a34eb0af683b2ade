"""The models, servers and agents of a plan, open and ready. The REPL, the benchmark and the API all run trials here."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

from tooltrial.agents.base import AGENTS, Agent
from tooltrial.agents.episode import Episode, ModelAccess, TrialEnded
from tooltrial.agents.spans import agent_span
from tooltrial.backends.base import BACKENDS
from tooltrial.backends.pool import ServerPool
from tooltrial.backends.supervisor import ServerDown
from tooltrial.backends.toolbox import Toolbox
from tooltrial.envs.base import Stage
from tooltrial.eval_functions.base import Judge
from tooltrial.models.base import ModelSettings, Prefix
from tooltrial.models.catalog import resolve_model_id
from tooltrial.models.gateway import Gateway
from tooltrial.records.arm import Arm, ArmInfo
from tooltrial.records.messages import Message
from tooltrial.records.score import ScoreSheet
from tooltrial.records.task import Task
from tooltrial.records.tools import ARM_MODEL
from tooltrial.records.trial import Trial, TrialKey
from tooltrial.runner.grading.judge import ModelJudge
from tooltrial.runner.planning.plan import Plan
from tooltrial.runner.progress import Progress
from tooltrial.runner.running.timing import split_time
from tooltrial.system.concurrency import gather_or_cancel, in_thread
from tooltrial.system.errors import RunError, TooltrialError, describe
from tooltrial.system.redaction import redact_message
from tooltrial.system.tracing import open_tracer
from tooltrial.system.tracing.spans import NO_TRACER, Span

log = logging.getLogger(__name__)
_SILENT_WARMING_SECONDS = 10
# A provider's own time limit must not fire before the trial's, or a slow model would pass for an outage.
_PROVIDER_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Setting:
    """Where a trial is played."""

    stage: Stage
    toolbox: Toolbox
    startup_seconds: float = 0.0


class Workbench:
    """An async context manager. Without `with_models` it opens only the servers."""

    def __init__(self, plan: Plan, progress: Progress, *, with_models: bool = True) -> None:
        self.plan = plan
        self.progress = progress
        self.arms: dict[str, ArmInfo] = {}
        self.tool_names: set[str] = set()
        """Every label that names a tool of some arm, before filters."""
        self.gateways: dict[str, Gateway] = {}
        self.judge: Judge | None = None
        self.warnings: list[str] = []
        self._with_models = with_models
        self._agents: dict[str, Agent] = {}
        self._arm_prefixes: dict[str, Prefix] = {}
        self._prefixes: WeakKeyDictionary[Toolbox, Prefix] = WeakKeyDictionary()
        self._pool = ServerPool(plan.experiment.tool_timeout, lambda model: self._gateway(model).complete)
        self._tracer = NO_TRACER
        self._cleanup = AsyncExitStack()

    async def __aenter__(self) -> Self:
        try:
            await self._open()
        except BaseException:
            await self._cleanup.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def run_trial(self, key: TrialKey) -> Trial:
        """Any failure ends the trial and is recorded in it; only a RunError, which ends the run, is raised."""
        task, arm, env = self.plan.tasks[key.task_id], self.plan.arms[key.arm], self.plan.envs[key.arm]
        trial = Trial(task_id=task.id, arm=arm.name, repeat=key.repeat, model=arm.model)
        try:
            trial.messages.append(Message(role="user", text=env.question(task)))
            async with self.setting(task, arm) as setting:
                await self.play(task, trial, setting)
                await self._observe(task, trial, setting)
        except ServerDown as down:
            trial.end, trial.error = "server_error", str(down)
        except RunError:
            raise
        except Exception as error:
            log.debug("A trial failed in the harness.", exc_info=True)
            trial.end, trial.error, trial.answer = "harness_error", redact_message(describe(error)), None
        return trial

    async def grade(self, trial: Trial) -> ScoreSheet:
        return await self.plan.grader.grade(self.plan.tasks[trial.task_id], trial, self.arms[trial.arm], self.judge)

    @asynccontextmanager
    async def setting(self, task: Task | None, arm: Arm) -> AsyncIterator[Setting]:
        async with self.plan.envs[arm.name].stage(task, arm) as stage:
            started = time.perf_counter()
            async with self._pool.toolbox(arm, stage.servers) as toolbox:
                has_own_servers = any(spec.fresh for spec in stage.servers)
                yield Setting(stage, toolbox, time.perf_counter() - started if has_own_servers else 0.0)

    async def play(self, task: Task, trial: Trial, setting: Setting) -> None:
        """Let the arm's agent answer the trial's last message."""
        with agent_span(self._tracer, trial, setting.toolbox.tools) as span:
            await self._play(task, trial, setting, span)

    async def _play(self, task: Task, trial: Trial, setting: Setting, span: Span) -> None:
        arm, experiment = self.plan.arms[trial.arm], self.plan.experiment
        prefix = self._prefix(arm, setting.toolbox)
        if prefix is not self._arm_prefixes[arm.name]:
            trial.tools = list(setting.toolbox.tools)
        episode = Episode(
            task=task,
            trial=trial,
            prefix=prefix,
            model=self._model_for(trial),
            toolbox=setting.toolbox,
            backend=arm.backend or "",
            recursions=experiment.recursions,
            prices=experiment.prices,
            on_call=self.progress.call,
            span=span,
        )
        try:
            async with episode.clock.limited(experiment.timeout) as limit:
                trial.answer = await self._agents[arm.name].run(episode)
            trial.end = "answered"
        except TrialEnded as ended:
            trial.end, trial.error = ended.end, redact_message(str(ended))
        except TimeoutError:
            if not limit.expired():
                raise
            trial.end, trial.error = "timeout", f"No answer within {experiment.timeout:g} s."
        sees_inside = not arm.is_outside
        trial.timing = split_time(trial, episode.clock, setting.startup_seconds, sees_inside=sees_inside)

    async def _observe(self, task: Task, trial: Trial, setting: Setting) -> None:
        await self.plan.envs[trial.arm].observe(task, trial, setting.stage)

    def _model_for(self, trial: Trial) -> ModelAccess | None:
        return self.gateways.get(trial.model)

    def _prefix(self, arm: Arm, toolbox: Toolbox) -> Prefix:
        if toolbox not in self._prefixes:
            is_usual = toolbox.tools == self.arms[arm.name].tools
            self._prefixes[toolbox] = (
                self._arm_prefixes[arm.name] if is_usual else self._agents[arm.name].prefix(toolbox.tools)
            )
        return self._prefixes[toolbox]

    async def _open(self) -> None:
        plan = self.plan
        if self._with_models and plan.experiment.replay is None:
            self._tracer = open_tracer()
            self._cleanup.push_async_callback(in_thread, self._tracer.flush)
        self._cleanup.push_async_callback(self._close_models)
        for env in {id(env): env for env in plan.envs.values()}.values():
            await self._cleanup.enter_async_context(env.open(list(plan.tasks.values())))
        self._cleanup.push_async_callback(self._pool.close)
        # Server processes start while we import. Imports themselves take turns: two threads at once can deadlock.
        apart = [arm for arm in plan.arms.values() if arm.backend == "mcp" and not any(s.url for s in arm.servers)]
        if apart:
            BACKENDS.get("mcp")
        await gather_or_cancel(
            [*map(self._probe, apart), self._load([a for a in plan.arms.values() if a not in apart])]
        )
        self.arms = {name: self.arms[name] for name in plan.arms}
        if self._with_models:
            await self._prepare_requests()

    async def _load(self, unprobed: list[Arm]) -> None:
        if self._with_models:
            await self._open_models()
            await self._open_agents()
        for arm in unprobed:
            await self._probe(arm)

    async def _open_models(self) -> None:
        arms, judge = self.plan.arms.values(), self.plan.experiment.judge_model_id
        inner = [spec.model for arm in arms for spec in arm.servers if spec.model not in (None, ARM_MODEL)]
        gateways = [self._gateway(model) for model in (*self.plan.models, *inner, judge) if model]
        for gateway in dict.fromkeys(gateways):
            await gateway.open()
        if judge:
            self.judge = ModelJudge(self._gateway(judge), self.progress.warning)

    async def _open_agents(self) -> None:
        def import_all() -> None:
            for arm in self._agent_arms():
                AGENTS.get(arm.agent)
                if arm.backend:
                    BACKENDS.get(arm.backend).preload()

        await in_thread(import_all)
        for arm in self._agent_arms():
            agent = self._agents[arm.name] = AGENTS.get(arm.agent)(arm)
            self._cleanup.push_async_callback(agent.close)
            await agent.open()

    def _agent_arms(self) -> list[Arm]:
        return list(self.plan.arms.values())

    async def _probe(self, arm: Arm) -> None:
        """Start the arm's servers as for the first task, and note what they offer."""
        env, first_task = self.plan.envs[arm.name], next(iter(self.plan.tasks.values()), None)
        self.arms[arm.name] = info = ArmInfo(arm=arm)
        if arm.backend is None:
            return
        try:
            async with env.stage(first_task, arm) as stage, self._pool.toolbox(arm, stage.servers) as toolbox:
                info.servers, info.tools = toolbox.servers, [] if env.tools_vary_by_task else toolbox.tools
        except ServerDown as down:
            raise RunError(str(down)) from None
        except TooltrialError:
            raise
        except Exception as error:
            raise RunError(f"The arm '{arm.name}' could not be set up: {redact_message(describe(error))}") from error
        for tool in (*toolbox.unfiltered_tools, *toolbox.tools):
            self.tool_names |= {tool.name, tool.alias, f"{tool.server}.{tool.name}", f"{tool.server}/{tool.name}"}

    async def _prepare_requests(self) -> None:
        for name, agent in self._agents.items():
            info = self.arms[name]
            prefix = self._arm_prefixes[name] = agent.prefix(info.tools)
            if gateway := self.gateways.get(info.arm.model):
                info.sampling = gateway.model.sampling
                await self._warm(name, gateway, prefix)

    async def _warm(self, arm_name: str, gateway: Gateway, prefix: Prefix) -> None:
        text = f"The model is reading the prompt and tools of the arm '{arm_name}'. On a CPU that can take minutes."
        notice = asyncio.get_running_loop().call_later(_SILENT_WARMING_SECONDS, self.progress.notice, text)
        try:
            await gateway.model.warm(prefix)
        finally:
            notice.cancel()

    def _gateway(self, model: str) -> Gateway:
        model_id, experiment = resolve_model_id(model), self.plan.experiment
        if model_id not in self.gateways:
            settings = ModelSettings(
                temperature=experiment.temperature,
                max_output_tokens=experiment.max_output_tokens,
                timeout=experiment.timeout + _PROVIDER_GRACE_SECONDS,
                concurrency=self.plan.concurrency,
                seed=experiment.seed,
            )
            self.gateways[model_id] = Gateway(model_id, settings, experiment.prices, self.progress.notice)
        return self.gateways[model_id]

    async def _close_models(self) -> None:
        for gateway in self.gateways.values():
            await gateway.model.close()

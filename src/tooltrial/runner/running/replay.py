"""Runs an experiment again from a stored run's replies and results. Nothing unrecorded is ever asked of a model."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from tooltrial.agents.episode import ModelAccess, TrialEnded
from tooltrial.backends.toolbox import Toolbox
from tooltrial.envs.base import Stage
from tooltrial.envs.catalog import ENVS
from tooltrial.eval_functions.base import JudgeReply
from tooltrial.models.base import Prefix
from tooltrial.models.catalog import resolve_model_id
from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.messages import Message
from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.score import CORRECT_ANS, ScoreSheet
from tooltrial.records.task import Task
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall, Trial, TrialKey, Turn
from tooltrial.report.changes.tools import describe_change, tool_changes
from tooltrial.runner.grading.grader import Grader
from tooltrial.runner.planning.arms import examples_from
from tooltrial.runner.planning.plan import Plan, load_tasks, make_plan
from tooltrial.runner.progress import Progress
from tooltrial.runner.running import resume
from tooltrial.runner.running.live_results import LIVE_RESULT
from tooltrial.runner.running.workbench import Setting, Workbench
from tooltrial.system.clock import Clock
from tooltrial.system.errors import InputError, RunError
from tooltrial.system.redaction import redact, remember_environment

_NOT_INHERITED = (
    *("run_dir", "output", "resume", "junit", "markdown", "replay", "live", "max_cost", "max_tokens"),
    *("fail_under", "fail_over", "until_decided", "tasks", "limit", "concurrency", "ray"),
)


def replay_plan(given: Experiment) -> Plan:
    """The recorded tasks and arms, under whatever the user changed: a change that reaches the model then fails."""
    remember_environment()
    folder = RunFolder(str(given.replay))
    experiment = resume.with_stored_settings(given, folder.info.experiment, except_for=_NOT_INHERITED)
    experiment.concurrency = experiment.concurrency or 8
    if experiment.tasks is None:
        ran = {trial.task_id for trial in folder.attempts()}
        experiment.tasks = [task for task in folder.tasks.values() if task.id in ran]
    arms = {arm.name: arm for arm in _recorded_arms(folder, given)}
    if experiment.live:
        resume.refuse_masked_settings(experiment)
        live = make_plan(experiment.model_copy(update={"model_id": folder.info.experiment.model_id}))
        if missing := [name for name in arms if name not in live.arms]:
            raise InputError(f"These settings offer no arm '{missing[0]}', which {folder.path} has.")
        if any(server.model for name in arms for server in live.arms[name].servers):
            raise InputError("--live tools cannot call a server that asks a model. Leave that arm out with --arms.")
        arms = {name: arm.model_copy(update={"servers": live.arms[name].servers}) for name, arm in arms.items()}
        return replace(live, arms=arms, envs={name: live.envs[name] for name in arms})
    env = ENVS.get(folder.info.env)(folder.info.experiment.set)
    tasks = {task.id: task for task in load_tasks(experiment, env)}
    return Plan(experiment, folder.info.env, tasks, arms, dict.fromkeys(arms, env), Grader(type(env), experiment))


def _recorded_arms(folder: RunFolder, given: Experiment) -> list[Arm]:
    arms = [info.arm.model_copy() for info in folder.info.arms]
    if given.arms is not None:
        if missing := [name for name in given.arms if all(arm.base_name != name for arm in arms)]:
            raise InputError(f"{folder.path} recorded no arm '{missing[0]}'.")
        arms = [arm for arm in arms if arm.base_name in given.arms]
    for model in [given.model_id] if isinstance(given.model_id, str) else given.model_id or []:
        if all(arm.model != resolve_model_id(model) for arm in arms):
            raise InputError(f"{folder.path} recorded no replies of {model}.")
    specs = given.arms if isinstance(given.arms, dict) else {}
    for arm in arms:
        spec = specs.get(arm.base_name)
        if (
            prompt := spec.system_prompt if spec and spec.system_prompt is not None else given.system_prompt
        ) is not None:
            arm.system_prompt = prompt
        if few_shot := (spec and spec.few_shot) or given.few_shot:
            arm.examples = examples_from(few_shot)
    return arms


class _Recording:
    """One stored trial, standing in for its model and its tools."""

    def __init__(self, trial: Trial, tools: Sequence[ToolDefinition], run: Path) -> None:
        self.trial = trial
        self.tools = tools
        self.live: Toolbox | None = None
        self._run = run
        self._turns = enumerate(trial.turns)
        self._replies = [message for message in trial.messages if message.role == "assistant"]

    async def ask(self, prefix: Prefix, messages: Sequence[Message], turn: Turn, clock: Clock) -> Message:
        number, recorded = next(self._turns, (len(self.trial.turns), None))
        if recorded is None and self.trial.end not in ("answered", "step_limit"):
            raise self._recorded_end()
        if recorded is None or recorded.request_hash != turn.request_hash:
            raise RunError(
                f"{self._run} did not record request {number + 1} of task '{self.trial.task_id}' on the arm "
                f"'{self.trial.arm}': the question, the prompt or a limit has changed. No live call was made."
            )
        turn.usage, turn.cost_usd = recorded.usage, recorded.cost_usd
        if number >= len(self._replies):
            raise self._recorded_end()
        return self._replies[number]

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> float:
        recorded = next((one for one in self.trial.calls if (one.turn, one.id) == (call.turn, call.id)), None)
        if recorded is None or (recorded.status == "unfinished" and self.trial.end == "step_limit"):
            raise RunError(f"{self._run} did not record the call to {call.tool} in task '{self.trial.task_id}'.")
        if recorded.status == "unfinished":
            raise self._recorded_end()
        call.status, call.result, call.inner = recorded.status, recorded.result, recorded.inner
        call.evidence = {key: value for key, value in recorded.evidence.items() if key != LIVE_RESULT}
        if self.live is not None and recorded.status in ("ok", "error"):
            # The model still gets the recorded result: its later replies exist only for that one.
            live = call.model_copy(update={"result": "Error: the server no longer offers this tool."})
            if any((tool.server, tool.name) == (call.server, call.tool) for tool in self.live.tools):
                await self.live.call(live, meta, clock)
            is_same = (live.status, redact(live.result)) == (recorded.status, recorded.result)
            call.evidence[LIVE_RESULT] = None if is_same else live.result
        return 0.0

    def _recorded_end(self) -> TrialEnded:
        return TrialEnded(self.trial.end, self.trial.error or "")


class _AbsentJudge:
    def __init__(self, model_id: str) -> None:
        self.model_id = model_id

    async def ask(self, system: str, prompt: str) -> JudgeReply:
        return JudgeReply(None, "A replay asks no judge, and the run recorded no verdict on this.")


class ReplayWorkbench(Workbench):
    def __init__(self, plan: Plan, progress: Progress) -> None:
        super().__init__(plan, progress)
        self._folder = RunFolder(str(plan.experiment.replay))
        self._recorded: dict[TrialKey, Result] = {result.trial.key: result for result in self._folder.results()}
        self._recordings: dict[str, _Recording] = {}

    async def run_trial(self, key: TrialKey) -> Trial:
        if key not in self._recorded:
            raise RunError(
                f"{self._folder.path} did not record task '{key.task_id}' on the arm '{key.arm}', repeat {key.repeat}."
            )
        recorded = self._recorded[key].trial
        if self.plan.arms[key.arm].is_outside or recorded.end == "harness_error" or not recorded.turns:
            trial = self._copy_of(recorded)  # it made no request that we could make again
        else:
            trial = await super().run_trial(key)
            trial.tools = recorded.tools
        trial.replayed, trial.timing, trial.trace_id = True, None, None
        return trial

    async def grade(self, trial: Trial) -> ScoreSheet:
        """A judge's verdicts are replayed too, unless the task they were given on has changed."""
        sheet, recorded = await super().grade(trial), self._recorded[trial.key]
        task, grader = self.plan.tasks[trial.task_id], self.plan.grader
        judged = {scorer.name for scorer in grader.scorers if scorer.needs_judge}
        if (primary := grader.primary(task)) and primary.needs_judge:
            judged.add(CORRECT_ANS)
        if task == recorded.task:
            for name in judged & recorded.scores.keys():
                sheet.scores[name] = recorded.scores[name].model_copy(update={"spends": []})
        return sheet

    @asynccontextmanager
    async def setting(self, task: Task | None, arm: Arm) -> AsyncIterator[Setting]:
        if self.plan.experiment.live:
            async with super().setting(task, arm) as setting:
                yield setting
        else:
            async with self._pool.toolbox(arm.model_copy(update={"only_tools": [], "skip_tools": []}), []) as empty:
                yield Setting(Stage([]), empty)

    async def play(self, task: Task, trial: Trial, setting: Setting) -> None:
        recorded = self._recorded[trial.key].trial
        recording = self._recordings[trial.id] = _Recording(
            recorded, self._folder.tools_of(recorded), self._folder.path
        )
        recording.live = setting.toolbox if self.plan.experiment.live else None
        try:
            await super().play(task, trial, replace(setting, toolbox=recording))
        finally:
            del self._recordings[trial.id]

    async def _observe(self, task: Task, trial: Trial, setting: Setting) -> None:
        if self.plan.experiment.live:
            await super()._observe(task, trial, setting)
        else:
            trial.evidence = self._recorded[trial.key].trial.evidence

    def _model_for(self, trial: Trial) -> ModelAccess:
        return self._recordings[trial.id]

    async def _open(self) -> None:
        if self.plan.experiment.live:
            await super()._open()
        else:
            await self._open_agents()
            for arm in self.plan.arms.values():
                self.arms[arm.name] = self._folder.info.arm(arm.name).model_copy(update={"arm": arm})
            await self._prepare_requests()
        if judge := self.plan.experiment.judge_model_id:
            self.judge = _AbsentJudge(judge)

    async def _open_models(self) -> None:
        return

    def _agent_arms(self) -> list[Arm]:
        return [arm for arm in self.plan.arms.values() if not arm.is_outside]

    async def _probe(self, arm: Arm) -> None:
        await super()._probe(arm)
        recorded = self._folder.info.arm(arm.name)
        for change in tool_changes(recorded.tools, self.arms[arm.name].tools):
            self.warnings.append(f"Since the recording, in the arm '{arm.name}': {describe_change(change)}")
        self.arms[arm.name].tools, self.arms[arm.name].sampling = recorded.tools, recorded.sampling
        self.tool_names |= {tool.name for tool in recorded.tools}

    @staticmethod
    def _copy_of(recorded: Trial) -> Trial:
        trial = Trial.model_validate(recorded.model_dump(exclude={"id", "started_at"}))
        for call in trial.calls:
            call.seconds = call.server_seconds = None
        for turn in trial.turns:
            turn.seconds = 0.0
        return trial

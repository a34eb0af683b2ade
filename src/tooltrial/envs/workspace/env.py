"""A fresh folder for every trial, tools to change it, and a check of what became of it."""

import asyncio
import os
import shutil
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from tooltrial import few_shot_data
from tooltrial.envs.base import Env, Finding, TrialWorld, UserServers
from tooltrial.envs.workspace.git import GitError
from tooltrial.envs.workspace.predictions import DIFF, write_predictions
from tooltrial.envs.workspace.repositories import Commit, find_commits
from tooltrial.envs.workspace.settings import WorkspaceSettings, existing_folder
from tooltrial.envs.workspace.task_checks import findings_on
from tooltrial.envs.workspace.task_spec import TaskSpec, as_loaded, spec_of
from tooltrial.envs.workspace.workspace import SetUpError, Workspace, fresh_workspace, reached_no_test
from tooltrial.eval_functions.check import EVIDENCE_KEY, CheckResult, check
from tooltrial.records.arm import Arm
from tooltrial.records.task import Task
from tooltrial.records.tools import ServerSpec
from tooltrial.records.trial import LOST_ENDS, Trial
from tooltrial.servers.workspace.tools import ToolSettings
from tooltrial.system.concurrency import gather_or_cancel
from tooltrial.system.errors import InputError
from tooltrial.system.sandbox import OTHER_WAYS, Sandbox, SandboxError

_SERVER = ServerSpec(name="workspace", registry="tooltrial.servers.workspace:build", fresh=True)
_FOLDER = "workspace"


class WorkspaceEnv(Env):
    system_prompt = (
        "You work in a folder of files. Do the user's task by calling your tools, with paths relative to that folder. "
        "Only the files count, not what you say. When the task is done, say so."
    )
    tasks_file = Path(__file__).with_name("tasks.yaml")
    few_shot_file = Path(few_shot_data.__file__).with_name("workspace.json")
    scorers = ("check",)
    control = "workspace"

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = WorkspaceSettings.parse(settings)
        self._commits: dict[tuple[str, str], Commit] = {}
        self._local_repositories: list[Path] = []
        self._staged: dict[str, Workspace] = {}
        self._gold_cannot_run: dict[str, bool] = {}

    def servers(self) -> list[ServerSpec]:
        folder = existing_folder("folder", self._settings.folder) if self._settings.folder else Path("{workspace}")
        return [self._server_in(self._settings.sandbox_in(folder))]

    def load_tasks(self, path: Path | None) -> list[Task]:
        return [as_loaded(task, path.parent if path else Path()) for task in super().load_tasks(path)]

    def arms(self, user: UserServers) -> dict[str, Arm]:
        """The user's servers come on top of the workspace tools, which the control has alone."""
        over_mcp = user.from_mcp_config or user.from_tools_file
        arms = [
            Arm(name="workspace", backend="mcp", servers=[_SERVER]),
            Arm(name="native", backend="native", servers=[_SERVER, *user.from_tools_file]),
            Arm(name="mcp", backend="mcp", servers=[_SERVER, *over_mcp]),
            Arm(name="none"),
        ]
        return {arm.name: arm for arm in arms}

    def default_arms(self, user: UserServers, tasks: Sequence[Task]) -> list[str]:
        if user.from_tools_file:
            return ["workspace", "native", "mcp"]
        return ["workspace", "mcp"] if user.from_mcp_config else ["native", "mcp"]

    def for_coding_agent(self, arm: Arm) -> Arm:
        """Beside the user's servers, the workspace tools would be a second difference from `none`."""
        if self._settings.wrapper:
            raise InputError("A coding agent cannot run in a wrapper. Use the sandbox, or --set sandbox=none.")
        others = [server for server in arm.servers if server.registry != _SERVER.registry]
        return arm.model_copy(update={"servers": others or arm.servers})

    @classmethod
    def primary_scorer(cls, task: Task) -> str | None:
        return check.name if check.applies_to(task) else super().primary_scorer(task)

    @asynccontextmanager
    async def open(self, tasks: Sequence[Task]) -> AsyncIterator[None]:
        if tasks and self._settings.folder:
            raise InputError("--set folder goes with the REPL and with serve. In a run, every trial has a fresh one.")
        if shutil.which("git") is None:
            raise InputError("The workspace env needs git, which is not installed.")
        revisions: defaultdict[str, set[str]] = defaultdict(set)
        for spec in map(spec_of, tasks):
            if spec.repo:
                revisions[spec.source].add(spec.base_commit)
        await self._try_sandbox(tasks[0].id if tasks else "")
        for source, wanted in revisions.items():
            self._commits |= {(source, name): commit for name, commit in (await find_commits(source, wanted)).items()}
        self._local_repositories = [Path(source.removeprefix("file://")) for source in revisions]
        yield

    @asynccontextmanager
    async def stage(self, task: Task | None, arm: Arm) -> AsyncIterator[TrialWorld]:
        if self._settings.folder:
            yield self._stage_in(self._settings.sandbox_in(existing_folder("folder", self._settings.folder)), arm)
            return
        async with self._fresh(task.id if task else "", spec_of(task) if task else TaskSpec()) as workspace:
            scratch = workspace.root / "tmp"
            scratch.mkdir()
            self._staged[str(workspace.folder)] = workspace
            try:
                yield self._stage_in(workspace.sandbox.model_copy(update={"scratch": scratch}), arm)
            finally:
                del self._staged[str(workspace.folder)]

    async def observe(self, task: Task, trial: Trial, stage: TrialWorld) -> None:
        workspace = self._staged[stage.values[_FOLDER]]
        if self._settings.keep:
            workspace.is_kept, trial.evidence["folder"] = True, str(workspace.folder)
        try:
            trial.evidence[DIFF] = await workspace.baseline.diff()
        except (GitError, OSError) as error:  # the agent can cause this, so it must not lose the trial
            trial.evidence |= {DIFF: None, "diff_error": str(error)}
        if workspace.spec.has_check and trial.end not in LOST_ENDS:
            result = await workspace.check()
            if reached_no_test(result) and workspace.spec.has_gold:
                result.gold_cannot_run = await self._gold_reaches_no_test(task)
            trial.evidence[EVIDENCE_KEY] = result.model_dump(exclude_defaults=True)

    async def check_tasks(self, tasks: Sequence[Task]) -> list[Finding]:
        turns = asyncio.Semaphore(min(os.cpu_count() or 1, 8))

        async def in_turn(task: Task) -> list[Finding]:
            async with turns:
                return await findings_on(task, self._check_fresh)

        found = await gather_or_cancel(map(in_turn, filter(check.applies_to, tasks)))
        sound = f"{found.count([]):,} of {len(found):,} fail untouched and pass with their gold solution."
        return (
            [*(finding for of_task in found for finding in of_task), Finding("note", "Tasks", sound)] if found else []
        )

    @classmethod
    def export(cls, run_dir: Path) -> None:
        write_predictions(run_dir)

    def _fresh(self, task_id: str, spec: TaskSpec) -> AbstractAsyncContextManager[Workspace]:
        commit = self._commits[spec.source, spec.base_commit] if spec.repo else None
        return fresh_workspace(task_id, spec, commit, self._settings, self._local_repositories)

    async def _check_fresh(self, task: Task, with_gold: bool) -> CheckResult:
        async with self._fresh(task.id, spec_of(task)) as workspace:
            if with_gold:
                await workspace.solve()
            return await workspace.check()

    async def _gold_reaches_no_test(self, task: Task) -> bool:
        if task.id not in self._gold_cannot_run:
            try:
                self._gold_cannot_run[task.id] = reached_no_test(await self._check_fresh(task, True))
            except SetUpError:  # a broken gold excuses nothing; `tooltrial check` reports it
                return False
        return self._gold_cannot_run[task.id]

    def _server_in(self, sandbox: Sandbox) -> ServerSpec:
        settings = self._settings
        tools = ToolSettings(sandbox=sandbox, command_timeout=settings.command_timeout, max_output=settings.max_output)
        return _SERVER.model_copy(update={"settings": {"tools": tools.model_dump_json()}})

    def _stage_in(self, sandbox: Sandbox, arm: Arm) -> TrialWorld:
        values = {_FOLDER: str(sandbox.folder)}
        servers = [
            self._server_in(sandbox)
            if server.registry == _SERVER.registry
            else server.filled(values).model_copy(update={"fresh": True})
            for server in arm.servers
        ]
        return TrialWorld(servers, values, sandbox)

    async def _try_sandbox(self, task_id: str) -> None:
        """A sandbox that does not start, or starts elsewhere, would fail every check and look like a bad agent."""
        settings = self._settings.model_copy(update={"setup": ""})
        async with fresh_workspace(task_id, TaskSpec(files={"sent/file": ""}), None, settings, []) as workspace:
            workspace.sandbox.refuse_if_missing()
            try:
                await workspace.sandbox.run("cp -R sent returned", settings.setup_timeout)
            except SandboxError as error:
                raise InputError(str(error) if settings.wrapper else f"{error}\n{OTHER_WAYS}") from None
            if not os.access(workspace.folder / "returned", os.W_OK):
                raise InputError("The wrapper must run its command in {workspace}, and write there as your own user.")

"""What an env is: a kind of work, with its tasks, tools, arms, scorers and per-trial set-up."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.task import Task
from tooltrial.records.tools import ServerSpec
from tooltrial.records.trial import Trial
from tooltrial.system.errors import InputError
from tooltrial.system.sandbox import Sandbox


@dataclass(frozen=True)
class UserServers:
    from_tools_file: Sequence[ServerSpec] = ()
    from_mcp_config: Sequence[ServerSpec] = ()


@dataclass(frozen=True)
class Finding:
    """Something that `tooltrial check` reports. An error fails the check."""

    level: Literal["error", "warning", "note"]
    subject: str
    message: str


@dataclass
class TrialWorld:
    """The world of one trial."""

    servers: Sequence[ServerSpec]
    """Equal specs share one lasting session, unless they are `fresh`."""
    values: dict[str, str] = field(default_factory=dict)
    """For the env's own use between `stage` and `observe`."""
    sandbox: Sandbox | None = None
    """Where a coding agent works, free to use its own tools."""


class BundledPrompt(str):
    """A prompt of ours. A run adds the request for an answer line to it, and to no other unless it is told to."""


class Env:
    """Subclass this and override what differs. An env declares things and never calls the runner."""

    system_prompt: ClassVar[str] = BundledPrompt(
        "Answer the user's question. End with the final answer, stated plainly."
    )
    """The same for every arm, so that the tools are the only variable."""
    tasks_file: ClassVar[Path | None] = None
    few_shot_file: ClassVar[Path | None] = None
    scorers: ClassVar[Sequence[str]] = ()
    """Scorers that run beside the standard ones."""
    control: str = "none"
    tools_vary_by_task: ClassVar[bool] = False
    variables: ClassVar[tuple[str, ...]] = ()
    """How the names of its environment variables begin, for a cluster's workers."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        """Take the `--set` values, refusing unknown ones. It is quick, and touches nothing."""
        if settings:
            raise InputError(f"This env has no settings, but got --set {next(iter(settings))}=…")

    def servers(self) -> list[ServerSpec]:
        """The bundled tools. `tooltrial serve` serves the first."""
        return []

    def load_tasks(self, path: Path | None) -> list[Task]:
        """The tasks of a user's file, or the env's own."""
        from tooltrial.envs.task_files import read_tasks

        path = path or self.tasks_file
        if path is None:
            raise InputError("There are no bundled tasks for these tools. Name a task file with --tasks FILE.")
        return read_tasks(path)

    def arms(self, user: UserServers) -> dict[str, Arm]:
        """Every arm on offer. Python tools serve `native` and `mcp`; a config's servers become `mcp`."""
        in_python = [*self.servers(), *user.from_tools_file]
        arms = []
        if in_python:
            arms.append(Arm(name="native", backend="native", servers=in_python))
        if over_mcp := list(user.from_mcp_config) or in_python:
            arms.append(Arm(name="mcp", backend="mcp", servers=over_mcp))
        return {arm.name: arm for arm in [*arms, Arm(name="none")]}

    def default_arms(self, user: UserServers, tasks: Sequence[Task]) -> list[str]:
        has_only_config = user.from_mcp_config and not user.from_tools_file
        return [name for name in self.arms(user) if not (name == "native" and has_only_config)]

    def refuse_unfit(self, experiment: Experiment, arm: Arm, tasks: Sequence[Task]) -> None:
        """Raise InputError, before anything starts, if the arm cannot run these tasks in this env."""

    def for_coding_agent(self, arm: Arm) -> Arm:
        """The arm as it runs on an agent that has tools of its own."""
        if "path" in arm.agent_options:
            raise InputError(f"The arm '{arm.name}' sets path, but an agent may run programs only in --env workspace.")
        return arm

    def question(self, task: Task) -> str:
        """The user message that opens a trial."""
        return task.question

    @classmethod
    def primary_scorer(cls, task: Task) -> str | None:
        """The scorer that fills `correct_ans`; None leaves the task outside `accuracy`."""
        if task.check is not None:
            return "check"
        if task.expected is not None:
            return "answer_match"
        return "calls_match" if task.expected_calls is not None else None

    @asynccontextmanager
    async def open(self, tasks: Sequence[Task]) -> AsyncIterator[None]:
        """Set-up for a whole run, before any server starts. A TooltrialError here refuses the run."""
        yield

    @asynccontextmanager
    async def stage(self, task: Task | None, arm: Arm) -> AsyncIterator[TrialWorld]:
        """Set-up for one trial, or for the REPL, which has no task. An exception is a `harness_error`."""
        yield TrialWorld(arm.servers)

    async def observe(self, task: Task, trial: Trial, stage: TrialWorld) -> None:
        """Once the agent has ended, store in `trial.evidence` what the scorers need to know of the world."""

    async def check_tasks(self, tasks: Sequence[Task]) -> list[Finding]:
        """Test the labels without a model, inside `open`."""
        return []

    @classmethod
    def export(cls, run_dir: Path) -> None:
        """Write the env's own derived files into a run folder."""

"""A conversation with one arm, as the REPL holds it."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from tooltrial.backends.supervisor import ServerDown
from tooltrial.envs.task_files import append_tasks
from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.messages import Message
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import Trial
from tooltrial.runner.planning.arms import env_name
from tooltrial.runner.planning.plan import Plan, make_plan
from tooltrial.runner.progress import Progress
from tooltrial.runner.running.workbench import Setting, Workbench
from tooltrial.system.errors import InputError, RunError


class Conversation:
    """Only answered exchanges are kept, so a cancelled or failed question leaves no half turn behind."""

    arm: Arm
    _bench: Workbench
    _setting: Setting

    def __init__(self, experiment: Experiment, progress: Progress) -> None:
        self._experiment = experiment
        self._progress = progress
        self._history: list[Message] = []
        self._last: tuple[Task, Trial] | None = None
        self._cleanup = AsyncExitStack()
        self._arm_name: str | None = None

    @property
    def tools(self) -> list[ToolDefinition]:
        return list(self._setting.toolbox.tools)

    async def connect(self, *, arm: str | None = None, model_id: str | None = None) -> None:
        """Open an arm. The one in use stays in use if that fails."""
        changes: dict[str, Any] = {"model_id": model_id} if model_id else {}
        experiment = self._experiment.model_copy(update=changes)
        plan = _one_arm_plan(experiment, arm or self._arm_name)
        chosen = next(iter(plan.arms.values()))
        async with AsyncExitStack() as opening:
            bench = await opening.enter_async_context(Workbench(plan, self._progress))
            try:
                setting = await opening.enter_async_context(bench.setting(None, chosen))
            except ServerDown as down:
                raise RunError(str(down)) from None
            previous, self._cleanup = self._cleanup, opening.pop_all()
        self.arm, self._bench, self._setting = chosen, bench, setting
        self._experiment, self._arm_name = experiment, chosen.base_name
        await previous.aclose()

    async def ask(self, question: str) -> Trial:
        task = Task(id="1", question=question)
        # Providers refuse calls in the history of a request that offers no tools.
        history = (
            self._history if self.tools else [one for one in self._history if one.role != "tool" and not one.calls]
        )
        trial = Trial(task_id=task.id, arm=self.arm.name, model=self.arm.model)
        trial.messages = [*history, Message(role="user", text=question)]
        await self._bench.play(task, trial, self._setting)
        if trial.end == "answered":
            self._history += trial.messages[len(history) :]
            self._last = (task, trial)
        return trial

    def forget(self) -> None:
        self._history.clear()

    def save_last(self, path: Path, expected: str | None) -> Task | None:
        """Add the last exchange to a task file; None if the file has that question already."""
        if self._last is None:
            raise InputError("There is no answered question to save yet.")
        task, trial = self._last
        calls = [ExpectedCall(tool=call.tool, args=call.args) for call in trial.calls if call.status == "ok"]
        labels: dict[str, Any] = {"expected": expected or (trial.answer or "").strip() or None}
        if self.tools:
            labels |= {"tool": calls[0].tool if calls else None, "expected_calls": calls}
        task = task.model_copy(update=labels)
        return task if append_tasks(path, [task]) else None

    async def close(self) -> None:
        await self._cleanup.aclose()


def _one_arm_plan(experiment: Experiment, name: str | None) -> Plan:
    """The named arm; by default the first that the user listed, else `mcp`."""
    if isinstance(experiment.model_id, list) and len(experiment.model_id) > 1:
        raise InputError("The REPL talks to one model. Add --benchmark to compare several.")
    if name is None:
        offered = list(make_plan(experiment, with_tasks=False).arms)
        name = "mcp" if "mcp" in offered and experiment.arms is None else offered[0]
    specs = experiment.arms if isinstance(experiment.arms, dict) else {}
    narrowed = {"env": env_name(experiment), "arms": {name: specs.get(name)}, "baseline": None}
    return make_plan(experiment.model_copy(update=narrowed), with_tasks=False)

"""A conversation with one arm, as the REPL holds it."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from tooltrial.agents.opened import RunningArm
from tooltrial.backends.wrappers.searched import tools_after
from tooltrial.envs.task_files import append_tasks
from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.messages import Message
from tooltrial.records.task import ExpectedCall, ScriptedTurn, Task
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import Trial
from tooltrial.runner.progress import Progress
from tooltrial.runner.single_arm import plan_of_arm, start_planned_arm
from tooltrial.system.errors import InputError


class Conversation:
    """Only answered exchanges are kept, so a cancelled or failed question leaves no half turn behind."""

    arm: Arm
    _running: RunningArm

    def __init__(self, experiment: Experiment, progress: Progress) -> None:
        self._experiment = experiment
        self._progress = progress
        self._history: list[Message] = []
        self._turns: list[ScriptedTurn] = []
        self._last_answer = ""
        self._cleanup = AsyncExitStack()
        self._arm_name: str | None = None

    @property
    def tools(self) -> list[ToolDefinition]:
        return list(tools_after(self._running.toolbox, self._history))

    async def connect(self, *, arm: str | None = None, model_id: str | None = None) -> None:
        """Open an arm. The one in use stays in use if that fails."""
        changes: dict[str, Any] = {"model_id": model_id} if model_id else {}
        experiment = self._experiment.model_copy(update=changes)
        plan = plan_of_arm(experiment, arm or self._arm_name)
        opening = AsyncExitStack()
        self._running = await opening.enter_async_context(start_planned_arm(plan, self._progress.notice))
        previous, self._cleanup = self._cleanup, opening
        self.arm = self._running.agent.arm
        self._experiment, self._arm_name = experiment, self.arm.listed_name
        await previous.aclose()

    async def ask(self, question: str) -> Trial:
        # Providers refuse calls in the history of a request that offers no tools.
        history = (
            self._history if self.tools else [one for one in self._history if one.role != "tool" and not one.calls]
        )
        messages = [*history, Message(role="user", text=question)]
        trial = await self._running.answer(messages, on_call=self._progress.call, prices=self._experiment.prices)
        if trial.end == "answered":
            self._history += trial.messages[len(history) :]
            self._turns.append(self._labelled(question, trial))
            self._last_answer = (trial.answer or "").strip()
        return trial

    def forget(self) -> None:
        self._history.clear()
        self._turns.clear()

    def save(self, path: Path, expected: str | None) -> list[ScriptedTurn] | None:
        """Add the conversation to a task file, and give its turns; None if the file has it already.

        An earlier turn keeps an answer that a person gave it. Its own wording would seldom come again.
        """
        if not self._turns:
            raise InputError("There is no answered question to save yet.")
        *earlier, last = self._turns
        last.expected = expected or last.expected
        turns = [*earlier, last.model_copy(update={"expected": last.expected or self._last_answer or None})]
        fields: dict[str, Any] = {"turns": turns} if earlier else dict(turns[0])
        return turns if append_tasks(path, [Task(id="1", **fields)]) else None

    def _labelled(self, question: str, trial: Trial) -> ScriptedTurn:
        if not self.tools:
            return ScriptedTurn(question=question)
        calls = [ExpectedCall(tool=call.tool, args=call.args) for call in trial.calls if call.status == "ok"]
        return ScriptedTurn(question=question, tool=calls[0].tool if calls else None, expected_calls=calls)

    async def close(self) -> None:
        await self._cleanup.aclose()

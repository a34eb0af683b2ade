"""A stored trial as a model and tools, and what `--live tools` finds when it sends the same calls again."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.backends.wrappers.faulty import REAL_RESULT
from tooltrial.models.base import Prefix
from tooltrial.records.arm import ArmInfo
from tooltrial.records.conditions import BLOCKING_FAULTS, DISTRACTORS, STEPS
from tooltrial.records.messages import Message
from tooltrial.records.run_folder import RunFolder
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import NoAnswer, ToolCall, Trial, Turn
from tooltrial.report.numbers import counted
from tooltrial.report.summary.model import GateResult
from tooltrial.system.clock import Clock
from tooltrial.system.errors import RunError
from tooltrial.system.redaction import same_but_for_masks
from tooltrial.system.terminal import one_line

LIVE_RESULT = "live_result"
"""In a call's evidence: what the real server returned, or None where that was the recorded result."""


class Recording:
    """One stored trial, standing in for its model and its tools."""

    def __init__(self, trial: Trial, arm: ArmInfo, run: Path) -> None:
        self.trial = trial
        self.tools: Sequence[ToolDefinition] = arm.first_offer if trial.tools is None else trial.tools
        self.instructions = arm.instructions if trial.instructions is None else trial.instructions
        self._run = run
        self._asked = 0
        self._replies = [message for message in trial.messages if message.role == "assistant"]

    async def refresh(self, clock: Clock) -> None:
        if (turn := self._next_turn()) and turn.tools is not None:
            self.tools = turn.tools

    async def ask(self, prefix: Prefix, messages: Sequence[Message], turn: Turn, clock: Clock) -> Message:
        number, recorded = self._asked, self._next_turn()
        self._asked += 1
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

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        of_turn = [one for one in (*self.trial.steps, *self.trial.calls) if one.turn == self._asked - 1]
        recorded = next((one for one in of_turn if one.id == call.id), None)
        if recorded is None or (recorded.status == "unfinished" and self.trial.end == "step_limit"):
            raise RunError(f"{self._run} did not record the call to {call.tool} in task '{self.trial.task_id}'.")
        if recorded.server == STEPS:
            call.server, call.made = STEPS, [_made_again(one, call.turn) for one in of_turn if one.step == call.id]
        if recorded.status == "unfinished":
            raise self._recorded_end()
        call.status, call.result, call.inner = recorded.status, recorded.result, recorded.inner
        call.unseen, call.fault = recorded.unseen, recorded.fault
        call.images = next((message.images for message in self.trial.messages if message.call_id == call.id), [])
        call.evidence = {key: value for key, value in recorded.evidence.items() if key != LIVE_RESULT}

    def _next_turn(self) -> Turn | None:
        return self.trial.turns[self._asked] if self._asked < len(self.trial.turns) else None

    def _recorded_end(self) -> NoAnswer:
        return NoAnswer(self.trial.end, self.trial.error or "")


def _made_again(call: ToolCall, turn: int) -> ToolCall:
    """The code is not run again: what it called, and what it gave back, were recorded."""
    evidence = {key: value for key, value in call.evidence.items() if key != LIVE_RESULT}
    untimed = dict.fromkeys(("sent_at", "seconds", "server_seconds"))
    return call.model_copy(update={"turn": turn, "evidence": evidence, **untimed})


class ComparedLive(Wrapper):
    """The model still gets the recorded result: its later replies exist only for that one."""

    def __init__(self, recorded: Toolbox, live: Toolbox) -> None:
        super().__init__(recorded)
        self._live = live

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        await self.inner.call(call, meta, clock)
        for made in call.made if call.server == STEPS else [call]:
            await self._compare(made, meta, clock)

    async def _compare(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if call.status in ("ok", "error") and call.server != DISTRACTORS and call.fault not in BLOCKING_FAULTS:
            await self._live.refresh(clock)
            now = call.model_copy(update={"result": "Error: the server no longer offers this tool."})
            if any((tool.server, tool.name) == (call.server, call.tool) for tool in self._live.tools):
                await self._live.call(now, meta, clock)
            real = call.evidence.get(REAL_RESULT, call.result)
            is_same = now.status == call.status and same_but_for_masks(real, now.result)
            if is_same and now.images != call.images and not (call.fault or call.step):  # those kept none
                is_same, now.result = False, f"other images: {now.result}"
            call.evidence[LIVE_RESULT] = None if is_same else now.result


def live_result_gates(folder: RunFolder) -> list[GateResult]:
    checked, changed = 0, []
    for result in folder.results():
        trial = result.trial
        calls = [call for call in trial.calls if LIVE_RESULT in call.evidence]
        checked += len(calls)
        for call in calls:
            if (now := call.evidence[LIVE_RESULT]) is not None:
                name = f"{call.tool}({one_line(json.dumps(call.args, ensure_ascii=False))}) in task '{trial.task_id}'"
                message = f"{name} on {trial.arm} gave '{one_line(call.result)}' and now gives '{one_line(now)}'."
                changed.append(GateResult(name=name, passed=False, message=message))
        if trial.end == "server_error" and not any(
            call.status in ("server_error", "in_flight") for call in trial.calls
        ):
            changed.append(
                GateResult(name=trial.task_id, passed=False, message=f"Task '{trial.task_id}': {trial.error}")
            )
    message = (
        f"{counted(checked, 'live call')} gave the recorded result."
        if checked
        else "The run recorded no call to repeat."
    )
    return changed or [GateResult(name="live results", passed=checked > 0, message=message)]

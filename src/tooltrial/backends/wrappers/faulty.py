"""Makes some calls fail, the same ones in every arm and every run."""

import random
from collections.abc import Mapping
from itertools import count

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.backends.wrappers.deadline import timeout_text
from tooltrial.backends.wrappers.wrong_values import falsified
from tooltrial.records.conditions import BLOCKING_FAULTS, DISTRACTORS, Conditions, FaultKind
from tooltrial.records.trial import NO_OUTPUT, ToolCall
from tooltrial.system.clock import Clock

REAL_RESULT = "real_result"
"""In a call's evidence: what the server returned, before a fault altered it."""
_ERRORS = {
    "error": "Error: the tool failed with an internal error.",
    "rate_limit": "Error: rate limit exceeded. Too many requests; try again.",
}


class Faulty(Wrapper):
    """It numbers the calls that would reach a server, so each trial needs its own."""

    def __init__(self, inner: Toolbox, conditions: Conditions, task_id: str, tool_timeout: float) -> None:
        super().__init__(inner)
        self._conditions, self._task_id, self._tool_timeout = conditions, task_id, tool_timeout
        self._numbers = count(1)

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if call.malformed is not None or call.server in ("", DISTRACTORS):
            await self.inner.call(call, meta, clock)
            return
        dice = random.Random(f"{self._conditions.seed} {self._task_id!a} {next(self._numbers)}")
        fault = _drawn(self._conditions.faults, dice.random())
        if fault == "timeout":
            call.status, call.result, call.fault = "timeout", timeout_text(self._tool_timeout), fault
        elif fault in BLOCKING_FAULTS:
            call.status, call.result, call.fault = "error", _ERRORS[fault], fault
        else:
            await self.inner.call(call, meta, clock)
            if fault and call.status == "ok":
                _alter(call, fault, dice)


def _drawn(rates: Mapping[FaultKind, float], draw: float) -> FaultKind | None:
    for kind, rate in rates.items():
        if (draw := draw - rate) < 0:
            return kind
    return None


def _alter(call: ToolCall, fault: FaultKind, dice: random.Random) -> None:
    """A result with nothing to alter has met no fault."""
    real = "" if call.result == NO_OUTPUT else call.result
    text = falsified(real, dice) if fault == "wrong" else real[: len(real) // 2] if fault == "truncated" else ""
    if text != real:
        call.evidence = {**call.evidence, REAL_RESULT: call.result}
        call.result, call.fault, call.images = text if text.strip() else NO_OUTPUT, fault, []

"""What `--replay RUN --live tools` found: each result that differs from the recorded one fails the run."""

import json

from tooltrial.records.run_folder import RunFolder
from tooltrial.report.numbers import counted
from tooltrial.report.summary.model import GateResult
from tooltrial.system.terminal import one_line

LIVE_RESULT = "live_result"
"""In a call's evidence: what the real server returned, or None where that was the recorded result."""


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

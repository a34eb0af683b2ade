"""Which calls count as made, where faults were injected."""

from tooltrial.records.conditions import BLOCKING_FAULTS
from tooltrial.records.trial import Trial


def without_spoiled_calls(trial: Trial) -> Trial:
    """A blocked call was never made, and a call with an altered result gives way to its retry."""
    if not any(call.fault for call in trial.calls):
        return trial
    sent = [call for call in trial.calls if call.fault not in BLOCKING_FAULTS]
    requests = [(call.server, call.tool, call.args) for call in sent]
    kept = [call for at, call in enumerate(sent) if not (call.fault and requests[at] in requests[at + 1 :])]
    return trial.model_copy(update={"calls": kept})

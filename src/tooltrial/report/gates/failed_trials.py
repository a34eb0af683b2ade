"""The first trials that went wrong, for the message of a gate that failed."""

from collections.abc import Iterable

from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.score import CORRECT_ANS, STATE_SCORERS
from tooltrial.report import numbers
from tooltrial.report.summary.measures import confusion, failure_cause
from tooltrial.system.terminal import one_line

_MAX_LISTED = 10


def failed_trials(folder: RunFolder, arms: Iterable[str]) -> dict[str, str]:
    """A few lines for each of these arms that has a failure."""
    lines: dict[str, list[str]] = {arm: [] for arm in arms}
    totals = dict.fromkeys(lines, 0)
    has_tools = {arm: folder.info.arm(arm).has_tools for arm in lines}
    for result in folder.results() if lines else ():
        arm = result.trial.arm
        if arm in lines and (cause := _cause(result, has_tools=has_tools[arm])):
            totals[arm] += 1
            if len(lines[arm]) < _MAX_LISTED:
                lines[arm].append(f"  {one_line(result.task.id, 60)} ({cause.replace('_', ' ')}): {_story(result)}")
    return {arm: "\n".join([_title(arm, totals[arm]), *listed]) for arm, listed in lines.items() if listed}


def _cause(result: Result, *, has_tools: bool) -> str | None:
    return failure_cause(result, has_tools=has_tools) or ("tool selection" if confusion(result) else None)


def _title(arm: str, total: int) -> str:
    shown = f", of which the first {_MAX_LISTED}" if total > _MAX_LISTED else ""
    return f"{numbers.counted(total, 'trial')} went wrong in {one_line(arm)}{shown}:"


def _story(result: Result) -> str:
    task, trial = result.task, result.trial
    parts = [one_line(task.question, 80)]
    if (verdict := result.scores.get(CORRECT_ANS)) and verdict.failed_turn:
        return " | ".join(filter(None, [*parts, one_line(verdict.reason, 200), one_line(trial.error or "")]))
    if task.expected is not None:
        parts.append(f"expected {one_line(str(task.expected), 60)}")
    if trial.calls:
        parts.append(f"called {one_line(', '.join(call.tool for call in trial.calls), 60)}")
    if trial.answer is not None:
        parts.append(f"answered {one_line(trial.answer, 80)}")
    if trial.end == "answered":
        state = (score for name, score in result.scores.items() if name in STATE_SCORERS and score.value != 1)
        parts += [one_line(score.reason, 200) for score in state]
    if trial.error:
        parts.append(one_line(trial.error))
    return " | ".join(parts)

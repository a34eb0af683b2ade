"""The verdict on a workspace task, from the check that ran when the agent had ended."""

from pydantic import BaseModel

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial
from tooltrial.system.redaction import clip

EVIDENCE_KEY = "check"
PASSED, XFAILED = "passed", "xfailed"
_TESTS_NAMED = 3


class CheckResult(BaseModel):
    """Stored in a trial's evidence."""

    command: str
    status: int | None = None
    cut_short: str | None = None
    """Why there is no status: "was stopped after 600 s"."""
    output: str = ""
    """Its start and its end."""
    seconds: float = 0.0
    fail_to_pass: dict[str, str] = {}
    pass_to_pass: dict[str, str] = {}
    """Each listed test's result. With any, they decide and the status does not: unlisted tests may fail."""
    gold_cannot_run: bool = False
    """The check did not get as far as a test, and does not with the gold solution either."""


def verdict_on(result: CheckResult) -> Score:
    last_line = clip(result.output.strip().rpartition("\n")[2], 200)
    last_words = f" Its last line: {last_line}" if last_line else ""
    if result.gold_cannot_run:
        return Score(value=None, reason=f"The check cannot run here, even with the gold solution.{last_words}")
    if result.cut_short:
        return Score(value=False, reason=f"The check {result.cut_short}.")
    tests = result.pass_to_pass | result.fail_to_pass
    if not tests:
        is_right = result.status == 0
        return Score(
            value=is_right, reason=f"The check exited with status {result.status}.{'' if is_right else last_words}"
        )
    # An expected failure that stays one has broken nothing, but it has mended nothing either.
    unmet = {name: found for name, found in result.fail_to_pass.items() if found != PASSED} | {
        name: found for name, found in result.pass_to_pass.items() if found not in (PASSED, XFAILED)
    }
    counts = f"{len(tests) - len(unmet):,} of {len(tests):,} listed tests passed"
    named = ", ".join(f"{name} ({found})" for name, found in list(unmet.items())[:_TESTS_NAMED])
    more = f" and {len(unmet) - _TESTS_NAMED:,} more" if len(unmet) > _TESTS_NAMED else ""
    return Score(value=not unmet, reason=f"{counts}; not {named}{more}." if unmet else f"{counts}.")


def _grade(task: Task, trial: Trial, context: ScoringContext) -> Score:
    if EVIDENCE_KEY in trial.evidence:
        return verdict_on(CheckResult.model_validate(trial.evidence[EVIDENCE_KEY]))
    if trial.end != "answered":
        return Score(value=False, reason=f"The trial ended as {trial.end} before its check could run.")
    return Score(value=None, reason="The trial holds no result of a check.")


def lists_tests(task: Task) -> bool:
    return any(task.metadata.get(name) not in (None, "", [], "[]") for name in ("FAIL_TO_PASS", "PASS_TO_PASS"))


check = Scorer("check", _grade, applies_to=lambda task: task.check is not None or lists_tests(task))

"""Gates for a test suite: each raises an AssertionError that says what fell short, and on which tasks."""

from collections.abc import Iterable, Sequence

from tooltrial.records.run_folder import RunFolder
from tooltrial.report.changes.traffic import changes_between
from tooltrial.report.gates.changes import check_change_gates
from tooltrial.report.gates.failed_trials import failed_trials
from tooltrial.report.gates.thresholds import Gate, check_gate
from tooltrial.report.summary.build import summarise
from tooltrial.report.summary.model import GateResult
from tooltrial.system.terminal import printable

__tracebackhide__ = True  # pytest then points at the caller's line


def assert_at_least(run: RunFolder, metric: str, value: float) -> None:
    """As `--fail-under METRIC=VALUE`."""
    _assert_gate(run, Gate(metric, value, is_floor=True))


def assert_at_most(run: RunFolder, metric: str, value: float) -> None:
    """As `--fail-over METRIC=VALUE`."""
    _assert_gate(run, Gate(metric, value, is_floor=False))


def assert_no_worse_than(run: RunFolder, old: RunFolder, max_drop: float | None = None) -> None:
    """As `compare --fail-if-worse`, or with `max_drop`, in points, as `compare --max-drop`."""
    changes = changes_between(old, run)
    gates = check_change_gates(changes, fail_if_worse=max_drop is None, max_drop=max_drop)
    if failed := [gate for gate in gates if not gate.passed]:
        details = [changes.arm_text(arm) for arm in changes.arms if any(gate.arm == arm.name for gate in failed)]
        raise _failure(failed, [*details, *changes.notes()], run)


def _assert_gate(run: RunFolder, gate: Gate) -> None:
    if failed := [result for result in check_gate(summarise(run), gate) if not result.passed]:
        raise _failure(failed, failed_trials(run, [result.arm for result in failed if result.arm]).values(), run)


def _failure(failed: Sequence[GateResult], details: Iterable[str], run: RunFolder) -> AssertionError:
    lines = [*(f"Gate failed: {gate.message}" for gate in failed), *details, f"Every trace is in {run.path}."]
    return AssertionError(printable("\n".join(lines)))

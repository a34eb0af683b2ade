"""`tooltrial --benchmark`."""

import shlex
import sys
from contextlib import redirect_stdout

from rich.console import Console

from tooltrial.cli.display import say, stdout_console
from tooltrial.cli.live_progress import LiveProgress
from tooltrial.cli.signals import run_until_signal
from tooltrial.records.experiment import Experiment
from tooltrial.report.views.terminal import print_gates, print_summary
from tooltrial.runner.run import Run
from tooltrial.runner.running.benchmark import run_benchmark
from tooltrial.system.errors import RunError


def benchmark_command(experiment: Experiment, *, verbose: bool) -> int:
    console, progress = stdout_console(), LiveProgress(verbose=verbose)
    try:
        with redirect_stdout(sys.stderr):  # a native tool's prints are no results
            run = run_until_signal(run_benchmark(experiment, progress))
    finally:
        progress.close()
        if progress.run is not None:
            _show(progress.run, console)
        if progress.folder is not None and (progress.run is None or _lacks_trials(progress.run)):
            folder = shlex.quote(str(progress.folder))
            progress.notice(f"To run what is missing: tooltrial --benchmark --resume --run-dir {folder}")
    if run.summary.stopped:
        return RunError.exit_status
    return 0 if all(gate.passed for gate in run.gates) else 1


def _show(run: Run, console: Console) -> None:
    if not all(arm.lost == arm.trials for arm in run.summary.arms.values()):
        print_summary(run.summary, console)
        print_gates(run.gates, console)
    say(console, f"\nThe run and its reports are in {run.path}")


def _lacks_trials(run: Run) -> bool:
    return bool(run.summary.stopped) or any(arm.lost for arm in run.summary.arms.values())

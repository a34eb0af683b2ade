"""`tooltrial score`."""

import sys
from pathlib import Path
from typing import Any

import click

from tooltrial.cli.display import Notices, stdout_console
from tooltrial.cli.gate_options import gate_options
from tooltrial.cli.options import config_option, experiment_from, scoring_options
from tooltrial.cli.signals import run_until_signal
from tooltrial.report.views.terminal import print_gates, print_summary
from tooltrial.runner.grading.rescore import rescore


@click.command("score")
@click.argument("run_dir", metavar="RUN", type=click.Path(path_type=Path))
@scoring_options
@config_option
@gate_options
def command(run_dir: Path, **options: Any) -> None:
    """Grade a stored run again, with other scorers or another judge. The agent does not run."""
    run = run_until_signal(rescore(run_dir, experiment_from(options), Notices()))
    console = stdout_console()
    print_summary(run.summary, console)
    print_gates(run.gates, console)
    sys.exit(0 if all(gate.passed for gate in run.gates) else 1)

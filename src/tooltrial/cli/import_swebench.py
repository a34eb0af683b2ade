"""`tooltrial import-swebench`."""

from pathlib import Path

import click

from tooltrial.cli.display import Notices, stdout_console
from tooltrial.cli.signals import run_until_signal
from tooltrial.report.views.terminal import print_summary
from tooltrial.runner.grading.import_swebench import import_swebench


@click.command("import-swebench")
@click.argument("run_dir", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("report", metavar="REPORT", type=click.Path(path_type=Path))
@click.option("--arm", metavar="ARM", help="Whose predictions it grades; by default, as the report's name says.")
def command(run_dir: Path, report: Path, arm: str | None) -> None:
    """Take the official SWE-bench harness's report as an arm's scores, and rebuild the run's reports."""
    run = run_until_signal(import_swebench(run_dir, report, arm, Notices()))
    print_summary(run.summary, stdout_console())

"""`tooltrial report`."""

from pathlib import Path
from typing import Any

import click

from tooltrial.cli.gate_options import OUTPUT_FILE, gate_options


@click.command("report")
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--output", type=OUTPUT_FILE, help="The CSV; by default results.csv in the run folder.")
@gate_options
def command(run: Path, output: Path | None, **gate_settings: Any) -> None:
    """Rebuild a run's reports from its folder, finished or not."""
    from tooltrial.cli.display import stdout_console
    from tooltrial.records.experiment import Experiment
    from tooltrial.records.run_folder import RunFolder
    from tooltrial.report.gates.thresholds import validate_gates
    from tooltrial.report.outputs import apply_gates, write_reports
    from tooltrial.report.views.terminal import print_gates, print_summary
    from tooltrial.runner.run import export_env_files
    from tooltrial.system.terminal import printable

    folder, console = RunFolder(run), stdout_console()
    # Only what is asked for now: the stored settings name gates and files of another day, or of another person.
    asked = Experiment(repeats=folder.info.experiment.repeats, **gate_settings)
    summary = write_reports(folder, output)
    export_env_files(folder)
    validate_gates(asked, list(summary.arms), [*folder.info.scorers, *summary.scorers], summary.control)
    gates = apply_gates(folder, summary, asked)
    print_summary(summary, console)
    print_gates(gates, console)
    click.echo(printable(f"The reports are in {run}{f', and the CSV is {output}' if output else ''}."), err=True)
    if not all(gate.passed for gate in gates):
        raise SystemExit(1)

"""`tooltrial compare`."""

from pathlib import Path

import click

from tooltrial.cli.gate_options import ci_file_options


@click.command("compare")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--fail-if-worse", is_flag=True, help="Exit with 1 on a significant drop. Few tasks seldom show one.")
@click.option("--max-drop", type=float, metavar="POINTS", help="Exit with 1 unless a larger drop is ruled out.")
@ci_file_options
def command(
    old: Path, new: Path, fail_if_worse: bool, max_drop: float | None, junit: Path | None, markdown: Path | None
) -> None:
    """Pair two runs by task and arm: what was fixed, broken and changed."""
    from tooltrial.cli.display import stdout_console
    from tooltrial.records.run_folder import RunFolder
    from tooltrial.report.changes.traffic import changes_between
    from tooltrial.report.gates.changes import check_change_gates
    from tooltrial.report.outputs import write_change_files
    from tooltrial.report.views.terminal import print_gates, print_run_changes

    changes, console = changes_between(RunFolder(old), RunFolder(new)), stdout_console()
    gates = check_change_gates(changes, fail_if_worse=fail_if_worse, max_drop=max_drop)
    print_run_changes(changes, console)
    print_gates(gates, console)
    write_change_files(changes, gates, junit=junit, markdown=markdown)
    if not all(gate.passed for gate in gates):
        raise SystemExit(1)

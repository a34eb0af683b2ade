"""`tooltrial promote`."""

from pathlib import Path

import click

from tooltrial.cli.gate_options import _limits


@click.command("promote")
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--tasks",
    default="promoted.jsonl",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The task file to add to: JSON, JSON Lines, YAML, CSV or TSV. Default: promoted.jsonl.",
)
@click.option("--under", multiple=True, metavar="METRIC=VALUE", callback=_limits, help="Trials with a lower score.")
@click.option("--id", "ids", multiple=True, metavar="ID", help="The trial of this trace or task; repeatable.")
@click.option("--all", "everything", is_flag=True, help="Every trial.")
def command(run: Path, tasks: Path, under: dict[str, float], ids: tuple[str, ...], everything: bool) -> None:
    """Add a run's failures, or the trials that you choose, to a task file for a person to label."""
    from tooltrial.online.promote import Choice, promote
    from tooltrial.report.numbers import counted
    from tooltrial.system.terminal import printable

    promoted = promote(run, tasks, Choice(under, ids, everything))
    lines = [f"Added {counted(promoted.added, 'task')} to {tasks}."]
    if promoted.repeated:
        lines.append(f"Left out, since the file has the question: {counted(promoted.repeated, 'trial')}.")
    if promoted.without_question:
        lines.append(f"Left out, since the trace shows no question: {counted(promoted.without_question, 'trial')}.")
    if not any(promoted):
        lines.append("No trial was chosen; --under, --id and --all choose others than the failures.")
    click.echo(printable("\n".join(lines)))

"""The `import-mcpbr` command."""

import shlex
from pathlib import Path

import click

from tooltrial.cli.display import Notices
from tooltrial.runner.planning.mcpbr import convert_mcpbr
from tooltrial.system.terminal import one_line, printable


@click.command("import-mcpbr")
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--tasks", required=True, metavar="FILE", type=click.Path(path_type=Path), help="The SWE-bench rows.")
def import_mcpbr_command(config: Path, folder: Path, tasks: Path) -> None:
    """Convert an mcpbr config into an experiment in FOLDER."""
    if left_out := convert_mcpbr(config, tasks, folder):
        Notices().warning(f"These keys are not carried over: {', '.join(map(one_line, left_out))}.")
    click.echo(printable(f"tooltrial --benchmark --config {shlex.quote(str(folder / 'experiment.yaml'))}"))

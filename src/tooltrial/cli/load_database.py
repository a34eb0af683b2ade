"""`tooltrial load-database`."""

import click

from tooltrial.system.terminal import printable


@click.command("load-database")
@click.argument("url")
@click.option("--replace", is_flag=True, help="Drop the tables of an earlier load first.")
def command(url: str, replace: bool) -> None:
    """Load the bundled car sales database into SQLite, PostgreSQL or MySQL."""
    from tooltrial.servers.database.sample.load import load_sample
    from tooltrial.servers.database.urls import parse_url, shown

    target = parse_url(url)
    counts = load_sample(target, replace=replace)
    tables = ", ".join(f"{name} ({count:,} rows)" for name, count in counts.items())
    click.echo(printable(f"Loaded into {shown(target)}: {tables}."))

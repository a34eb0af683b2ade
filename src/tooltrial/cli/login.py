"""`tooltrial login`."""

import threading
import webbrowser
from pathlib import Path

import click

from tooltrial.backends.base import CallRefused
from tooltrial.backends.mcp.oauth.bearer import is_machine, takes_oauth
from tooltrial.backends.mcp.oauth.flows import Refused
from tooltrial.backends.mcp.oauth.person import log_in
from tooltrial.backends.mcp.oauth.store import LoginFile
from tooltrial.backends.mcp_config import read_mcp_config
from tooltrial.cli.signals import run_until_signal
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError, RunError


@click.command("login")
@click.argument("server")
@click.option("--mcp-config", metavar="FILE", type=click.Path(path_type=Path), help="The config that names SERVER.")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
def command(server: str, mcp_config: Path | None, no_browser: bool) -> None:
    """Log in to a remote MCP server with OAuth. SERVER is its URL, or its name in --mcp-config."""
    spec = _server(server, mcp_config)

    def show(address: str) -> None:
        click.echo(f"To log in, open this address in a browser on this machine:\n{address}", err=True)
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    try:
        login = run_until_signal(log_in(spec, show))
    except Refused as cause:
        raise RunError(f"Could not log in to '{spec.name}': {cause}.") from None
    except CallRefused as cause:
        raise RunError(f"The server '{spec.name}' {cause}") from None
    click.echo(f"Logged in. The tokens are in {LoginFile(spec.url or '').path}; delete that file to log out.")
    if login.tokens and login.tokens.expires_in and not login.tokens.refresh_token:
        click.echo(f"No refresh token was given, so this login ends in {login.tokens.expires_in:,} s.")


def _server(server: str, config: Path | None) -> ServerSpec:
    is_url = "://" in server
    if is_url == (config is not None):
        raise InputError("Give either a URL that starts with https://, or a server's name and --mcp-config FILE.")
    (spec,) = (
        read_mcp_config(config, only=server) if config else read_mcp_config({"servers": {server: {"url": server}}})
    )
    if spec.url is None:
        raise InputError(f"'{spec.name}' is a program on this machine. Only a server with a 'url' has a login.")
    if not takes_oauth(spec):
        raise InputError(
            f"A run would not use a login to '{spec.name}': it has its own credentials, or 'oauth' is off."
        )
    if is_machine(spec):
        raise InputError(
            f"'{spec.name}' has client credentials, so a run logs in by itself. `tooltrial check` tries them."
        )
    return spec

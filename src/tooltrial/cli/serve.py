"""`tooltrial serve`."""

import asyncio
import os
import signal
from typing import Any, Literal

import click

from tooltrial.cli.options import set_option


@click.command("serve")
@click.argument("env", metavar="ENV|FILE.py")
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), default="stdio", show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="For http and sse.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@set_option
def command(env: str, transport: Literal["stdio", "http", "sse"], host: str, port: int, **options: Any) -> None:
    """Serve an env's tools, or your file's, to any MCP client."""
    from tooltrial.runner.serving import serve

    if transport == "stdio":  # the thread that reads stdin cannot be cancelled
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    asyncio.run(serve(env, options["set"], transport, host, port))

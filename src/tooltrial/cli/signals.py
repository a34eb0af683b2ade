"""Runs a command's work so that Ctrl-C, SIGTERM and a closed terminal all end it cleanly."""

import asyncio
import os
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

T = TypeVar("T")


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """The first signal cancels the work and raises click.Abort once it has cleaned up. Another Ctrl-C exits now."""

    async def watched() -> T:
        task = asyncio.current_task()
        assert task is not None
        loop = asyncio.get_running_loop()
        first_at: list[float] = []

        def stop(number: signal.Signals) -> None:
            if not first_at:
                first_at.append(loop.time())
                task.cancel()
            elif number == signal.SIGINT and loop.time() - first_at[0] > 0.5:  # a wrapper may repeat the first one
                os._exit(130)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup must keep working
                loop.add_signal_handler(number, stop, number)
        return await work

    try:
        return asyncio.run(watched())
    except asyncio.CancelledError:
        raise click.Abort from None

"""LangGraph runs a blocking node on the event loop's default pool, which has only a few threads.

Trials would queue for them and be charged the wait, and a node that hangs would keep the process alive.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any


class _ThreadPerCall(ThreadPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        outcome: Future[Any] = Future()

        def run() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*args, **kwargs))
                except SystemExit as error:  # it would end the event loop
                    outcome.set_exception(RuntimeError(f"SystemExit: {error}"))
                except BaseException as error:
                    outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return outcome


@contextmanager
def thread_per_node() -> Iterator[None]:
    loop = asyncio.get_running_loop()
    before = getattr(loop, "_default_executor", None)  # asyncio has a setter but no getter
    loop.set_default_executor(_ThreadPerCall())
    try:
        yield
    finally:
        loop.set_default_executor(before or ThreadPoolExecutor())

"""Holds an async context open in a task of its own.

The MCP client must be entered and left in one task, and cancels that task when its transport fails.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, Generic, TypeVar

from tooltrial.system.errors import root_cause

T = TypeVar("T")
U = TypeVar("U")
_LEAVE_SECONDS = 8


class ContextEnded(Exception):
    def __init__(self, cause: BaseException | None) -> None:
        super().__init__(cause)
        self.cause = cause


class OwnedContext(Generic[T]):
    def __init__(self, context: AbstractAsyncContextManager[T]) -> None:
        self._entered: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._leave = asyncio.Event()
        self._owner = asyncio.create_task(self._own(context))

    @property
    def has_ended(self) -> bool:
        return self._owner.done()

    async def enter(self) -> T:
        """The context's value, or the exception that entering raised."""
        either: list[asyncio.Future[Any]] = [self._entered, self._owner]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not self._entered.done():
            raise self._owner.result() or ContextEnded(None)
        return self._entered.result()

    async def run(self, work: Coroutine[Any, Any, U]) -> U:
        """Await work that needs the context; raise ContextEnded if the context ends first."""
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task, self._owner], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise ContextEnded(self._owner.result())
            return task.result()
        finally:
            task.cancel()

    async def leave(self) -> BaseException | None:
        """End the context, and return the exception that ended it, if one did."""
        self._leave.set()
        if not self._entered.done():
            self._owner.cancel()
        while not (await asyncio.wait([self._owner], timeout=_LEAVE_SECONDS))[0]:
            self._owner.cancel()
        return None if self._owner.cancelled() else self._owner.result()

    async def _own(self, context: AbstractAsyncContextManager[T]) -> BaseException | None:
        try:
            async with context as value:
                self._entered.set_result(value)
                await self._leave.wait()
        except (Exception, BaseExceptionGroup) as error:
            return root_cause(error)
        return None

"""Tells the other side of an MCP session that a request was given up. The SDK does not."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

from mcp import types
from mcp.shared.session import BaseSession

T = TypeVar("T")
_notices: set[asyncio.Task[None]] = set()


async def cancelling_remotely(session: BaseSession[Any, Any, Any, Any, Any], request: Awaitable[T]) -> T:
    """Await one request of the session; it must not have started yet."""
    request_id = session._request_id
    try:
        return await request
    except asyncio.CancelledError:
        notice = asyncio.create_task(_send_notice(session, request_id))
        _notices.add(notice)
        notice.add_done_callback(_notices.discard)
        raise


async def _send_notice(session: BaseSession[Any, Any, Any, Any, Any], request_id: int) -> None:
    notice = types.CancelledNotification(params=types.CancelledNotificationParams(requestId=request_id))
    with suppress(Exception):  # the session may be gone
        async with asyncio.timeout(5):
            await session.send_notification(notice)

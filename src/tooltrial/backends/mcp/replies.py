"""Messages that the SDK would drop, which leaves a call waiting until its time is up."""

import json
import re
from typing import Any

from mcp import types
from pydantic import ValidationError

from tooltrial.system.terminal import one_line

BROKEN, CUT_OFF = -39_001, -39_002
"""Codes of our own, for errors that stand in for a reply. Their message follows the server's name in a sentence."""
NO_ID = "unknown"
_LEADING_ID = re.compile(r'\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d{1,18})\s*,')


def read_message(text: str) -> types.JSONRPCMessage | None:
    try:
        return types.JSONRPCMessage.model_validate_json(text)
    except ValidationError:
        return None


def mend(text: str, request_id: int | None = None) -> str | None:
    """A message that the SDK accepts, for a text that it does not. None for what is no reply, such as a log line."""
    try:
        data = json.loads(text)
        clean = json.dumps(data, ensure_ascii=False).encode(errors="replace").decode()  # half a surrogate pair
    except (ValueError, RecursionError):
        if not text.lstrip().startswith("{") or '"jsonrpc"' not in text or '"method"' in text[:100]:
            return None
        leading = _LEADING_ID.match(text)
        return broken_reply("is no valid JSON", text, int(leading[1]) if leading else request_id)
    if read_message(clean):
        return clean
    if not _is_reply(data := json.loads(clean)):
        return None
    if request_id is None and re.fullmatch(r"\d{1,18}", str(data.get("id"))):
        request_id = int(data["id"])
    if error := data.get("error"):
        message = error.get("message", error) if isinstance(error, dict) else error
        return error_reply(types.INTERNAL_ERROR, str(message), request_id)
    return broken_reply("is no JSON-RPC result", text, request_id)


def broken_reply(fault: str, text: str, request_id: int | None) -> str:
    return error_reply(BROKEN, f"sent a reply that {fault}: {one_line(text, 200) or '(nothing)'}", request_id)


def error_reply(code: int, message: str, request_id: int | None) -> str:
    error = {"code": code, "message": message}
    return json.dumps({"jsonrpc": "2.0", "id": NO_ID if request_id is None else request_id, "error": error})


def describe_breach(error: ValidationError) -> str:
    """Pydantic would list why the value is none of the kinds of content, one by one."""
    finding = error.errors()[0]
    path = [str(part) for part in finding["loc"]]
    end = next((place for place, part in enumerate(path) if part[:1].isupper()), len(path))
    fault = "is missing" if finding["type"] == "missing" and end == len(path) else "has the wrong form"
    return f"sent a reply that breaks the protocol: its '{'.'.join(path[:end])}' {fault}."


def _is_reply(data: Any) -> bool:
    if not isinstance(data, dict) or "method" in data:
        return False
    return "jsonrpc" in data or data.keys() in ({"id", "result"}, {"id", "error"})

"""Tools that keep their data in bank.json, which every arm and process therefore shares."""

import json
import time
from pathlib import Path

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

mcp = FastMCP("bank")
BOOK = Path("bank.json").resolve()
READS = ToolAnnotations(readOnlyHint=True)


def _book():
    return json.loads(BOOK.read_text()) if BOOK.exists() else {}


@mcp.tool()
def reset(balances: dict[str, int]) -> str:
    """Replace every account."""
    BOOK.write_text(json.dumps(balances))
    return "reset"


@mcp.tool()
def deposit(name: str, amount: int, seconds: float = 0) -> str:
    """Pay into an account, which is opened if need be."""
    time.sleep(seconds)
    BOOK.write_text(json.dumps({**_book(), name: _book().get(name, 0) + amount}))
    return "paid"


@mcp.tool(annotations=READS)
def balance(name: str) -> int:
    """An account's balance."""
    if name not in _book():
        raise ValueError(f"There is no account named {name}.")
    return _book()[name]


@mcp.tool(annotations=READS)
def statement(padding: int = 0, seconds: float = 0) -> str:
    """Every balance."""
    time.sleep(seconds)
    return "." * padding + json.dumps(_book())

"""Tools that another process can import."""

import os

from langchain_core.tools import tool


def stock(item: str) -> int:
    """How many of an item are in stock."""
    return {"kettle": 42}[item]


def pid() -> int:
    return os.getpid()


@tool
def price(item: str, count: int = 1) -> float:
    """What some items cost."""
    return 2.5 * count


def echo(config: str, runtime: str, self: str, run_manager: str) -> str:
    return config + runtime + self + run_manager

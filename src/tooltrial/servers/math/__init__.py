"""The math server. Every public function of arithmetic, lists, shapes and units is a tool."""

from collections.abc import Mapping
from typing import Any

from mcp.server.fastmcp import FastMCP

from tooltrial.servers.math import arithmetic, lists, shapes, units
from tooltrial.servers.math.toolbox import tools_of
from tooltrial.servers.signals import Complete


def build(settings: Mapping[str, str], complete: Complete | None = None) -> FastMCP[Any]:
    return FastMCP("math", tools=tools_of(arithmetic, lists, shapes, units), log_level="WARNING")

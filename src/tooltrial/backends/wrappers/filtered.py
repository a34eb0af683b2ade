"""Offers only some of the tools."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.records.arm import Arm
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError, did_you_mean


class Filtered(Wrapper):
    def __init__(self, inner: Toolbox, arm: Arm) -> None:
        self._only, self._skip = arm.only_tools or ["*"], arm.skip_tools
        super().__init__(inner)
        for pattern in (*arm.only_tools, *arm.skip_tools):
            if inner.tools and not any(_matches(tool, [pattern]) for tool in inner.tools):
                hint = did_you_mean(pattern, (tool.name for tool in inner.tools))
                raise InputError(f"The tool filter '{pattern}' matches no tool of the arm '{arm.name}'.{hint}")

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        return [tool for tool in tools if _matches(tool, self._only) and not _matches(tool, self._skip)]


def _matches(tool: ToolDefinition, patterns: Sequence[str]) -> bool:
    names = (tool.name, f"{tool.server}.{tool.name}", f"{tool.server}/{tool.name}")
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

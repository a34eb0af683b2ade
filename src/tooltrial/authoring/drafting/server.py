"""The server as the drafter may use it. Every call passes the one guard here."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from tooltrial.authoring.drafting.facts import Fact, facts_in
from tooltrial.authoring.drafting.text import leaves
from tooltrial.authoring.writer import Stopped
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.records.usage import Spend
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.system.clock import Clock
from tooltrial.system.errors import InputError, did_you_mean

LONGEST_RESULT = 50_000
_NO_RESULT = re.compile(r"(?i)\W*(error|no |not found|unknown|invalid|cannot|could not|failed|$)|.*\berror\b ?[-:]")


@dataclass(frozen=True, eq=False)
class Step:
    """A call that was really made."""

    tool: ToolDefinition
    args: dict[str, Any]
    result: str | None
    """None where it failed, or gave more than text."""
    setup: tuple["Step", ...] = ()
    """What had changed the server before it."""
    made_at: float = field(default_factory=time.monotonic)

    @property
    def text(self) -> str:
        """The result, if a task can rest on it."""
        result = self.result or ""
        return "" if len(result) > LONGEST_RESULT or (len(result) < 300 and _NO_RESULT.match(result)) else result

    @cached_property
    def facts(self) -> list[Fact]:
        return facts_in(self.text)

    @cached_property
    def values(self) -> set[str]:
        return {str(value) for _, value in leaves(self.args)}

    @property
    def call(self) -> dict[str, Any]:
        return {"tool": label_of(self.tool), "args": self.args}


Send = Callable[[ToolDefinition, dict[str, Any]], Awaitable[Step]]


def label_of(tool: ToolDefinition) -> str:
    return tool.name if tool.alias == tool.name else f"{tool.server}.{tool.name}"


class Server:
    def __init__(self, opened: OpenArms, read_only: Sequence[str], allow_writes: bool) -> None:
        (info,) = opened.infos.values()
        self._opened, self.arm, self.tools = opened, info.arm, info.tools
        self.on_spend: Callable[[Sequence[Spend]], None] = lambda spends: None
        named = [tool for pattern in read_only for tool in self._named(pattern)]
        self.readers = [tool for tool in self.tools if tool.is_read_only or tool in named]
        others = [tool for tool in self.tools if tool not in self.readers and allow_writes]
        fresh = {spec.name for spec in self.arm.servers if spec.fresh} & {tool.server for tool in self.readers}
        self.changers = [tool for tool in others if tool.server in fresh]
        """Each gets a server of its own, whose readers show what it did."""
        self.unmarked = [tool for tool in others if tool not in self.changers and not _says_it_writes(tool)]
        """Taken for queries, but never called on a guess."""

    def why_left_alone(self, tool: ToolDefinition, allow_writes: bool) -> str | None:
        if tool in (*self.readers, *self.changers, *self.unmarked):
            return None
        if allow_writes:
            return "not called: writes need {scratch} or --fresh-servers, and a read-only tool to check them"
        return "not called: not marked read-only; see --read-only and --allow-writes"

    @asynccontextmanager
    async def session(self, setup: Sequence[Step] = ()) -> AsyncIterator[Send]:
        """As a trial would find the server, after the calls of `setup`."""
        env, done = self._opened.plan.envs[self.arm.name], list[Step]()
        async with env.stage(None, self.arm) as stage, self._opened.pool.toolbox(self.arm, stage.servers) as toolbox:

            async def send(tool: ToolDefinition, args: dict[str, Any]) -> Step:
                if tool not in (*self.readers, *self.changers, *self.unmarked):
                    raise PermissionError(f"{tool.name} may not be called.")
                call = ToolCall(tool=tool.name, server=tool.server, args=args)
                await toolbox.call(call, {}, Clock())
                self.on_spend(call.inner)
                if call.status in ("turned_away", "outage"):
                    raise Stopped(call.result)
                step = Step(tool, args, call.result if call.status == "ok" and not call.unseen else None, tuple(done))
                if tool in self.changers:
                    done.append(step)
                return step

            for step in setup:
                await send(step.tool, step.args)
            yield send

    def _named(self, pattern: str) -> list[ToolDefinition]:
        found = [tool for tool in self.tools if fnmatchcase(tool.name, pattern) or tool.is_named(pattern)]
        if not found:
            hint = did_you_mean(pattern, (tool.name for tool in self.tools))
            raise InputError(f"--read-only '{pattern}' matches no tool.{hint}")
        if writing := [tool.name for tool in found if _says_it_writes(tool) and not tool.is_named(pattern)]:
            raise InputError(f"--read-only '{pattern}' matches {writing[0]}, which its server marks as writing.")
        return found


def _says_it_writes(tool: ToolDefinition) -> bool:
    return tool.annotations.get("readOnlyHint") is False or tool.annotations.get("destructiveHint") is True

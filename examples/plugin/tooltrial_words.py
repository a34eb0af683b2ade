"""A package that adds an env, a backend and a scorer to tooltrial."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mcp.server.fastmcp import FastMCP

from tooltrial import Backend, Env, ServerInfo, ServerSpec, Task, ToolDefinition, ToolResult, Trial


def build(settings: Mapping[str, str], complete: object) -> FastMCP:
    server = FastMCP("words")

    @server.tool(structured_output=False)
    def count_letter(word: str, letter: str) -> int:
        """Count how often a letter occurs in a word."""
        return word.count(letter)

    return server


class WordsEnv(Env):
    scorers = ("is_brief",)

    def servers(self) -> list[ServerSpec]:
        return [ServerSpec(name="words", registry="tooltrial_words:build")]

    def load_tasks(self, path: Path | None) -> list[Task]:
        if path is not None:
            return super().load_tasks(path)
        return [Task(id="banana", question="How many a's are in banana?", expected=3, tool="count_letter")]


class DirectBackend(Backend):
    """Calls a registry's FastMCP object directly."""

    async def open(self) -> ServerInfo:
        self._server: FastMCP = resolve_name(self.spec.registry)(self.spec.settings, None)
        return ServerInfo(name=self.spec.name)

    async def list_tools(self) -> list[ToolDefinition]:
        return [
            ToolDefinition(name=tool.name, description=tool.description or "", input_schema=tool.inputSchema)
            for tool in await self._server.list_tools()
        ]

    async def call(self, name: str, args: dict[str, Any], meta: Mapping[str, str]) -> ToolResult:
        try:
            blocks = await self._server.call_tool(name, args)
        except Exception as error:
            return ToolResult(str(error), is_error=True)
        return ToolResult("\n".join(block.text for block in blocks))

    async def close(self) -> None:
        del self._server


def is_brief(task: Task, trial: Trial) -> bool:
    return len(trial.answer or "") < 80

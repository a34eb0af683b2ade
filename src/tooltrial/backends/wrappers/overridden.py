"""Offers the tools with other descriptions, and the servers with other instructions."""

from collections.abc import Collection, Sequence
from typing import Any

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.records.arm import Arm
from tooltrial.records.overrides import ToolOverrides, ToolTexts
from tooltrial.records.tools import ServerInfo, ToolDefinition, instructions_of
from tooltrial.system.errors import InputError, did_you_mean


class Overridden(Wrapper):
    def __init__(self, inner: Toolbox, arm: Arm, servers: Sequence[ServerInfo]) -> None:
        self._texts = (arm.tool_overrides or ToolOverrides()).tools
        super().__init__(inner)
        self.instructions = instructions_of(overridden_servers(servers, arm))
        for name, texts in self._texts.items():
            named = [tool for tool in inner.tools if tool.is_named(name)]
            if not named:
                raise _unknown(arm, f"the tool '{name}'", name, [tool.name for tool in inner.tools])
            for tool in named:
                for parameter in texts.parameters.keys() - tool.parameters.keys():
                    raise _unknown(arm, f"the parameter '{parameter}' of '{name}'", parameter, tool.parameters)

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        for name, texts in self._texts.items():
            tools = [_with_texts(tool, texts) if tool.is_named(name) else tool for tool in tools]
        return tools


def overridden_servers(servers: Sequence[ServerInfo], arm: Arm) -> list[ServerInfo]:
    """The servers with the instructions that the arm's model gets."""
    texts = arm.tool_overrides.instructions if arm.tool_overrides else None
    if texts is None:
        return list(servers)
    names = [server.name for server in servers]
    if isinstance(texts, str):
        if len(names) != 1:
            raise InputError(
                f"The arm '{arm.name}' has the servers {', '.join(names)}, so its tool overrides must say whose "
                "instructions they replace: write `instructions: {SERVER: TEXT}`."
            )
        texts = {names[0]: texts}
    for name in texts.keys() - names:
        raise _unknown(arm, f"the server '{name}'", name, names)
    return [
        server.model_copy(update={"instructions": texts[server.name].strip()}) if server.name in texts else server
        for server in servers
    ]


def _with_texts(tool: ToolDefinition, texts: ToolTexts) -> ToolDefinition:
    update: dict[str, Any] = {} if texts.description is None else {"description": texts.description}
    if described := {name: text for name, text in texts.parameters.items() if name in tool.parameters}:
        parameters = {name: {**tool.parameters[name], "description": text} for name, text in described.items()}
        update["input_schema"] = {**tool.input_schema, "properties": tool.input_schema["properties"] | parameters}
    return tool.model_copy(update=update)


def _unknown(arm: Arm, what: str, name: str, known: Collection[str]) -> InputError:
    return InputError(f"The tool overrides name {what}, which the arm '{arm.name}' lacks.{did_you_mean(name, known)}")

"""Every text that an arm's servers show the model, and a change to them as overrides and as a diff."""

import difflib
from typing import NamedTuple

from tooltrial.records.arm import ArmInfo
from tooltrial.records.overrides import ToolOverrides, ToolTexts
from tooltrial.records.tools import ToolDefinition

Texts = dict[str, str]
"""By the label of their place: `search`, `search(query)` or `server instructions`."""


class Place(NamedTuple):
    server: str
    tool: ToolDefinition | None = None
    parameter: str | None = None


class Wording:
    def __init__(self, info: ArmInfo) -> None:
        self.servers = [server.name for server in info.servers]
        self.tools = info.tools
        self._given = info.arm.tool_overrides or ToolOverrides()
        found = [(Place(server.name), server.instructions or "") for server in info.servers]
        for tool in self.tools:
            found.append((Place(tool.server, tool), tool.description))
            for name, schema in tool.parameters.items():
                found.append((Place(tool.server, tool, name), str(schema.get("description") or "")))
        self.places = {self.label(place): place for place, _ in found}
        self.original: Texts = {self.label(place): text for place, text in found}

    def label(self, place: Place) -> str:
        if place.tool is None:
            return f"instructions of {place.server}" if len(self.servers) > 1 else "server instructions"
        return self._name(place.tool) + ("" if place.parameter is None else f"({place.parameter})")

    def tool_named(self, name: str) -> ToolDefinition | None:
        return next((tool for tool in self.tools if tool.is_named(name)), None)

    def changes(self, texts: Texts) -> Texts:
        return {label: texts[label] for label, old in self.original.items() if texts.get(label, old) != old}

    def overrides(self, texts: Texts) -> ToolOverrides:
        """Those that the arm began with, and the changes on top."""
        overrides = self._given.model_copy(deep=True)
        for label, text in self.changes(texts).items():
            server, tool, parameter = self.places[label]
            if tool is None:
                others = overrides.instructions if isinstance(overrides.instructions, dict) else {}
                overrides.instructions = {**others, server: text} if len(self.servers) > 1 else text
                continue
            name = self._name(tool)
            entry = overrides.tools[name] = overrides.tools.pop(name, ToolTexts())  # last, so that it wins
            if parameter is None:
                entry.description = text
            else:
                entry.parameters[parameter] = text
        return overrides

    def diff(self, texts: Texts) -> str:
        lines: list[str] = []
        for label, text in self.changes(texts).items():
            changed = difflib.unified_diff(self.original[label].splitlines(), text.splitlines(), lineterm="")
            lines += [f"@@ {label} @@", *list(changed)[3:]]
        return "".join(f"{line}\n" for line in lines)

    def _name(self, tool: ToolDefinition) -> str:
        return f"{tool.server}.{tool.name}" if len(self.servers) > 1 else tool.name

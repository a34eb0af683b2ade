"""`${...}` in a config: the shell's forms and VS Code's."""

import os
import re
from pathlib import Path
from typing import Any

from tooltrial.backends.mcp_config.secrets import remember_named
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import remember_secret

_REFERENCE = re.compile(r"\$\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_VARIABLE = re.compile(r"(?:env:(?!-))?([A-Za-z_]\w*)(?::-(.*))?", re.DOTALL)
_EDITOR_FOLDERS = (".vscode", ".cursor")


class Variables:
    def __init__(self, path: Path, inputs: Any) -> None:
        self.path = path
        self.folder = path.absolute().parent.resolve()
        self.workspace = self.folder.parent if self.folder.name in _EDITOR_FOLDERS else self.folder
        declared = inputs if isinstance(inputs, list) else []
        self._inputs = {str(item.get("id")): item for item in declared if isinstance(item, dict)}
        self._built_in = {
            "workspaceFolder": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def fill(self, text: str) -> str:
        """A value that was filled in is never searched for further references."""
        return _REFERENCE.sub(self._value, text)

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[1]
        if name in self._built_in:
            return self._built_in[name]
        if name.startswith("input:"):
            return self._input(name.removeprefix("input:"))
        if variable := _VARIABLE.fullmatch(name):
            return self._variable(variable[1], variable[2])
        if editor_only := re.match(r"(command|config|workspaceFolder):", name):
            raise InputError(f"only the editor can fill in ${{{editor_only[1]}:…}}. Use ${{VARIABLE}} in its place.")
        return reference[0]  # such as ${1} in a script for `sh -c`

    def _variable(self, name: str, default: str | None) -> str:
        value = os.environ.get(name)
        if not value and default is not None:
            value = self.fill(default)
        if value is None:
            raise InputError(f"the variable {name} is not set. Export it, or write ${{{name}:-DEFAULT}}.")
        remember_named(name, value)
        return value

    def _input(self, name: str) -> str:
        """The editor would ask for this; a run takes it from the environment."""
        declared = self._inputs.get(name, {})
        variable = re.sub(r"[^A-Za-z0-9]", "_", name).upper()
        value = os.environ.get(variable, declared.get("default"))
        if value is None:
            raise InputError(f"${{input:{name}}} is asked for by the editor. Here, set the variable {variable}.")
        if declared.get("password"):
            remember_secret(str(value))
        remember_named(name, str(value))
        return str(value)

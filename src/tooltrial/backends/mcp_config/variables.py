"""Variables in a config: `${...}` as the shell and VS Code write it, Gemini CLI's `$NAME`, and OpenCode's forms."""

import os
import re
from pathlib import Path
from typing import Any

from tooltrial.backends.mcp_config.host_keys import warn
from tooltrial.backends.mcp_config.layouts import Host
from tooltrial.backends.mcp_config.secrets import remember_named
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import remember_secret
from tooltrial.system.text_files import read_text

_BRACED = r"\$\{(?P<braced>(?:[^{}]|\{[^{}]*+\})*+)\}"
_BARE = r"\$(?P<bare>[A-Za-z][A-Za-z0-9_]*+)"
_REFERENCES: dict[Host, str] = {
    "gemini": f"{_BRACED}|{_BARE}",
    "opencode": _BRACED + r"|\{env:(?P<env>[^{}]++)\}|\{file:(?P<file>[^{}]++)\}",
}
# Outside Gemini CLI's folder a `$` may be part of a password or a script, so only these shapes count.
_BARE_SETTING = re.compile(rf"(?P<scheme>(?:Bearer|Basic|[Tt]oken) )?{_BARE}(?P<rest>[/:].*)?")
_LIKE_A_VARIABLE = re.compile(r"(?<![\w$])\$[A-Z][A-Z0-9_]+\b")
_VARIABLE = re.compile(r"(?:env:(?!-))?([A-Za-z_]\w*)(?::-(.*))?", re.DOTALL)
_EDITOR_FOLDERS = (".vscode", ".cursor")
_AGENT_FOLDERS = (".codex", ".gemini", ".opencode")


class Variables:
    server = ""
    """The one being read, for warnings."""

    def __init__(self, path: Path | None, host: Host, inputs: Any) -> None:
        self.path = path
        self._host = host
        self._reference = re.compile(_REFERENCES.get(host, _BRACED))
        self.folder = (path.absolute().parent if path else Path.cwd()).resolve()
        self.workspace = self.folder.parent if self.folder.name in _EDITOR_FOLDERS else self.folder
        in_a_project = self.folder.name in _AGENT_FOLDERS and self.folder.parent != Path.home().resolve()
        self.project = None if host == "any" else self.folder.parent if in_a_project else Path.cwd()
        """Where a coding agent would be started."""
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
        return self._reference.sub(self._value, text)

    def fill_setting(self, key: str, text: str) -> str:
        """The value of a variable or a header. A warning names the key, since what follows a `$` may be a password."""
        bare = _BARE_SETTING.fullmatch(text)
        if bare and bare["bare"] in os.environ and self._host != "codex":
            return (bare["scheme"] or "") + self._variable(bare["bare"], None) + self.fill(bare["rest"] or "")
        filled = self.fill(text)
        if any(reference in filled for reference in _LIKE_A_VARIABLE.findall(text)):
            warn(
                self.server, key, "has a $NAME that is passed on as written. For a variable, set it and write ${NAME}."
            )
        return filled

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[reference.lastgroup or 0]
        match reference.lastgroup:
            case "bare":
                return self._variable(name, None) if name in os.environ else reference[0]
            case "env":
                if name not in os.environ:
                    warn(self.server, name, "is not set, so it is taken as empty.")
                return self._variable(name, "")
            case "file":
                if "\0" in name:
                    raise InputError("the path in a {file:…} holds a NUL character.")
                content = read_text(self.folder / os.path.expanduser(name)).strip()  # noqa: PTH111 (never raises)
                remember_named(Path(name).stem, content)
                return content
        if name in self._built_in:
            return self._built_in[name]
        if name.startswith("input:"):
            return self._input(name.removeprefix("input:"))
        if variable := _VARIABLE.fullmatch(name):
            if self._host == "codex" and variable[1] not in os.environ and variable[2] is None:
                # Codex fills in nothing, so this may be meant for a shell that the entry starts.
                warn(self.server, variable[1], "is not set, so its reference is passed on as written.")
                return reference[0]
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

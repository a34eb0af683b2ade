"""Keys of an entry that are one host's own: ours by another name, Codex's variables, and those we do not apply."""

import logging
import os
from typing import Any

from tooltrial.backends.mcp_config.secrets import remember_named
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_log = logging.getLogger(__name__)

USE_OUR_FILTERS = "Use --only-tools or --skip-tools."
_OTHER_NAMES = {"environment": "env", "http_headers": "headers"}
_ALLOWED_TOOLS = ("enabledTools", "enabled_tools", "includeTools")
_NOT_APPLIED = {
    key: advice
    for advice, keys in {
        USE_OUR_FILTERS: (*_ALLOWED_TOOLS, "disabledTools", "disabled_tools", "excludeTools"),
        "Use --tool-timeout.": ("timeout", "tool_timeout_sec", "startup_timeout_sec", "startup_timeout_ms"),
        "Use 'headers' or 'oauth'.": (
            "auth",
            "authProviderType",
            "bearer_token",
            "headersHelper",
            "http_headers_helper",
        ),
        "A token is asked for the server's own URL.": ("oauth_resource",),
        "The server starts on this machine.": ("experimental_environment", "environment_id"),
    }.items()
    for key in keys
}


def warn(server: str, key: str, text: str) -> None:
    _log.warning("Server '%s': '%s' %s", one_line(server), one_line(key), text)


def in_our_keys(server: str, entry: dict[str, Any]) -> dict[str, Any]:
    entry = dict(entry)
    for key, value in entry.items():
        if key in _NOT_APPLIED and (value or (value == [] and key in _ALLOWED_TOOLS)):
            warn(server, key, f"is not applied. {_NOT_APPLIED[key]}")
    for theirs, ours in _OTHER_NAMES.items():
        if entry.get(theirs) and entry.get(ours):
            warn(server, theirs, f"is not applied, since the entry has '{ours}' too.")
        elif entry.get(theirs):
            entry[ours] = entry.pop(theirs)
    return entry


def passed_on(server: str, entry: dict[str, Any]) -> dict[str, str]:
    """The variables that `env_vars` lets through to the program."""
    listed = entry.get("env_vars") or []
    if not isinstance(listed, list):
        raise InputError("'env_vars' must be a list of variables' names.")
    names = [str(item.get("name") if isinstance(item, dict) else item) for item in listed]
    return _from_environment(server, "env_vars", {name: name for name in names})


def headers_by_variable(server: str, entry: dict[str, Any]) -> dict[str, str]:
    variables = entry.get("env_http_headers") or {}
    if not isinstance(variables, dict):
        raise InputError("'env_http_headers' must map each header to a variable's name.")
    headers = _from_environment(server, "env_http_headers", variables)
    if variable := entry.get("bearer_token_env_var"):
        if not (token := os.environ.get(str(variable))):
            raise InputError("the variable that 'bearer_token_env_var' names is not set.")  # people put the token there
        headers["Authorization"] = f"Bearer {token}"
    return headers


def _from_environment(server: str, key: str, variables: dict[str, Any]) -> dict[str, str]:
    values = {}
    for name, variable in variables.items():
        if (value := os.environ.get(str(variable))) is None:
            warn(server, key, f"has no value for '{one_line(name)}': its variable is not set.")
        else:
            remember_named(variable, value)
            values[name] = value
    return values

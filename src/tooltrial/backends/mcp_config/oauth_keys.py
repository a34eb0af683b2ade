"""An entry's `oauth`, as Claude Code, Codex, Gemini CLI and OpenCode each spell it."""

import re
from typing import Any

from tooltrial.backends.mcp_config.host_keys import warn
from tooltrial.backends.mcp_config.variables import Variables
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_KEYS = {
    key.replace("_", ""): key
    for key in ("client_id", "client_secret", "scope", "issuer", "grant_type", "redirect_uri", "callback_port")
} | {"scopes": "scope", "callbackurl": "redirect_uri"}
_SCOPE = re.compile(r"[ !#-\[\]-~]*")


def oauth_of(server: str, entry: dict[str, Any], headers: dict[str, str], variables: Variables) -> dict[str, str]:
    """Also `config`, the file to name in the login command. A server may need no login, so most faults only warn."""
    given, source = entry.get("oauth"), {"config": str(variables.path)} if variables.path else {}
    given = {"enabled": given} if given is None or isinstance(given, bool) else given
    if not isinstance(given, dict):
        warn(server, "oauth", "is not applied: it must be an object, or false.")
        return source
    if given.get("enabled") is False:
        return {"enabled": "false"}
    given = {
        key: value for key, value in ({"scopes": entry.get("scopes")} | given).items() if key != "enabled" and value
    }
    if given and "authorization" in map(str.lower, headers):
        warn(server, "oauth", "is not applied, since the entry has an Authorization header.")
        return source
    try:
        return source | _checked(_in_our_keys(server, given, variables))
    except InputError as error:
        if "client_credentials" in given.values():  # a run must not go on as somebody else
            raise
        warn(server, "oauth", f"is not applied: {error}")
        return source


def _in_our_keys(server: str, given: dict[str, Any], variables: Variables) -> dict[str, str]:
    oauth = {}
    for key, value in given.items():
        parts = value if isinstance(value, list) else [value]
        if (ours := _KEYS.get(key.lower().replace("_", ""))) is None:
            warn(server, f"oauth.{key}", "is not applied.")
        elif not all(isinstance(part, str | int) for part in parts):
            raise InputError(f"'{one_line(key)}' must be text.")
        elif text := " ".join(variables.fill_setting(key, str(part)) for part in parts).strip():
            oauth[ours] = text
    return oauth


def _checked(oauth: dict[str, str]) -> dict[str, str]:
    if oauth.get("grant_type") not in (None, "authorization_code", "client_credentials"):
        raise InputError("'grantType' must be 'authorization_code' or 'client_credentials'.")
    if oauth.get("grant_type") == "client_credentials":
        for ours, key in {"client_id": "clientId", "client_secret": "clientSecret", "issuer": "issuer"}.items():
            if ours not in oauth:
                raise InputError(f"client credentials need a value for '{key}' under 'oauth'.")
    if not re.fullmatch(r"https?://[^\s\[\]]+", oauth.get("issuer", "https://unset")):
        raise InputError("'issuer' must be the authorization server's address, starting with https://.")
    if not _SCOPE.fullmatch(oauth.get("scope", "")):
        raise InputError("'scope' holds a quote, a backslash or a character outside ASCII.")
    if port := oauth.pop("callback_port", None):
        oauth.setdefault("redirect_uri", f"http://localhost:{port}/callback")
    if "redirect_uri" in oauth:
        on_loopback = re.fullmatch(r"http://(?:localhost|127\.0\.0\.1):([0-9]{1,5})(/[!-~]*)?", oauth["redirect_uri"])
        if not (on_loopback and 0 < int(on_loopback[1]) < 2**16):
            raise InputError("the browser must come back to http://localhost:PORT or http://127.0.0.1:PORT.")
    return oauth

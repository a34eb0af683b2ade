"""Finds the secrets in a server's config, for masking.

A remembered value is masked wherever it occurs, in answers too. So a path or a word like "production" must not be.
"""

import os
import re
from itertools import pairwise
from urllib.parse import urlsplit

from tooltrial.records.tools import ServerSpec
from tooltrial.system.redaction import is_secret_name, remember_secret, remember_setting

# AUTH_MODE, TOKEN_URL and --no-auth speak of a secret without holding one.
_ABOUT_A_SECRET = re.compile(
    r"(?i)^--(no|use|with|enable|disable|skip|require)-"
    r"|(^|[_-])(sort|partition|primary|project|cache)[_-]key$"
    r"|[_-](mode|type|method|scheme|provider|url|uri|endpoint|host|domain|region|user|username|name|header|scopes?"
    r"|limit|budget|ttl|timeout|enabled|path|file|dir|sock|env|var|prefix)$"
)
_PATH = re.compile(r"\.{1,2}/|~/|\{(scratch|workspace)\}|(/[\w. -]+)+\.\w+$")
_SCHEME_AND_TOKEN = re.compile(r"(?i)\b(?:bearer +([\w.~+/=-]{16,}))")
# NAME=value, "name": "value", Name: Bearer value, and --flag value inside one string.
_PAIR = re.compile(
    r"""(?<![\w-])(?=(?:([\w-]++)\\?["']?\s*+[=:](?!//)|(--[\w-]++)\s)\s*+"""
    r"""(?:\\?"([^"\\]*+)|'([^']*+)|(?i:(?:bearer|basic|token)\ +)?([^\s"';&]{1,4096}+)))"""
)


def remember_secrets_of(server: ServerSpec) -> None:
    for name, value in (*server.env.items(), *server.headers.items()):
        remember_named(name, value)
    for word in (server.command or "", *server.args, server.url or ""):
        _remember_within(word)
    for word in server.args:
        name, _, value = word.partition("=")
        if re.fullmatch(r"[\w-]+", name):
            remember_named(name, value)
    for flag, value in pairwise(server.args):
        if re.fullmatch(r"-[\w-]+", flag) and not value.startswith("-"):
            remember_named(flag, value)
    if server.url and (address := urlsplit(server.url)).username and address.password is None:
        remember_secret(address.username)


def remember_named(name: str, value: str) -> None:
    if _is_secret(name, value):
        remember_secret(value.strip())
    if name.lower() == "cookie":
        for cookie in value.split(";"):
            if re.search(r"[0-9]", content := cookie.partition("=")[2].strip()):
                remember_secret(content)
    _remember_within(value)


def _remember_within(text: str) -> None:
    remember_setting("", text)
    for token in _SCHEME_AND_TOKEN.findall(text):
        remember_secret(token)
    # A URL's parts are done; read as a pair, x-access-token:SECRET@host would take the host along.
    for pair in _PAIR.finditer(re.sub(r"://[^/\s@]*+@", "://", text)):
        value = pair[3] or pair[4] or pair[5] or ""
        if _is_secret(pair[1] or pair[2], value) and not value.startswith("--"):
            remember_secret(value)


def _is_secret(name: str, value: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    if _ABOUT_A_SECRET.search(words) or not (is_secret_name(words) or words.upper().endswith(("_PWD", "-PWD"))):
        return False
    # A key in base64 can start with a slash too.
    return not (_PATH.match(value) or (value.startswith("/") and os.path.lexists(value)))

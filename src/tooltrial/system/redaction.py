"""Keeps keys, tokens and passwords out of files, logs and messages.

Whatever reads a secret remembers it here; whatever writes text passes it through `redact`.
"""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from tooltrial.system.secret_values import is_secret, is_secret_name, secrets_by_argument, secrets_within

MASK = "***"
# Masking a shorter value wherever it occurs would corrupt answers, so those are masked only in URLs and settings.
_MIN_SECRET_LENGTH = 8
_URL_PASSWORD = re.compile(r"(://[^/\s:@\"']*:)([^/\s\"']+)(?=@)")
_URL_PARAMETER = re.compile(r"([?&]([\w.-]+)=)([^&\s\"'#]+)")
# A password can be a plain word, such as "database"; masking it in these fields would make a run unreadable.
_KEYS = frozenset({"task_id", "trial_id", "arm", "end", "env", "status", "role"})

_secrets: list[str] = []


def remember_secret(value: str) -> None:
    for form in {value, unquote(value), re.sub(r"(?i)^(bearer|basic|token) +", "", value)}:
        if len(form) >= _MIN_SECRET_LENGTH and form not in _secrets:
            _secrets.append(form)
            _secrets.sort(key=len, reverse=True)


def remember_setting(name: str, value: str) -> None:
    """Remember a value whose name marks it as secret, and the credentials of any URL in it."""
    if is_secret(name, value):
        remember_secret(value)
    for match in _URL_PASSWORD.finditer(value):
        remember_secret(match[2])
    for match in _URL_PARAMETER.finditer(value):
        if is_secret_name(match[2]):
            remember_secret(match[3])


def remember_environment() -> None:
    for name, value in os.environ.items():
        remember_setting(name, value)


def remembered_secrets() -> list[str]:
    return list(_secrets)


def redact(text: str) -> str:
    """Mask every remembered secret."""
    for secret in _secrets:
        if secret in text:
            text = text.replace(secret, MASK)
    return text


def redact_message(text: str) -> str:
    """Mask remembered secrets and the credentials of any URL. For settings and errors, not for a task's text."""
    text = _URL_PASSWORD.sub(rf"\1{MASK}", redact(text))
    return _URL_PARAMETER.sub(lambda match: match[1] + MASK if is_secret_name(match[2]) else match[0], text)


def redact_data(data: Any) -> Any:
    """Mask remembered secrets in every string of JSON data."""
    if isinstance(data, str):
        return redact(data)
    if isinstance(data, dict):
        return {
            key: value if key in _KEYS and isinstance(value, str) else redact_data(value) for key, value in data.items()
        }
    if isinstance(data, list):
        return [redact_data(item) for item in data]
    return data


def redact_settings(data: Any, name: str = "") -> Any:
    """Mask settings for storage: also values with a secret's name, however short, and all headers."""
    if isinstance(data, str):
        return MASK if is_secret(name, data) else redact_message(data)
    if name == "args" and isinstance(data, list) and all(isinstance(word, str) for word in data):
        data = list(map(_masked, data, secrets_by_argument(data)))
    if name == "env" and isinstance(data, dict):
        data = {key: _masked(str(value), secrets_within(str(value))) for key, value in data.items()}
    if isinstance(data, dict):
        return {key: MASK if name == "headers" else redact_settings(value, key) for key, value in data.items()}
    if isinstance(data, list):
        return [redact_settings(item, name) for item in data]
    return data


def _masked(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = re.sub(rf"(?<![\w-]){re.escape(secret)}(?![\w-])", MASK, text)
    return text


def may_hold_secret(serialised: str) -> bool:
    """A quick test on JSON text. A secret that JSON would escape cannot be seen there, so it always counts."""
    return any(
        secret in serialised or '"' in secret or "\\" in secret or not secret.isprintable() for secret in _secrets
    )

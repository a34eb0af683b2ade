"""Keeps keys, tokens and passwords out of files, logs and messages.

Whatever reads a secret remembers it here; whatever writes text passes it through `redact`; whatever cuts text masks it
first, or cuts with `clip`.
"""

import os
import re
from bisect import insort
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote

from tooltrial.system.secret_values import is_plain_word, is_secret, is_secret_name, pattern_of

MASK = "***"
# Masking a shorter value wherever it occurs would corrupt answers, so those are masked only in URLs and settings.
_MIN_SECRET_LENGTH = 8
_URL_PASSWORD = re.compile(r"(://[^/\s:@\"']*:)([^/\s\"']+)(?=@)")
_URL_PARAMETER = re.compile(r"([?&]([\w.-]+)=)([^&\s\"'#]+)")
# What stands just before a plain word that is used as a password: its name, a flag, or a user's name.
_NAMED = re.compile(r"""(?:([\w-]+)[\\"']*\s*[=:]|(--[\w-]+)[\\"',]*)[\s\\"']*(?i:(?:bearer|basic|token) +)?$""")
_USER = re.compile(r"[:/]$")
# Records find each other, and a run finds its files, by these.
_NAMES_AND_PATHS = frozenset(
    {"id", "task_id", "trial_id", "arm", "arms", "family", "variant", "like", "baseline", "control", "end", "env"}
    | {"status", "role", "model", "model_id", "model_label", "judge_model_id", "metrics", "registry", "tasks", "tools"}
    | {
        "mcp_config",
        "tool_overrides",
        "few_shot",
        "run_dir",
        "output",
        "replay",
        "junit",
        "markdown",
        "user_model_id",
        "hooks",
    }
)
# Under these, other people choose the keys.
_FREE_FORM = frozenset(
    {"args", "result", "evidence", "metadata", "attributes", "reasoning", "input_schema", "output_schema"}
    | {"set", "settings", "request", "headers"}
)


class _Secret(NamedTuple):
    value: str
    anchor: str
    """A part that no escaping alters, for a quick search."""
    pattern: re.Pattern[str]
    is_word: bool


_secrets: list[_Secret] = []


def remember_secret(value: str) -> None:
    for form in {value, unquote(value), re.sub(r"(?i)^(bearer|basic|token) +", "", value)}:
        if len(form) >= _MIN_SECRET_LENGTH and form not in remembered_secrets():
            anchor = max(re.findall("[A-Za-z0-9]*", form), key=len)
            # Tokens arrive while other threads mask, and to those a list that is being sorted looks empty.
            secret = _Secret(form, anchor, pattern_of(form), is_plain_word(form))
            insort(_secrets, secret, key=lambda known: -len(known.value))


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
    return [secret.value for secret in _secrets]


def redact(text: str, *, words_too: bool = False) -> str:
    """Mask every remembered secret. One that is a plain word is masked only where it is used as a password."""
    for secret in _secrets:
        if secret.anchor in text:
            text = secret.pattern.sub(_mask_if_password if secret.is_word and not words_too else MASK, text)
    return text


def _mask_if_password(word: re.Match[str]) -> str:
    before = word.string[max(0, word.start() - 60) : word.start()]
    if word.string.startswith("@", word.end()) and _USER.search(before):
        return MASK
    named = _NAMED.search(before)
    return MASK if named and is_secret_name(named[1] or named[2]) else word[0]


def cut_point(text: str, at: int) -> int:
    """`at`, or the start of the secret that it would split: half a secret could not be masked later."""
    for secret in _secrets if at < len(text) else ():
        reach = 24 * len(secret.value)  # escaped, it is longer
        for match in secret.pattern.finditer(text, max(0, at - reach), at + reach):
            if match.start() < at < match.end():
                return cut_point(text, match.start())
    return at


def clip(text: str, limit: int) -> str:
    """The start of a text that is not yet to be masked, since a model will read it."""
    return text[: cut_point(text, limit)]


def redact_message(text: str) -> str:
    """Mask remembered secrets and the credentials of any URL. For settings and errors, not for a task's text."""
    text = _URL_PASSWORD.sub(rf"\1{MASK}", redact(text))
    return _URL_PARAMETER.sub(lambda match: match[1] + MASK if is_secret_name(match[2]) else match[0], text)


def redact_data(data: Any) -> Any:
    """Mask remembered secrets in every string and key of JSON data."""
    if isinstance(data, str):
        return redact(data)
    if isinstance(data, dict):
        return {redact_data(key): _redact_value(key, value) for key, value in data.items()}
    return [redact_data(item) for item in data] if isinstance(data, list) else data


def _redact_value(key: object, value: Any) -> Any:
    is_password = isinstance(value, str) and value in remembered_secrets() and is_secret_name(str(key))
    return MASK if is_password else redact_data(value)


def redact_record(data: Any, name: str = "") -> Any:
    """Mask one of our records, but for its names and paths."""
    if name in _FREE_FORM:
        return redact_data(data)
    if isinstance(data, dict):
        is_arm = "family" in data
        return {key: redact_record(value, "arm" if is_arm and key == "name" else key) for key, value in data.items()}
    if isinstance(data, list):
        return [redact_record(item, name) for item in data]
    return data if name in _NAMES_AND_PATHS else redact_data(data)


def redact_settings(data: Any, name: str = "", *, is_free_form: bool = False) -> Any:
    """Mask settings for storage: also values with a secret's name, however short, and all headers."""
    is_free_form = is_free_form or name in _FREE_FORM
    if isinstance(data, dict):
        return {
            key: MASK if name == "headers" else redact_settings(value, key, is_free_form=is_free_form)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [redact_settings(item, name, is_free_form=is_free_form) for item in data]
    if not isinstance(data, str) or (not is_free_form and name in {*_NAMES_AND_PATHS, "system_prompt"}):
        return redact_record(data, name)
    return MASK if is_secret(name, data) else redact_message(data)


def without(secrets: Iterable[str], text: str) -> str:
    """Mask these values, however short, where they stand alone."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<![\w-]){re.escape(secret)}(?![\w-])", MASK, text)
    return text


def may_hold_secret(serialised: str) -> bool:
    """A quick test on JSON text."""
    return any(secret.anchor in serialised and secret.pattern.search(serialised) for secret in _secrets)


def same_but_for_masks(stored: Any, now: Any) -> bool:
    """Compares JSON data with what was stored of it. Which values are secret may have changed since."""
    if stored == now:
        return True
    if isinstance(stored, dict) and isinstance(now, dict):
        return stored.keys() == now.keys() and all(same_but_for_masks(stored[key], now[key]) for key in stored)
    if isinstance(stored, list) and isinstance(now, list):
        return len(stored) == len(now) and all(map(same_but_for_masks, stored, now))
    if not (isinstance(stored, str) and isinstance(now, str)):
        return False
    clearer, masked = sorted((redact(stored), redact(now)), key=lambda text: text.count(MASK))
    if clearer.count(MASK) == masked.count(MASK):
        return clearer == masked
    first, *middle, last = map(re.escape, masked.split(MASK))
    return bool(re.fullmatch(first + "".join(f"(?>.+?{part})" for part in middle) + f".+{last}", clearer))

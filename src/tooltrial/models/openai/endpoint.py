"""Where OpenAI requests go, and with which key."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact_message, remember_secret, remember_setting

OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_OWN = re.compile(r"(^|/|:)(gpt-(?!oss)|o\d)")


class Endpoint(NamedTuple):
    url: str
    key: str


def endpoint_url() -> str:
    return (os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or "").strip() or OPENAI_URL


def is_served_by_openai(model: str) -> bool:
    """Directly or through a gateway, which is the only way that another endpoint can offer OpenAI's closed models."""
    return endpoint_url().rstrip("/") == OPENAI_URL or _OPENAI_OWN.search(model) is not None


def find_endpoint() -> Endpoint:
    url, key = endpoint_url(), os.environ.get("OPENAI_API_KEY", "").strip()
    remember_setting("OPENAI_BASE_URL", url)
    remember_secret(key)
    if not _is_http_url(url):
        raise InputError(
            f"OPENAI_BASE_URL must be a URL such as http://localhost:8000/v1, not '{redact_message(url)}'."
        )
    if not key and url.rstrip("/") == OPENAI_URL:
        raise InputError("OPENAI_API_KEY is not set. Set it, or set OPENAI_BASE_URL to an endpoint that needs no key.")
    if not (key.isascii() and key.isprintable()):
        raise InputError("OPENAI_API_KEY holds a character that no key has, such as a line break or a curly quote.")
    return Endpoint(url, key or "none")  # the SDK insists on a key, which a keyless server ignores


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False

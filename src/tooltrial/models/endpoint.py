"""Where a provider's requests go, and with which key."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tooltrial.models.base import ModelSettings
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact_message, remember_secret, remember_setting
from tooltrial.system.secret_values import secrets_within

NO_KEY = "none"
"""Clients insist on a key, or look for one themselves. A server that needs none ignores it."""
_OWN_URL, _OWN_KEY = "the arm's base_url", "the arm's api_key"


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(repr=False)
    url_source: str
    key_source: str

    def hint(self, status: int) -> str:
        """What to check after this status, led by a space."""
        ending = ", which usually ends in /v1" if self.url_source.startswith("OPENAI_") else ""
        hints = {401: f" Check {self.key_source}.", 404: f" Check the model id and {self.url_source}{ending}."}
        return hints.get(status, "")


@dataclass(frozen=True)
class Service:
    """How the environment names a provider's endpoint. Of several variables, the first that is set counts."""

    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    default_url: str = ""
    example_url: str = ""
    needs_key: bool = True
    """At its default URL, or anywhere if it has none."""
    headers_variable: str = ""
    """The provider's client sends these headers to any URL."""
    tidy: Callable[[str], str] = str

    def url(self, own: str | None = None) -> str:
        url = (own or _first_set(self.url_variables)[1] or self.default_url).strip().rstrip("/")
        return url and self.tidy(url)

    def find(self, settings: ModelSettings) -> Endpoint:
        """The environment's key goes only to the environment's endpoint."""
        url = self.url(settings.base_url)
        url_source = _OWN_URL if settings.base_url else _first_set(self.url_variables)[0]
        is_elsewhere = url != self.url()
        has_own_key = is_elsewhere or settings.api_key is not None
        key_source, key = (_OWN_KEY, settings.api_key or "") if has_own_key else _first_set(self.key_variables)
        for secret in (key := key.strip(), *secrets_within(os.environ.get(self.headers_variable, ""))):
            remember_secret(secret)
        check_url(url, url_source, self.example_url or self.default_url)
        if not key and self.needs_key and self.default_url in (url, ""):
            other_way = f" Set it, or set {url_source} to an endpoint that needs no key." if self.default_url else ""
            raise InputError(f"{_capital(key_source)} is not set.{other_way}")
        check_key(key, key_source)
        if is_elsewhere and os.environ.get(self.headers_variable):
            raise InputError(f"{self.headers_variable} may hold a key, and would be sent to {_OWN_URL} too. Unset it.")
        return Endpoint(url, key or NO_KEY, url_source, key_source)


def check_url(url: str, source: str, example: str) -> None:
    remember_setting("url", url)
    if not url:
        raise InputError(f"{_capital(source)} is not set. Set it to a URL such as {example}.")
    if not _is_http_url(url):
        raise InputError(f"{_capital(source)} must be a URL such as {example}, not '{redact_message(url)}'.")
    if "?" in url or "#" in url:
        azure = " Azure's https://RESOURCE.openai.azure.com/openai/v1 needs no api-version." * ("api-version" in url)
        raise InputError(f"{_capital(source)} may not hold a '?' or a '#', since paths are added to its end.{azure}")


def check_key(key: str, source: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f"{_capital(source)} holds a character that no key has, such as a line break or a curly quote."
        )


def _first_set(names: tuple[str, ...]) -> tuple[str, str]:
    return next(((name, value) for name in names if (value := os.environ.get(name, "").strip())), (names[0], ""))


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False

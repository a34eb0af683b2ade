"""Remembers the secrets in a server's config, for masking."""

import re
from urllib.parse import urlsplit

from tooltrial.records.tools import ServerSpec
from tooltrial.system.redaction import remember_secret, remember_setting
from tooltrial.system.secret_values import secrets_by_argument, secrets_within


def remember_secrets_of(server: ServerSpec) -> None:
    for name, value in (*server.env.items(), *server.headers.items(), ("url", server.url or "")):
        remember_named(name, value)
    for word, secrets in zip(server.args, secrets_by_argument(server.args), strict=True):
        remember_setting("args", word)
        for secret in secrets:
            remember_secret(secret)
    if server.url and (address := urlsplit(server.url)).username and address.password is None:
        remember_secret(address.username)


def remember_named(name: str, value: str) -> None:
    remember_setting(name, value.strip())
    for secret in secrets_within(value):
        remember_secret(secret)
    if name.lower() == "cookie":  # a session's id has digits, and a preference such as lang=portuguese has none
        for content in re.findall(r"=([^;]*)", value):
            if re.search(r"[0-9]", content):
                remember_secret(content.strip())

"""Keeps a server's config out of a run: it is stored as digests, and its secrets are remembered for masking."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from tooltrial.records.tools import ServerSpec
from tooltrial.system.redaction import MASK, remember_secret, remember_setting, without
from tooltrial.system.secret_values import is_secret, keys_by_shape, secrets_by_argument, secrets_within

CREDENTIALS = "login"  # under a name like "credentials", the digest itself would be masked
_PUBLIC_HEADERS = ("accept", "accept-language", "content-type", "user-agent")


def remember_secrets_of(server: ServerSpec) -> None:
    """A server may repeat any of its config, so whatever looks like a key counts too."""
    for name, value in (*server.env.items(), *server.headers.items(), ("url", server.url or "")):
        remember_named(name, value)
    for word in server.args:
        remember_setting("args", word)
    headers = [f"?header={value}" for name, value in server.headers.items() if name.lower() not in _PUBLIC_HEADERS]
    for text in (*server.args, *server.env.values(), server.url or "", *headers):
        for key in keys_by_shape(text):
            remember_secret(key)
    for secret in _credentials(server):
        remember_secret(secret)
    if server.url and (address := urlsplit(server.url)).query:  # errors quote the URL, and a key in it may be short
        remember_secret(f"{address.netloc.rpartition('@')[2]}{address.path}?{address.query}")


def remember_named(name: str, value: str) -> None:
    remember_setting(name, value.strip())
    for secret in secrets_within(value):
        remember_secret(secret)
    if name.lower() == "cookie":  # a session's id has digits, and a preference such as lang=portuguese has none
        for content in re.findall(r"=([^;]*)", value):
            if re.search(r"[0-9]", content):
                remember_secret(content.strip())


def _credentials(server: ServerSpec) -> Iterator[str]:
    """The values that their name or their place marks as secret."""
    for name, value in (*server.env.items(), *server.headers.items(), ("url", server.url or "")):
        yield from [value] if is_secret(name, value) else secrets_within(value)
    for secrets in secrets_by_argument(server.args):
        yield from secrets
    if "client_secret" in server.oauth:
        yield server.oauth["client_secret"]


def as_stored(server: ServerSpec) -> ServerSpec:
    if server.registry is not None:
        return server
    return ServerSpec(name=server.name, transport=server.transport, fresh=server.fresh, digests=_digests(server))


def changed_parts(old: ServerSpec, new: ServerSpec) -> list[str]:
    """Of two stored servers, as far as both tell."""
    before, after = _digests(old), _digests(new)
    return [part for part in before if after.get(part, before[part]) != before[part]]


def same_servers(old: Sequence[ServerSpec], new: Sequence[ServerSpec]) -> bool:
    """Of two runs, of which one may have stored whole configs. A new key makes no other server."""
    rest = {"name", "transport", "fresh", "model", "settings"}
    return len(old) == len(new) and all(
        was.model_dump(include=rest) == now.model_dump(include=rest) and set(changed_parts(was, now)) <= {CREDENTIALS}
        for was, now in zip(old, new, strict=True)
    )


def _digests(server: ServerSpec) -> dict[str, str]:
    """Too short to confirm a guessed password. The first runs stored the parts, and a masked one tells nothing."""
    if server.digests:
        return server.digests
    secrets = sorted(_credentials(server))
    parts = {
        "command": [server.registry or server.command or "", *filter(None, [server.python])],
        "arguments": server.args,
        "env": [f"{name}={value}" for name, value in sorted(server.env.items())],
        "cwd": [server.cwd or ""],
        "URL": [server.url or ""],
        "headers": [f"{name}: {value}" for name, value in sorted(server.headers.items())],
    }
    known = {part: texts for part, texts in parts.items() if not any(MASK in text for text in texts)}
    digests = {part: _digest([without(secrets, text) for text in texts]) for part, texts in known.items()}
    return digests | ({CREDENTIALS: _digest(secrets)} if known == parts else {})


def _digest(texts: list[str]) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:4]

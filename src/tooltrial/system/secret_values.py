"""Tells which values in settings and command lines are secrets.

A remembered secret is masked in answers too. So a path or a model's name must not pass for one.
"""

import os
import re
from collections.abc import Iterator, Sequence

_SECRET_NAME = re.compile(
    r"(?i)(api_?key|access_?key|token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|signature"
    r"|(^|[^a-z])(key|pass|pwd|auth|pat|sig))([^a-z]|$)"
)
# AUTH_MODE, TOKEN_URL and --no-auth speak of a secret without holding one.
_ABOUT_A_SECRET = re.compile(
    r"(?i)^--(no|use|with|enable|disable|skip|require)-"
    r"|(^|[_-])(sort|partition|primary|project|cache)[_-]key$"
    r"|[_-](mode|type|method|scheme|provider|url|uri|endpoint|host|domain|region|user|username|name|scopes?"
    r"|limit|budget|ttl|timeout|enabled|path|file|dir|sock|env|var|prefix)$"
)
_HEADER_NAME = re.compile(r"(?i)authorization|x(-[a-z]+)+")
_PATH = re.compile(r"\.{1,2}/|~/|\{(scratch|workspace)\}|(/[\w. -]+)+\.\w+$")
_BEARER_TOKEN = re.compile(r"(?i)\bbearer +([\w.~+/=-]{16,})")
# NAME=value, "name": "value", Name: Bearer value, and --flag value inside one string.
_PAIR = re.compile(
    r"""(?<![\w-])(?=(?:([\w-]++)\\?["']?\s*+[=:](?!//)|(--[\w-]++)\s)\s*+"""
    r"""(?:\\?"([^"\\]*+)|'([^']*+)|(?i:(?:bearer|basic|token)\ +)?([^\s"';&]{1,4096}+)))"""
)
# scheme://KEY@host, scheme://user:KEY@host, and without a scheme user:KEY@tcp(host) and user/KEY@host.
_LOGIN = re.compile(
    r"""(?i:https?|wss?|nats)://([^/\s:@"']++):?@|://[^/\s:@"']*+:([^/\s"']+)@"""
    r"""|(?:^|[\s="']|(?:thin|oci):)[\w.-]++(?::(?!//)|/)([^\s"']+)@"""
)
_QUERY_VALUE = re.compile(r"""[?&][\w.-]++=([^&\s"'#]++)""")
_RANDOM = re.compile(r"(?i)(?<![a-z0-9])(?=[a-z]*+[0-9])(?=[0-9]*+[a-z])[a-z0-9]{12}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-")
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}


def is_plain_word(value: str) -> bool:
    """Such as `postgres` or `Changeme`, which tasks, answers and paths may hold by chance."""
    return value.isalpha() and len(value) < 16 and (value[1:].islower() or value.isupper())


def pattern_of(secret: str) -> re.Pattern[str]:
    """Matches it as it is, percent-encoded, and escaped by JSON or Python, up to four levels deep."""
    return re.compile("".join(map(_spellings, re.findall(r"(?s)[A-Za-z0-9]+|\\+|.", secret))))


def _spellings(part: str) -> str:
    if part.isascii() and part.isalnum():
        return part
    if part.startswith("\\"):
        return rf"(?:\\{{{len(part)},{16 * len(part)}}}|(?:%5[Cc]){{{len(part)}}})"
    slashes = r"\\{1,8}"
    units = re.findall("....", part.encode("utf-16-be", "surrogatepass").hex())
    forms = ["".join(f"{slashes}u{unit}" for unit in units), f"{slashes}[xu]0*{ord(part):x}"]
    forms.append("".join(f"%{byte:02x}" for byte in part.encode(errors="replace")))
    if part in _SHORT_ESCAPES:
        forms.append(slashes + _SHORT_ESCAPES[part])
    escapable = r"\\{0,15}" if part in "\"'/" else ""
    return f"(?:{escapable}{re.escape(part)}|(?i:{'|'.join(forms)}))"


def keys_by_shape(text: str) -> Iterator[str]:
    """Values with no telling name: in a URL's query all but words, numbers and dates; elsewhere what looks random."""
    for value in _QUERY_VALUE.findall(text):
        if re.search("[A-Za-z]", value) and not is_plain_word(value):
            yield value
    if not (_PATH.match(text) or os.path.lexists(text)):
        yield from (word for word in re.findall(r"[\w+-]{16,}", text) if _RANDOM.search(word))


def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return bool(_SECRET_NAME.search(name) or _SECRET_NAME.search(words)) and not _ABOUT_A_SECRET.search(words)


def is_secret(name: str, value: str) -> bool:
    if not is_secret_name(name) or _HEADER_NAME.fullmatch(value) or (name == "PWD" and value.startswith("/")):
        return False
    # A key in base64 can start with a slash too.
    return not (_PATH.match(value) or (value.startswith("/") and os.path.lexists(value)))


def secrets_within(text: str) -> Iterator[str]:
    """The secrets in a value that holds settings of its own: a connection string, JSON, a header, a script."""
    yield from _BEARER_TOKEN.findall(text)
    yield from ("".join(login) for login in _LOGIN.findall(text))
    # Read as a pair, a URL's x-access-token:SECRET@host would take the host along.
    for pair in _PAIR.finditer(re.sub(r"://[^/\s@]*+@", "://", text)):
        name, value = pair[1] or pair[2], pair[3] or pair[4] or pair[5]
        if value and not value.startswith("--") and is_secret(name, value):
            yield value


def secrets_by_argument(args: Sequence[str]) -> Iterator[list[str]]:
    """The secrets in each word of a command line."""
    for before, word in zip(("", *args), args, strict=False):
        name, _, value = word.partition("=")
        if re.fullmatch(r"-[\w-]+", before) and not word.startswith("-") and is_secret(before, word):
            yield [word]
        elif re.fullmatch(r"[\w-]+", name) and value and is_secret(name, value):
            yield [value]
        else:
            yield list(secrets_within(word))

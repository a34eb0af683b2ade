"""Scripts for the loopback model servers, in no provider's format.

A script is any function from a `Request` to a `Reply` (or to a string, which is said). A reply is a script too.

    server.script = steps(call("add", a=1, b=2), say("3"))
    server.script = by_question({"slow": say("1", delay=2), "busy": http_error(429, retry_after=1)})
    server.script = lambda request: say(request.tool_results[-1]) if request.turn else call("add", a=1, b=2)
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Request:
    question: str
    """The last user message."""
    system: str
    tools: list[str]
    tool_results: list[str]
    """The text of each tool result since the question."""
    turn: int
    """The number of assistant turns since the question."""
    user_messages: list[str]
    """All of them, the examples' too."""
    body: dict[str, Any]
    raw: bytes
    headers: dict[str, str]
    """With names in lower case."""
    path: str
    images: list[tuple[str, str]] = field(default_factory=list)
    """The type and the base64 of each."""


class Tokens(NamedTuple):
    """`input` is the part that was neither read from the cache nor written to it."""

    input: int = 100
    output: int = 20
    cache_read: int = 0
    cache_write: int = 0


class Call(NamedTuple):
    name: str
    args: Any
    raw: str | None = None
    """Sent in place of the arguments' JSON."""


class HttpError(NamedTuple):
    status: int
    message: str
    code: str | None = None
    retry_after: float | str | None = None


class RawReply(NamedTuple):
    body: Any
    """Bytes or text as they are, anything else as JSON. None closes the connection without a reply."""
    status: int = 200
    headers: Mapping[str, str] = {}


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    usage: Tokens | None = field(default_factory=Tokens)
    """100 input and 20 output tokens unless set; None reports none."""
    delay: float = 0.0
    cut_off: bool = False
    """The reply ended at the limit on output tokens."""
    reasoning: str = ""
    ending: str = ""
    """Why it ended, in the provider's own words."""
    error: HttpError | None = None
    raw: RawReply | None = None

    def __call__(self, request):
        return self

    def but(self, **options):
        """A copy with other options, such as `call("add", a=1).but(usage=Tokens(480, 20), delay=0.2)`."""
        return replace(self, **options)


def say(text, **options):
    """Options: `usage=(input, output[, cache_read, cache_write])` or None, `delay`, `cut_off`, `reasoning`."""
    return Reply(text=text, **options)


def call(tool, /, **args):
    return Reply(calls=(Call(tool, args),))


def calls(*replies, **options):
    """Several `call(...)` or `malformed(...)` in one turn."""
    return Reply(calls=tuple(one for reply in replies for one in reply.calls), **options)


def malformed(name, raw, **options):
    """A call whose arguments are the text `raw`."""
    return Reply(calls=(Call(name, None, raw),), **options)


def http_error(status, message="The scripted request failed.", *, code=None, retry_after=None, **options):
    """An error in the provider's own format. `code` is OpenAI's error code, or Bedrock's exception name."""
    return Reply(error=HttpError(status, message, code, retry_after), **options)


def raw_reply(body, status=200, headers=None, **options):
    return Reply(raw=RawReply(body, status, headers or {}), **options)


def hang_up(**options):
    return raw_reply(None, **options)


def play(script, request):
    """The reply that a script, a reply or a string gives to a request."""
    while not isinstance(script, Reply):
        script = say(script) if isinstance(script, str) else script(request)
    return script


def steps(*scripts):
    """One script for each turn since the question; the last repeats."""
    return lambda request: scripts[min(request.turn, len(scripts) - 1)]


def in_order(*scripts):
    """One script for each request as it arrives, whatever it holds; the last repeats. For retries."""
    remaining = iter(scripts)
    return lambda request: next(remaining, scripts[-1])


def by_question(scripts, default="42"):
    """The script whose key is the question, else the first whose key is part of it, else the default."""

    def choose(request):
        if request.question in scripts:
            return scripts[request.question]
        return next((script for key, script in scripts.items() if key in request.question), default)

    return choose

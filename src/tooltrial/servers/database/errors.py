"""The ways in which a query fails."""

from tooltrial.servers.signals import Outage
from tooltrial.system.redaction import clip, redact_message


class QueryError(Exception):
    """The query is at fault; the message is for the model that wrote it."""


class Refused(QueryError):
    """The parser did not let it through."""


class TooSlow(QueryError):
    """It was stopped at the time limit."""


class Unreachable(Outage):
    """No connection could be made, which says nothing about the query."""


def driver_message(error: BaseException) -> str:
    """The engine's own words, without SQLAlchemy's wrapping."""
    error = getattr(error, "orig", None) or error
    if (diagnosis := getattr(error, "diag", None)) and diagnosis.message_primary:
        text = ". ".join(filter(None, [diagnosis.message_primary, diagnosis.message_hint]))
    else:
        text = str(error.args[-1]) if error.args else type(error).__name__
    return redact_message(" ".join(clip(text, 1000).split()))

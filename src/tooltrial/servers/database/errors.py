"""The ways in which a query fails."""

from tooltrial.servers.signals import Outage


class QueryError(Exception):
    """The query is at fault; the message is for the model that wrote it."""


class Refused(QueryError):
    """The parser did not let it through."""


class TooSlow(QueryError):
    """It was stopped at the time limit."""


class Unreachable(Outage):
    """No connection could be made, which says nothing about the query."""

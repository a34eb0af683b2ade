"""Spans and tracers as the rest of the code sees them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

Kind = Literal["INTERNAL", "CLIENT", "SERVER"]
Attributes = Mapping[str, str | bool | int | float | None]


class Span:
    """This one records nothing."""

    trace_id: str | None = None
    """None unless the span will be exported."""
    wants_content = False

    def child(self, name: str, kind: Kind) -> AbstractContextManager["Span"]:
        return nullcontext(self)

    def set(self, attributes: Attributes) -> None:
        """Secrets are masked, and None is left out."""

    def set_content(self, name: str, content: object) -> None:
        """Text or JSON data from the conversation; dropped unless content was asked for."""

    def fail(self, error_type: str, message: str | None = None) -> None:
        """The message counts as content, since it may quote the conversation."""

    def carrier(self) -> dict[str, str]:
        """W3C `traceparent`, for a request's headers or `_meta`."""
        return {}


NO_SPAN = Span()


class Tracer:
    """This one records nothing."""

    def span(self, name: str, kind: Kind, carrier: Mapping[str, object] | None = None) -> AbstractContextManager[Span]:
        """The root of a new trace, or a child of the span that the carrier names."""
        return nullcontext(NO_SPAN)

    def flush(self) -> None:
        """Send what is waiting. Blocks for a few seconds at most."""


NO_TRACER = Tracer()

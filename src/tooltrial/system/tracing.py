"""Tracing as the rest of the code sees it. Until the standard variables name a collector, all of it does nothing."""

import logging
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Literal
from urllib.parse import unquote

from tooltrial.system.errors import InputError, describe
from tooltrial.system.extras import require_extra
from tooltrial.system.redaction import remember_secret

log = logging.getLogger(__name__)
CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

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


def open_tracer() -> Tracer:
    """The tracer that the environment asks for. Settings that cannot be honoured get a warning, and stop nothing."""
    if not _setting("ENDPOINT"):
        return NO_TRACER
    return _tracer_for(frozenset(item for item in os.environ.items() if item[0].startswith("OTEL_")))


@cache
def _tracer_for(variables: frozenset[tuple[str, str]]) -> Tracer:
    settings = {name: value.strip().lower() for name, value in variables}
    if settings.get("OTEL_SDK_DISABLED") == "true" or settings.get("OTEL_TRACES_EXPORTER") == "none":
        return NO_TRACER
    for header in _setting("HEADERS").split(","):
        remember_secret(unquote(header.partition("=")[2].strip()))
    if (protocol := _setting("PROTOCOL")) not in ("", "http/protobuf"):
        log.warning(
            "No traces are sent: the OTLP protocol is set to '%s', and tooltrial speaks only http/protobuf. Set "
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and use the collector's HTTP port (usually 4318).",
            protocol,
        )
        return NO_TRACER
    try:
        require_extra("otel", "opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http", purpose="Tracing")
        from tooltrial.system.tracing_otel import OtelTracer

        return OtelTracer(with_content=settings.get(CONTENT_VARIABLE) in ("true", "span_only", "span_and_event"))
    except (InputError, ValueError, OSError) as error:
        log.warning("No traces are sent. %s", describe(error))
        return NO_TRACER


def _setting(name: str) -> str:
    return (os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()

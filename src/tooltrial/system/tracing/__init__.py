"""Opens the tracer that the environment asks for. Until the standard variables name a collector, it does nothing."""

import logging
import os
from functools import cache
from urllib.parse import unquote

from tooltrial.system.errors import InputError, describe
from tooltrial.system.extras import require_extra
from tooltrial.system.redaction import remember_secret
from tooltrial.system.tracing.spans import NO_TRACER, Tracer

log = logging.getLogger(__name__)
CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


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
        from tooltrial.system.tracing.otel import OtelTracer

        return OtelTracer(with_content=settings.get(CONTENT_VARIABLE) in ("true", "span_only", "span_and_event"))
    except (InputError, ValueError, OSError) as error:
        log.warning("No traces are sent. %s", describe(error))
        return NO_TRACER


def _setting(name: str) -> str:
    return (os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()

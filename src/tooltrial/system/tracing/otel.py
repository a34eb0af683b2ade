"""Tracing through the OpenTelemetry SDK, on a provider of our own: a host program's global one is left alone."""

import atexit
import json
import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tooltrial.system.redaction import redact, redact_data, redact_message
from tooltrial.system.tracing.spans import Attributes, Kind, Span, Tracer

log = logging.getLogger(__name__)
MAX_CONTENT_CHARACTERS = 32_000
"""Of each string: a collector refuses a whole batch that is too large."""
_FLUSH_SECONDS = 3.0
_W3C = TraceContextTextMapPropagator()


class _Exporter(OTLPSpanExporter):
    """Says once, in our own words, that spans are being lost."""

    def __init__(self) -> None:
        for_all_signals = os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT", "").removesuffix("/")
        self.address = os.getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or f"{for_all_signals}/v1/traces"
        self.has_warned = self.is_failing = False
        super().__init__(endpoint=self.address)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = super().export(spans)
        self.is_failing = result is not SpanExportResult.SUCCESS
        if self.is_failing:
            self.warn()
        return result

    def warn(self) -> None:
        if not self.has_warned:
            self.has_warned = True
            log.warning("Some traces were lost: the collector at %s did not take them.", redact_message(self.address))


class OtelTracer(Tracer):
    def __init__(self, *, with_content: bool) -> None:
        self.with_content = with_content
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "tooltrial"}))
        self._exporter = _Exporter()
        # The SDK's own exit hook would wait 30 s for a dead collector.
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(
            BatchSpanProcessor(
                self._exporter,
                max_queue_size=int(os.getenv("OTEL_BSP_MAX_QUEUE_SIZE") or 16_384),
                schedule_delay_millis=float(os.getenv("OTEL_BSP_SCHEDULE_DELAY") or 500),  # a server may be killed
            )
        )
        self._tracer = self._provider.get_tracer("tooltrial")
        self._has_unsent = False
        atexit.register(self.flush)

    def span(self, name: str, kind: Kind, carrier: Mapping[str, object] | None = None) -> AbstractContextManager[Span]:
        headers = {key: value for key, value in (carrier or {}).items() if isinstance(value, str)}
        return self.span_under(_W3C.extract(headers, Context()), name, kind)

    @contextmanager
    def span_under(self, parent: Context, name: str, kind: Kind) -> Iterator[Span]:
        """The span is made current, so that a user's own instrumented tools and agents nest under it."""
        with self._tracer.start_as_current_span(
            _sendable(name[:200]), parent, trace.SpanKind[kind], record_exception=False, set_status_on_exception=False
        ) as started:
            span = _OtelSpan(self, started)
            try:
                yield span
            except BaseException as error:
                span.fail(type(error).__name__, str(error))
                raise
            finally:
                self._has_unsent = True

    def flush(self) -> None:
        if not self._has_unsent:
            return
        self._has_unsent = False
        sending = threading.Thread(target=self._provider.force_flush, daemon=True)  # it ignores its own time limit
        try:
            sending.start()
        except RuntimeError:  # Python 3.12 starts no thread at exit
            return
        sending.join(0 if self._exporter.is_failing else _FLUSH_SECONDS)
        if sending.is_alive():
            self._exporter.warn()


class _OtelSpan(Span):
    def __init__(self, tracer: OtelTracer, span: trace.Span) -> None:
        self._tracer = tracer
        self._span = span
        self._context = trace.set_span_in_context(span, Context())
        self._has_failed = False
        if span.is_recording():
            self.trace_id = trace.format_trace_id(span.get_span_context().trace_id)
            self.wants_content = tracer.with_content

    def child(self, name: str, kind: Kind) -> AbstractContextManager[Span]:
        return self._tracer.span_under(self._context, name, kind)

    def set(self, attributes: Attributes) -> None:
        for name, value in attributes.items():
            if value is not None:
                self._span.set_attribute(name, _sendable(value) if isinstance(value, str) else value)

    def set_content(self, name: str, content: object) -> None:
        if self.wants_content:
            shown = _shortened(redact_data(content))
            self.set({name: shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False, default=str)})

    def fail(self, error_type: str, message: str | None = None) -> None:
        if self._has_failed:
            return
        self._has_failed = True
        self.set({"error.type": error_type})
        description = _sendable(redact_message(message)[:2000]) if message and self.wants_content else None
        self._span.set_status(trace.StatusCode.ERROR, description)

    def carrier(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        _W3C.inject(headers, self._context)
        return headers


def _sendable(text: str) -> str:
    return redact(text).encode(errors="replace").decode()


def _shortened(data: Any) -> Any:
    if isinstance(data, str) and len(data) > MAX_CONTENT_CHARACTERS:
        return f"{data[:MAX_CONTENT_CHARACTERS]}\n[cut: {len(data):,} characters in all]"
    if isinstance(data, dict):
        return {key: _shortened(value) for key, value in data.items()}
    return [_shortened(item) for item in data] if isinstance(data, list) else data

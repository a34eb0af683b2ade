"""OTLP over HTTP: request bodies, in protobuf or JSON, into spans; and the replies to them."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from pydantic import ValidationError
from pydantic_core import from_json

from tooltrial.online.spans import Span, kept_attributes, role_of

PROTOBUF, JSON = "application/x-protobuf", "application/json"
MAX_REQUEST_BYTES = 16 * 2**20
MAX_REQUEST_SPANS = 50_000
_REMOTE_PARENT = 0x200
_STATUS_ERROR = (2, "STATUS_CODE_ERROR")
_WINDOW_BITS = {"gzip": zlib.MAX_WBITS | 16, "deflate": zlib.MAX_WBITS}
_LONE_SURROGATE = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
ENCODINGS = ("", "identity", *_WINDOW_BITS)


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def too_large() -> Refusal:
    return Refusal(413, f"A request may hold {MAX_REQUEST_BYTES // 2**20} MiB and {MAX_REQUEST_SPANS:,} spans.")


@dataclass
class Batch:
    spans: list[Span] = field(default_factory=list)
    invalid: int = 0
    """Spans without usable ids or times. The rest of their request is still taken."""


def read_request(body: bytes, media_type: str, encoding: str) -> Batch:
    body = _unpacked(body, _WINDOW_BITS[encoding]) if encoding in _WINDOW_BITS else body
    batch = Batch()
    try:
        for count, fields in enumerate(_protobuf_spans(body) if media_type == PROTOBUF else _json_spans(body), start=1):
            if count > MAX_REQUEST_SPANS:
                raise too_large()
            try:
                batch.spans.append(_span(**fields))
            except ValidationError:
                batch.invalid += 1
    except (DecodeError, ValueError, TypeError, AttributeError, KeyError, OverflowError):
        raise Refusal(400, f"The body is no OTLP trace request in {media_type}.") from None
    return batch


def acknowledgement(media_type: str, rejected: int, reason: str) -> bytes:
    if media_type == JSON:
        partial = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": reason}}
        return json.dumps(partial if rejected else {}).encode()
    success = service.ExportTracePartialSuccess(rejected_spans=rejected, error_message=reason) if rejected else None
    return bytes(service.ExportTraceServiceResponse(partial_success=success).SerializeToString())


def status_message(media_type: str, message: str) -> bytes:
    if media_type != PROTOBUF:
        return json.dumps({"message": message}).encode()
    from google.rpc.status_pb2 import Status

    return bytes(Status(message=message).SerializeToString())


def _unpacked(packed: bytes, window_bits: int) -> bytes:
    """Stops at the limit, however far the body would expand. A gzip body may have several members."""
    body = bytearray()
    for _ in range(1000):
        stream = zlib.decompressobj(window_bits)
        try:
            body += stream.decompress(packed, MAX_REQUEST_BYTES + 1 - len(body))
        except zlib.error:
            break
        if len(body) > MAX_REQUEST_BYTES:
            raise too_large()
        if not stream.eof:
            break
        if not (packed := stream.unused_data):
            return bytes(body)
    raise Refusal(400, "The body cannot be decompressed.")


def _span(
    attributes: dict[str, Any], events: dict[str, Any], status: tuple[object, str], flags: int, **ids: Any
) -> Span:
    attributes = events | attributes  # some instrumentation puts the messages, or the exception, in an event
    error = None
    if status[0] in _STATUS_ERROR or "error.type" in attributes:
        kind = str(attributes.get("error.type") or attributes.get("exception.type") or "")
        message = str(attributes.get("exception.message") or status[1])
        error = ": ".join(filter(None, (kind, message)))[:4000] or "The span failed, and does not say why."
    role = role_of(attributes)
    parent_id = parent if (parent := ids.pop("parent_id")).strip("0") else ""
    trace_id = trace if (trace := ids.pop("trace_id")).strip("0") else ""  # all zeros stands for none
    return Span(
        **ids,
        trace_id=trace_id,
        parent_id=parent_id,
        is_entry=not parent_id or bool(flags & _REMOTE_PARENT),
        error=error,
        role=role,
        attributes=kept_attributes(attributes) if role else {},
    )


def _protobuf_spans(body: bytes) -> Iterator[dict[str, Any]]:
    for resource in service.ExportTraceServiceRequest.FromString(body).resource_spans:
        name = _service_name(_protobuf_pairs(resource.resource.attributes))
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            yield {
                "trace_id": span.trace_id.hex(),
                "span_id": span.span_id.hex(),
                "parent_id": span.parent_span_id.hex(),
                "service": name,
                "start": span.start_time_unix_nano,
                "end": span.end_time_unix_nano,
                "flags": span.flags,
                "status": (span.status.code, span.status.message),
                "attributes": _protobuf_pairs(span.attributes),
                "events": _protobuf_pairs(pair for event in span.events for pair in event.attributes),
            }


def _protobuf_pairs(pairs: Any) -> dict[str, Any]:
    return {pair.key: _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_protobuf_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _protobuf_pairs(value.kvlist_value.values)
        case "string_value" | "bool_value" | "int_value" | "double_value":
            return getattr(value, kind)
    return None


def _json_spans(body: bytes) -> Iterator[dict[str, Any]]:
    try:
        request = from_json(body)
    except ValueError:  # JavaScript cuts a long attribute in the middle of a surrogate pair
        request = from_json(_LONE_SURROGATE.sub(lambda match: match[1] or b"?", body))
    for resource in request.get("resourceSpans") or []:
        name = _service_name(_json_pairs((resource.get("resource") or {}).get("attributes")))
        for span in (span for scope in resource.get("scopeSpans") or [] for span in scope.get("spans") or []):
            status, events = span.get("status") or {}, span.get("events") or []
            yield {
                "trace_id": _hex(span.get("traceId")),
                "span_id": _hex(span.get("spanId")),
                "parent_id": _hex(span.get("parentSpanId")),
                "service": name,
                "start": int(span.get("startTimeUnixNano") or 0),
                "end": int(span.get("endTimeUnixNano") or 0),
                "flags": int(span.get("flags") or 0),
                "status": (status.get("code"), status.get("message") or ""),
                "attributes": _json_pairs(span.get("attributes")),
                "events": _json_pairs(pair for event in events for pair in event.get("attributes") or []),
            }


def _hex(identifier: str | None) -> str:
    """OTLP asks for hex, but protobuf's own JSON printer writes base64."""
    if identifier and identifier.endswith("="):
        return base64.b64decode(identifier).hex()
    return (identifier or "").lower()


def _json_pairs(pairs: Any) -> dict[str, Any]:
    return {str(pair["key"]): _json_value(pair.get("value") or {}) for pair in pairs or []}


def _json_value(value: dict[str, Any]) -> Any:
    if "arrayValue" in value:
        return [_json_value(item) for item in value["arrayValue"].get("values") or []]
    if "kvlistValue" in value:
        return _json_pairs(value["kvlistValue"].get("values"))
    if "intValue" in value:
        return int(value["intValue"])
    return next((value[kind] for kind in ("stringValue", "boolValue", "doubleValue") if kind in value), None)


def _service_name(resource: dict[str, Any]) -> str:
    return str(resource.get("service.name") or "")[:200]

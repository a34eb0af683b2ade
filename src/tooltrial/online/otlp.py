"""OTLP over HTTP: request bodies, in protobuf or JSON, into spans; and the replies to them."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from pydantic import ValidationError
from pydantic_core import from_json

from tooltrial.online.spans import Span, kept_attributes, role_of
from tooltrial.system.redaction import clip

Json = dict[str, Any]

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
        for resource, spans in _resources(body, media_type):
            service_name = str(_pairs(resource.get("attributes")).get("service.name") or "")[:200]
            for span in spans:
                if len(batch.spans) + batch.invalid == MAX_REQUEST_SPANS:
                    raise too_large()
                try:
                    batch.spans.append(_span(span, service_name))
                except ValidationError:
                    batch.invalid += 1
    except (DecodeError, ValueError, TypeError, AttributeError, KeyError, OverflowError):
        raise Refusal(400, f"The body is no OTLP trace request in {media_type}.") from None
    return batch


def acknowledgement(media_type: str, rejected: int, reason: str) -> bytes:
    success = service.ExportTracePartialSuccess(rejected_spans=rejected, error_message=reason) if rejected else None
    return _encoded(service.ExportTraceServiceResponse(partial_success=success), media_type)


def status_message(media_type: str, message: str) -> bytes:
    return _encoded(Status(message=message), media_type)


def _encoded(reply: Message, media_type: str) -> bytes:
    return bytes(reply.SerializeToString()) if media_type == PROTOBUF else json.dumps(MessageToDict(reply)).encode()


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


def _resources(body: bytes, media_type: str) -> Iterator[tuple[Json, Iterator[Json]]]:
    """Each resource with its spans, in OTLP's JSON form.

    Protobuf is turned into JSON, not the reverse: its JSON parser refuses a whole request for one mistyped attribute.
    """
    if media_type == PROTOBUF:
        groups = service.ExportTraceServiceRequest.FromString(body).resource_spans
        if body and not any(group.scope_spans for group in groups):
            raise _no_spans()
        for group in groups:
            spans = (MessageToDict(span) for scope in group.scope_spans for span in scope.spans)
            yield MessageToDict(group.resource), spans
        return
    try:
        request = from_json(body)
    except ValueError:  # JavaScript cuts a long attribute in the middle of a surrogate pair
        request = from_json(_LONE_SURROGATE.sub(lambda match: match[1] or b"?", body))
    _refuse_other_lists(request, "resourceSpans")
    for group in request.get("resourceSpans") or []:
        _refuse_other_lists(group, "scopeSpans")
        for scope in group.get("scopeSpans") or []:
            _refuse_other_lists(scope, "spans")
        spans = (span for scope in group.get("scopeSpans") or [] for span in scope.get("spans") or [])
        yield group.get("resource") or {}, spans


def _refuse_other_lists(holder: Json, name: str) -> None:
    """Unknown keys are to be ignored, but not where they stand in place of the spans, as `resource_spans` does."""
    if not holder.get(name) and any(holder[key] for key in holder.keys() - {"resource", "scope", "schemaUrl"}):
        raise _no_spans()


def _no_spans() -> Refusal:
    return Refusal(400, "The body has no spans under resourceSpans, scopeSpans, spans, where OTLP puts them.")


def _span(span: Json, service_name: str) -> Span:
    # Some instrumentation puts the messages, or the exception, in an event.
    events = _pairs(pair for event in span.get("events") or [] for pair in event.get("attributes") or [])
    attributes, status = events | _pairs(span.get("attributes")), span.get("status") or {}
    error = None
    if status.get("code") in _STATUS_ERROR or "error.type" in attributes:
        kind = str(attributes.get("error.type") or attributes.get("exception.type") or "")
        message = str(attributes.get("exception.message") or status.get("message") or "")
        error = clip(": ".join(filter(None, (kind, message))), 4000) or "The span failed, and does not say why."
    trace_id, parent_id, role = _hex(span.get("traceId")), _hex(span.get("parentSpanId")), role_of(attributes)
    has_parent = bool(parent_id.strip("0"))  # all zeros stands for none
    return Span(
        trace_id=trace_id if trace_id.strip("0") else "",
        span_id=_hex(span.get("spanId")),
        parent_id=parent_id if has_parent else "",
        is_entry=bool(int(span.get("flags") or 0) & _REMOTE_PARENT) or not has_parent,
        service=service_name,
        start=int(span.get("startTimeUnixNano") or 0),
        end=int(span.get("endTimeUnixNano") or 0),
        error=error,
        role=role,
        attributes=kept_attributes(attributes) if role else {},
    )


def _hex(identifier: str | None) -> str:
    """OTLP asks for hex, but protobuf's own JSON printer writes base64."""
    if identifier and identifier.endswith("="):
        return base64.b64decode(identifier).hex()
    return (identifier or "").lower()


def _pairs(pairs: Any) -> Json:
    """Protobuf's printer leaves out a key that is empty."""
    return {str(pair.get("key", "")): _value(pair.get("value") or {}) for pair in pairs or []}


def _value(value: Json) -> Any:
    if "arrayValue" in value:
        return [_value(item) for item in value["arrayValue"].get("values") or []]
    if "kvlistValue" in value:
        return _pairs(value["kvlistValue"].get("values"))
    if "intValue" in value:
        return int(value["intValue"])
    return next((value[kind] for kind in ("stringValue", "boolValue", "doubleValue") if kind in value), None)

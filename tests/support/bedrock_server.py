"""A loopback server for Bedrock's Converse API, which refuses what botocore's service model and Bedrock refuse."""

import json
import re
from functools import cache
from struct import pack
from urllib.parse import unquote
from zlib import crc32

from tests.support.model_server import ModelServer, Refusal, conversation, parse_body
from tests.support.scripts import RawReply, Request, Tokens

_EXCEPTIONS = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
_CLAUDE_PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_TYPES = {
    **dict.fromkeys(["structure", "map"], dict),
    **dict.fromkeys(["string", "blob"], str),
    **dict.fromkeys(["integer", "long"], int),
    **dict.fromkeys(["float", "double"], int | float),
    "list": list,
    "boolean": bool,
}


class BedrockServer(ModelServer):
    model_id = "bedrock:us.amazon.nova-lite-v1:0"
    key = "dummy-secret-key"

    def __enter__(self):
        _converse_shape()
        return super().__enter__()

    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_ENDPOINT_URL_BEDROCK": self.url,
            "AWS_ACCESS_KEY_ID": "dummy-access-key",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def read(self, path, headers, raw):
        route = re.fullmatch(r"/model/([^/]+)/converse(-stream)?", path)
        if not route:
            raise Refusal(f"Unknown operation at {path}", 404, "UnknownOperationException")
        if "authorization" not in headers:
            raise Refusal("Missing Authentication Token", 403, "MissingAuthenticationTokenException")
        body = parse_body(raw)
        specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", []) if "toolSpec" in tool]
        if self.strict:
            _check_shape({**body, "modelId": unquote(route[1])}, _converse_shape(), "request")
            _check_tools(specs, route[1])
            _check_messages(body)
        results = [result for message in body["messages"] for result in _blocks(message, "toolResult")]
        if "palmyra" in route[1] and any("status" in result for result in results):
            raise Refusal("This model doesn't support the status field. Remove status and try again.")
        if not re.search("nova|claude", route[1]) and any(_blocks(result, "image") for result in results):
            raise Refusal("This model doesn't support the image field for toolResult.")
        images = [image for holder in (*body["messages"], *results) for image in _blocks(holder, "image")]
        return Request(
            **conversation(list(_entries(body))),
            tools=[spec["name"] for spec in specs],
            images=[(f"image/{image['format']}", image["source"]["bytes"]) for image in images],
            body=body,
            raw=raw,
            headers=headers,
            path=unquote(path),
        )

    def write(self, request, reply):
        content = []
        if reply.reasoning:
            content.append({"reasoningContent": {"reasoningText": {"text": reply.reasoning, "signature": "signed"}}})
        if reply.text:
            content.append({"text": reply.text})
        for index, call in enumerate(reply.calls):
            id = f"tooluse_{len(request.body['messages'])}_{index}"
            args = call.args if call.raw is None else call.raw
            content.append({"toolUse": {"toolUseId": id, "name": call.name, "input": args}})
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
            "metrics": {"latencyMs": round(reply.delay * 1000)},
            **({} if reply.usage is None else {"usage": _usage(Tokens(*reply.usage))}),
        }

    def stream(self, body):
        events = [("messageStart", {"role": "assistant"})]
        for index, block in enumerate(body["output"]["message"]["content"]):
            place = {"contentBlockIndex": index}
            deltas = [{"text": word} for word in re.findall(r"\S+ ?", block.get("text", ""))]
            if use := block.get("toolUse"):
                deltas = [{"toolUse": {"input": json.dumps(use.pop("input"))}}]
                events.append(("contentBlockStart", {**place, "start": {"toolUse": use}}))
            events += [*(("contentBlockDelta", {**place, "delta": one}) for one in deltas), ("contentBlockStop", place)]
        events.append(("messageStop", {"stopReason": body["stopReason"]}))
        events.append(("metadata", {"usage": body["usage"], "metrics": body["metrics"]}))
        return RawReply(b"".join(_frame(*event) for event in events))

    def write_error(self, error):
        name = error.code or _EXCEPTIONS.get(error.status, "InternalServerException")
        return {"message": error.message}, {"x-amzn-ErrorType": name}


def _frame(kind, data):
    """One message of AWS's event stream."""
    fields = {b":message-type": b"event", b":event-type": kind.encode()}
    headers = b"".join(pack("B", len(name)) + name + pack(">BH", 7, len(text)) + text for name, text in fields.items())
    payload = json.dumps(data).encode()
    prelude = pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + pack(">I", crc32(prelude)) + headers + payload
    return message + pack(">I", crc32(message))


def _usage(tokens):
    return {
        "inputTokens": tokens.input,
        "outputTokens": tokens.output,
        "totalTokens": sum(tokens),
        "cacheReadInputTokens": tokens.cache_read,
        "cacheWriteInputTokens": tokens.cache_write,
    }


def _blocks(message, kind):
    return [block[kind] for block in message["content"] if kind in block]


def _entries(body):
    for block in body.get("system", []):
        yield "system", block.get("text", "")
    for message in body["messages"]:
        for result in _blocks(message, "toolResult"):
            yield "tool", "".join(_blocks(result, "text") or map(json.dumps, _blocks(result, "json")))
        if message["role"] == "assistant" or _blocks(message, "text"):
            yield message["role"], "\n".join(_blocks(message, "text"))


@cache
def _converse_shape():
    from botocore.loaders import Loader
    from botocore.model import ServiceModel

    service = ServiceModel(Loader().load_service_model("bedrock-runtime", "service-2"))
    return service.operation_model("Converse").input_shape


def _check_shape(value, shape, place):
    """botocore's own validator skips patterns, enums and maximum lengths."""
    if getattr(shape, "is_document_type", False):
        return
    rules = shape.metadata
    if not isinstance(value, _TYPES[shape.type_name]):
        raise Refusal(f"Value at '{place}' must be of type {shape.type_name}")
    size = value if isinstance(value, int | float) else len(value)
    if not rules.get("min", size) <= size <= rules.get("max", size):
        raise Refusal(f"Value at '{place}' must be from {rules.get('min')} to {rules.get('max')} in size")
    if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
        raise Refusal(f"Value '{value}' at '{place}' must satisfy regular expression pattern: {rules['pattern']}")
    if "enum" in rules and value not in rules["enum"]:
        raise Refusal(f"Value '{value}' at '{place}' must satisfy enum value set: {rules['enum']}")
    if shape.type_name == "list":
        for index, item in enumerate(value):
            _check_shape(item, shape.member, f"{place}.{index}")
    if shape.type_name == "structure":
        _check_structure(value, shape, place)


def _check_structure(value, shape, place):
    if wrong := (set(shape.required_members) - value.keys()) | (value.keys() - shape.members.keys()):
        raise Refusal(f"Members {sorted(wrong)} at '{place}' are missing or unknown")
    if shape.is_tagged_union and len(value) != 1:
        raise Refusal(f"Value at '{place}' must set exactly one member")
    for name, member in value.items():
        _check_shape(member, shape.members[name], f"{place}.{name}")


def _check_tools(specs, model):
    if len({spec["name"] for spec in specs}) < len(specs):
        raise Refusal("A tool is already defined at toolConfig.tools.")
    for spec in specs:
        schema = spec["inputSchema"]["json"]
        if schema.get("type") != "object":
            raise Refusal(f"The value at inputSchema.json.type of {spec['name']} must be one of: object.")
        if "anthropic." in model and {"oneOf", "allOf", "anyOf"} & schema.keys():
            raise Refusal("input_schema does not support oneOf, allOf, or anyOf at the top level")
        if "anthropic." in model and not all(map(_CLAUDE_PROPERTY.fullmatch, schema.get("properties", {}))):
            raise Refusal(f"Property keys should match pattern '{_CLAUDE_PROPERTY.pattern}'")


def _check_messages(body):
    messages = body.get("messages", [])
    if [message["role"] for message in messages] != (["user", "assistant"] * len(messages))[: len(messages) | 1]:
        raise Refusal("A conversation must start and end with a user message, and alternate between the roles.")
    asked, seen = [], set()
    for index, message in enumerate(messages):
        uses, results = _blocks(message, "toolUse"), _blocks(message, "toolResult")
        if not message["content"]:
            raise Refusal(f"The content field in the Message object at messages.{index} is empty.")
        if any(not text.strip() for holder in (message, *results) for text in _blocks(holder, "text")):
            raise Refusal(f"The text field in a ContentBlock object at messages.{index} is blank.")
        if (uses or results) and "toolConfig" not in body:
            raise Refusal("The toolConfig field must be defined when using toolUse and toolResult content blocks.")
        if sorted(result["toolUseId"] for result in results) != sorted(asked):
            raise Refusal(f"Expected toolResult blocks at messages.{index}.content for exactly these ids: {asked}")
        if any(not isinstance(use["input"], dict) for use in uses):
            raise Refusal(f"The format of toolUse.input at messages.{index} is invalid. Provide a json object.")
        asked = [use["toolUseId"] for use in uses]
        if len(set(asked) - seen) < len(asked):
            raise Refusal(f"The toolUse ids at messages.{index} must be unique.")
        seen.update(asked)

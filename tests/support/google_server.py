"""A loopback server for the Gemini API's generateContent, which refuses what its guides say that it refuses."""

import base64
import json
import re

from tests.support.model_server import ModelServer, Refusal, conversation, parse_body
from tests.support.scripts import RawReply, Request, Tokens

_NAME = re.compile(r"[a-zA-Z_][\w.:-]{0,127}")
_SIGNATURES = (base64.b64encode(b"signed").decode(), "skip_thought_signature_validator")
_STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


class GoogleServer(ModelServer):
    model_id = "google:gemini-3.5-flash"
    key = "AIza-loopback-dummy-key"

    @property
    def env(self):
        return {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": self.key}

    def read(self, path, headers, raw):
        if not re.fullmatch(r"/v1beta/models/[\w.-]+:(generateContent|streamGenerateContent\?alt=sse)", path):
            raise Refusal(f"{path} is not found.", 404)
        if "x-goog-api-key" not in headers:
            raise Refusal("Method doesn't allow unregistered callers.", 403)
        body = parse_body(raw)
        names = [one["name"] for tool in body.get("tools", []) for one in tool["functionDeclarations"]]
        if not all(map(_NAME.fullmatch, names)):
            raise Refusal("Invalid function name.")
        _check_contents(body["contents"])
        images = [one for content in body["contents"] for one in _parts(content, "inlineData")]
        return Request(
            **conversation(list(_entries(body))),
            tools=names,
            images=[(one.get("mimeType") or one["mime_type"], _standard_base64(one["data"])) for one in images],
            body=body,
            raw=raw,
            headers=headers,
            path=path,
        )

    def is_streamed(self, request):
        return ":stream" in request.path

    def write(self, request, reply):
        parts = [{"text": reply.reasoning, "thought": True}] * bool(reply.reasoning)
        parts += [{"text": reply.text}] * bool(reply.text)
        calls = [{"functionCall": {"name": call.name, "args": call.args}} for call in reply.calls]
        for first in calls[:1]:
            first["thoughtSignature"] = _SIGNATURES[0]
        tokens = Tokens(*reply.usage)
        prompt = tokens.input + tokens.cache_read + tokens.cache_write
        ending = reply.ending or ("MAX_TOKENS" if reply.cut_off else "STOP")
        return {
            "candidates": [{"content": {"role": "model", "parts": parts + calls}, "finishReason": ending}],
            "modelVersion": re.split("[/:]", request.path)[3],
            "usageMetadata": {
                "promptTokenCount": prompt,
                "cachedContentTokenCount": tokens.cache_read,
                "candidatesTokenCount": tokens.output - 1,
                "thoughtsTokenCount": 1,
                "totalTokenCount": prompt + tokens.output,
            },
        }

    def stream(self, body):
        return RawReply(f"data: {json.dumps(body)}\n\n", headers={"Content-Type": "text/event-stream"})

    def write_error(self, error):
        """It asks for a pause in the body, and in no header."""
        pause = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{error.retry_after}s"}
        said = {"code": error.status, "message": error.message, "status": _STATUSES.get(error.status, "UNKNOWN")}
        return {"error": said | ({} if error.retry_after is None else {"details": [pause]})}, {"Retry-After": ""}


def _standard_base64(data):
    return base64.b64encode(base64.urlsafe_b64decode(data)).decode()


def _parts(content, kind):
    return [part[kind] for part in content["parts"] if kind in part]


def _entries(body):
    if "systemInstruction" in body:
        yield "system", "".join(_parts(body["systemInstruction"], "text"))
    for content in body["contents"]:
        for result in _parts(content, "functionResponse"):
            output = result["response"].get("output", result["response"])
            yield (
                "tool",
                str(float(output) if isinstance(output, int) else output),
            )  # a protobuf Struct has only doubles
        if content["role"] == "model" or _parts(content, "text"):
            yield content["role"].replace("model", "assistant"), "".join(_parts(content, "text"))


def _check_contents(contents):
    asked = []
    starts = [index for index, one in enumerate(contents) if one["role"] == "user" and _parts(one, "text")]
    for index, content in enumerate(contents):
        if content["role"] not in ("user", "model") or not content.get("parts"):
            raise Refusal(f"contents[{index}] needs the role user or model, and parts.")
        if [result["name"] for result in _parts(content, "functionResponse")] != asked:
            raise Refusal("The function response parts must match the function call parts of the turn before.")
        calls = [part for part in content["parts"] if "functionCall" in part]
        if calls and index > starts[-1] and calls[0].get("thoughtSignature") not in _SIGNATURES:
            raise Refusal("Function call is missing a thought_signature in functionCall parts.")
        asked = [part["functionCall"]["name"] for part in calls]

"""A loopback server for OpenAI's Chat Completions and Responses APIs, which refuses what they refuse."""

import json
import re
from functools import lru_cache
from uuid import uuid4

from tests.support.model_server import ModelServer, Refusal, conversation, parse_body
from tests.support.scripts import RawReply, Request, Tokens

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


class OpenAIServer(ModelServer):
    model_id = "openai:gpt-4o-mini"
    key = "sk-loopback-dummy-key"
    routes = r".*/v1/(chat/completions|responses)(\?.*)?"

    @property
    def env(self):
        return {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": self.key}

    def read(self, path, headers, raw):
        if not re.fullmatch(self.routes, path):
            raise Refusal(f"Invalid URL (POST {path})", 404, "unknown_url")
        body = parse_body(raw)
        messages = _as_chat_messages(body) if "input" in body else body.get("messages", [])
        functions = [tool.get("function", tool) for tool in body.get("tools", []) if tool["type"] == "function"]
        if self.strict:
            _check_tools(body, functions)
            _check_messages(messages)
            _check_model(body, messages)
        return Request(
            **conversation([(message["role"], _text(message.get("content"))) for message in messages]),
            tools=[function["name"] for function in functions],
            images=[image for message in messages for image in _images(message.get("content"))],
            body=body,
            raw=raw,
            headers=headers,
            path=path,
        )

    def write(self, request, reply):
        position = len(request.body.get("messages") or request.body["input"])
        calls = [
            (f"call_{position}_{index}", call.name, json.dumps(call.args) if call.raw is None else call.raw)
            for index, call in enumerate(reply.calls)
        ]
        return (_response if "input" in request.body else _completion)(request, reply, calls)

    def stream(self, body):
        if "output" in body:
            return _response_stream(body)
        (choice,) = body["choices"]
        calls = choice["message"].get("tool_calls", [])
        deltas = [{"role": "assistant"}]
        deltas += [{"content": word} for word in re.findall(r"\S+ ?", choice["message"]["content"] or "")]
        deltas += [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(calls)]
        choices = [[{"index": 0, "delta": delta}] for delta in deltas]
        choices.append([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}])
        chunks = [{**body, "choices": one, "usage": None} for one in choices] + [{**body, "choices": []}]
        events = "".join(f"data: {json.dumps({**chunk, 'object': 'chat.completion.chunk'})}\n\n" for chunk in chunks)
        return RawReply(f"{events}data: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})

    def write_error(self, error):
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
        code = error.code or _ERROR_CODES.get(error.status)
        return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}, {}


class AzureServer(OpenAIServer):
    model_id = "azure:gpt-4.1"
    key = "azure-loopback-dummy-key"
    routes = r"/openai/(v1/(chat/completions|responses)|(deployments/[^/]+/chat/completions|responses)\?api-version=.+)"

    @property
    def env(self):
        return {"AZURE_OPENAI_ENDPOINT": f"{self.url}/", "AZURE_OPENAI_API_KEY": self.key}

    def read(self, path, headers, raw):
        if not headers.keys() & {"api-key", "authorization"}:
            raise Refusal("Access denied due to missing subscription key.", 401)
        return super().read(path, headers, raw)


def _completion(request, reply, calls):
    message = {"role": "assistant", "content": reply.text or (None if calls else ""), "refusal": None}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in calls
        ]
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    finish_reason = reply.ending or ("length" if reply.cut_off else "tool_calls" if calls else "stop")
    return {
        "id": "chatcmpl-loopback",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        **_usage(reply, "prompt_tokens", "completion_tokens"),
    }


def _response(request, reply, calls):
    output = []
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"})
    if {"type": "web_search"} in request.body.get("tools", []):
        action = {"type": "search", "query": request.question}
        output.append({"type": "web_search_call", "id": "ws_1", "status": "completed", "action": action})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        phase = "commentary" if calls else "final_answer"
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content, "phase": phase})
    output += [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in calls
    ]
    reason = reply.ending or ("max_output_tokens" if reply.cut_off else None)
    return {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 0,
        "model": request.body["model"],
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        **_usage(reply, "input_tokens", "output_tokens"),
    }


def _response_stream(body):
    events = [{"type": "response.created", "response": {**body, "status": "in_progress", "output": []}}]
    for index, item in enumerate(body["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
        events.append({"type": "response.output_item.added", **place, "item": item | empty})
        for word in re.findall(r"\S+ ?", _text(item.get("content"))):
            events.append({"type": "response.output_text.delta", **place, "content_index": 0, "delta": word})
        if "arguments" in item:
            events.append({"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]})
        events.append({"type": "response.output_item.done", **place, "item": item})
    events.append({"type": f"response.{body['status']}", "response": body})
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return RawReply(text, headers={"Content-Type": "text/event-stream"})


def _usage(reply, input_key, output_key):
    if reply.usage is None:
        return {}
    tokens = Tokens(*reply.usage)
    prompt = tokens.input + tokens.cache_read + tokens.cache_write
    details = {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}
    counts = {input_key: prompt, output_key: tokens.output, "total_tokens": prompt + tokens.output}
    return {"usage": {**counts, f"{input_key}_details": details}}


def _text(content):
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def _images(content):
    parts = [part["image_url"] for part in content if "image_url" in part] if isinstance(content, list) else []
    urls = [part if isinstance(part, str) else part["url"] for part in parts]
    return [tuple(url.removeprefix("data:").split(";base64,")) for url in urls]


def _check_model(body, messages):
    """The rules of single models and services, as their guides and their users' reports give them."""
    model, is_chat = body.get("model", ""), "messages" in body
    if is_chat and re.search(r"-(pro|cyber|codex)$", model):
        raise Refusal("This model is only supported in v1/responses and not in v1/chat/completions.", 404)
    if is_chat and model.startswith("gpt-5.6") and body.get("tools") and body.get("reasoning_effort") != "none":
        raise Refusal(f"Function tools with reasoning_effort are not supported for {model}. Use /v1/responses.")
    if "max_tokens" in body and re.match(r"o\d|gpt-[56]|.*reasoning-deployment", model):
        raise Refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    for message in messages if is_chat else ():
        if message["role"] != "user" and _images(message.get("content")):
            raise Refusal("Image URLs are only allowed for messages with role 'user'.")
        if "deepseek" in model and message.get("tool_calls") and "reasoning_content" not in message:
            raise Refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
        for call in message.get("tool_calls", []) if "mistral" in model else ():
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                raise Refusal(f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")


def _as_chat_messages(body):
    messages = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    for item in body["input"]:
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": item})
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif "role" in item:
            messages.append({"role": item["role"], "content": item["content"]})
    return messages


def _check_tools(body, functions):
    if body.get("tools") == []:
        raise Refusal("Invalid 'tools': empty array.", code="empty_array")
    if len(functions) > 128:
        raise Refusal(f"Invalid 'tools': {len(functions)} exceeds the maximum of 128.", code="array_above_max_length")
    for function in functions:
        _check_name(function["name"])
        if "parameters" in function and (problem := _schema_problem(json.dumps(function["parameters"]))):
            message = f"Invalid schema for function '{function['name']}': {problem}."
            raise Refusal(message, code="invalid_function_parameters")


def _check_name(name):
    if not _NAME.fullmatch(name):
        raise Refusal(f"Invalid function name '{name}': expected {_NAME.pattern}.", code="invalid_value")


@lru_cache(maxsize=4096)
def _schema_problem(text):
    schema = json.loads(text)
    if schema.get("type") != "object":
        return "schema must be a JSON Schema of 'type: \"object\"'"
    if "properties" not in schema:
        return "object schema missing properties"
    if {"oneOf", "anyOf", "allOf", "enum", "not"} & schema.keys():
        return "schema must not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level"
    for part in _parts(schema):
        types = part["type"] if isinstance(part.get("type"), list) else [part.get("type", "object")]
        if not set(types) <= {"object", "array", "string", "number", "integer", "boolean", "null"}:
            return f"{part['type']!r} is not valid under any of the given schemas"
        if "array" in types and "items" not in part:
            return "array schema missing items"
    return None


def _parts(schema):
    if isinstance(schema, dict):
        yield schema
        named = [part for key in ("properties", "$defs", "definitions") for part in schema.get(key, {}).values()]
        listed = [part for key in ("anyOf", "oneOf", "allOf", "prefixItems") for part in schema.get(key, [])]
        for part in [*named, *listed, schema.get("items"), schema.get("additionalProperties")]:
            yield from _parts(part)


def _check_messages(messages):
    if not messages:
        raise Refusal("Invalid 'messages': empty array.", code="empty_array")
    unanswered = []
    for message in messages:
        if message["role"] not in ("system", "developer", "user", "assistant", "tool"):
            raise Refusal(f"Invalid role '{message['role']}'.")
        if message.get("content") is None and not message.get("tool_calls"):
            raise Refusal("Invalid value for 'content': expected a string, got null.")
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                raise Refusal("A message with role 'tool' must answer a preceding message with 'tool_calls'.")
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = _call_ids(message)
    if unanswered:
        raise Refusal(f"These tool_call_ids did not have response messages: {', '.join(unanswered)}")


def _call_ids(message):
    if message.get("tool_calls") == []:
        raise Refusal("Invalid 'tool_calls': empty array.", code="empty_array")
    ids = [call.get("id") for call in message.get("tool_calls", [])]
    if not all(isinstance(id, str) and 0 < len(id) <= 64 for id in ids) or len(set(ids)) < len(ids):
        raise Refusal(f"Invalid tool call ids: {ids}.")
    for call in message.get("tool_calls", []):
        _check_name(call["function"]["name"])
        if not isinstance(call["function"]["arguments"], str):
            raise Refusal("Invalid type for 'function.arguments': expected a string.")
    return ids

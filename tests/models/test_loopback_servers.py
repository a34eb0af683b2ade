"""The loopback servers refuse what the real services refuse; otherwise passing them would prove nothing."""

import httpx
import pytest

USER = {"role": "user", "content": [{"text": "Hello"}]}
USE = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "add", "input": {}}}]}
RESULT = {"toolUseId": "a", "content": [{"text": "3"}]}
SPEC = {"name": "add", "inputSchema": {"json": {"type": "object"}}}
CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "add", "arguments": "{}"}}]}


def offering(**changes):
    return {"toolConfig": {"tools": [{"toolSpec": SPEC | changes}]}}


def result(**changes):
    return {"role": "user", "content": [{"toolResult": RESULT | changes}]}


def function(**fields):
    return {"tools": [{"type": "function", "function": {"name": "add", **fields}}]}


def test_bedrock_refusals(bedrock_server):
    with httpx.Client(base_url=bedrock_server.url, headers={"Authorization": "dummy"}) as client:
        for body, said in [
            (offering(name="files/read"), "pattern"),
            (offering(name="x" * 65), "to 64"),
            (offering(description=""), "from 1"),
            (offering(colour="red"), "unknown"),
            ({"messages": [USER, USE, result(status="fine")], **offering()}, "enum"),
            ({"messages": [{"role": "user", "content": [{"text": "\n\n"}]}]}, "blank"),
            ({"messages": [USER, USER]}, "alternate"),
            ({"messages": [USER, USE, result()]}, "toolConfig field must be defined"),
            ({"messages": [USER, USE, result(toolUseId="b")], **offering()}, "Expected toolResult"),
        ]:
            reply = client.post("/model/amazon.nova-lite-v1:0/converse", json={"messages": [USER], **body})
            assert (reply.status_code, said in reply.text) == (400, True), reply.text


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (function(parameters={"type": "object"}), "missing properties"),
        (function(parameters={"type": "object", "properties": {"xs": {"type": "array"}}}), "missing items"),
        (function(parameters={"type": "object", "properties": {}, "anyOf": []}), "top level"),
        ({"tools": []}, "empty array"),
        ({"messages": [USER, CALL, USER]}, "did not have response"),
        ({"messages": [USER, {"role": "tool", "tool_call_id": "a", "content": "3"}]}, "must answer"),
    ],
)
def test_openai_refusals(openai_server, body, said):
    reply = httpx.post(f"{openai_server.url}/v1/chat/completions", json={"model": "any", "messages": [USER], **body})
    assert (reply.status_code, said in reply.text) == (400, True), reply.text

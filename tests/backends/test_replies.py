"""A reply that the SDK cannot read fails its own call at once, with the cause, on every transport."""

import asyncio
import json
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.puppet_server import ENTRY, RemotePuppet, text_result
from tests.support.runs import write
from tooltrial.backends.mcp.replies import mend, read_message
from tooltrial.backends.pool import ServerPool
from tooltrial.records.arm import Arm
from tooltrial.records.tools import ServerSpec
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock

pytestmark = pytest.mark.anyio
NO_ID = '{"jsonrpc": "2.0", "id": null, "error": {"code": -32603, "message": "The ledger is locked."}}'
HALF_AN_EMOJI = json.dumps(text_result("Nice \ud83d"))
REPLIES = {
    f'{{"jsonrpc": "2.0", "id": @ID, "result": {HALF_AN_EMOJI}}}': ("ok", "Nice ?"),
    NO_ID: ("error", "Error: The ledger is locked."),
    '{"jsonrpc": "2.0", "error": {"code": 1, "message": "No id at all."}}': ("error", "Error: No id at all."),
    '{"jsonrpc": "2.0", "id": "oops", "error": {"code": 1, "message": "Odd id."}}': ("error", "Error: Odd id."),
    '{"jsonrpc": "2.0", "id": @ID, "error": "Only words."}': ("error", "Error: Only words."),
    '{"jsonrpc": "2.0", "id": @ID, "result": {"conte': ("server_error", "is no valid JSON: {"),
    '{"result": {"content": [{"text": "a"b"}]}, "jsonrpc": "2.0"}': ("server_error", "is no valid JSON"),
    '{"jsonrpc": "2.0", "id": @ID, "result": null}': ("server_error", "is no JSON-RPC result"),
    '{"id": @ID, "result": {"content": []}}': ("server_error", "is no JSON-RPC result"),
    '{"jsonrpc": "2.0", "id": @ID, "result": {}}': ("server_error", "its 'content' is missing."),
    '{"jsonrpc": "2.0", "id": @ID, "result": {"content": [{"type": "film"}]}}': (
        "server_error",
        "its 'content.0' has the wrong form.",
    ),
}


@asynccontextmanager
async def puppet(style="stdio"):
    with nullcontext() if style == "stdio" else RemotePuppet(style) as remote:
        place = {"url": remote.entry["url"], "transport": remote.entry["type"]} if remote else ENTRY
        arm = Arm(name="mcp", backend="mcp", servers=[ServerSpec(name="puppet", **place)])
        pool = ServerPool(20, None, lambda arm: False)
        try:
            async with pool.toolbox(arm, arm.servers) as toolbox:
                yield toolbox
        finally:
            await pool.close()


async def send(toolbox, tool="say", **args):
    call = ToolCall(tool=tool, server="puppet", args=args)
    await toolbox.call(call, {}, Clock())
    return call


@pytest.mark.parametrize("style", ["stdio", "json", "gzip", "events", "resumed", "sse"])
async def test_each_malformed_reply_ends_its_call_with_the_cause(style):
    async with puppet(style) as toolbox:
        for raw, (status, text) in REPLIES.items():
            call = await send(toolbox, raw=raw)
            assert call.status == status and text in call.result, (raw, call.result)
        assert (await send(toolbox)).result == "say ran"


@pytest.mark.parametrize(
    ("style", "raw", "status", "text"),
    [
        ("events", "", "in_flight", "ended its event stream before the result."),
        ("events", "Out of memory", "in_flight", "before the result. It had sent: Out of memory"),
        ("resumed", "", "in_flight", "ended its event stream before the result."),
        ("json", "<h1>Sign in</h1>", "in_flight", "no MCP reply: <h1>Sign in</h1>"),
        ("json", '{"jsonrpc": "2.0", "id": 999, "result": {}}', "server_error", "the id of another request"),
    ],
)
async def test_a_reply_over_http_that_holds_no_result(style, raw, status, text, monkeypatch):
    monkeypatch.setattr("tooltrial.backends.mcp.http_replies.RESUME_SECONDS", 1)
    async with puppet(style) as toolbox:
        call = await send(toolbox, raw=raw)
    assert call.status == status and text in call.result, call.result


async def test_calls_beside_a_malformed_reply_keep_their_results():
    async with puppet() as toolbox:
        slow = asyncio.create_task(send(toolbox, after="go"))
        nameless = [asyncio.create_task(send(toolbox, raw=NO_ID)) for _ in range(2)]
        assert (await send(toolbox, result={"content": 1})).status == "server_error"
        Path("go").touch()
        assert [(await call).result for call in (slow, *nameless)] == ["say ran", *["Error: The ledger is locked."] * 2]


async def test_an_answer_to_a_notification_fails_no_request():
    write("puppet.json", {"answers_notifications": True})
    async with puppet() as toolbox:
        assert (await send(toolbox)).result == "say ran"
        assert (await send(toolbox, raw=NO_ID)).status == "error"


@pytest.mark.parametrize("paging", ["goes on", "repeats", "circles", "refuses"])
async def test_every_page_of_tools_is_read_once(paging):
    write("puppet.json", {"paging": paging})
    async with puppet() as toolbox:
        assert [tool.name for tool in toolbox.tools] == ["say", "offer"]


@pytest.mark.parametrize("style", ["events", "sse"])
async def test_a_changed_list_is_followed_over_http(style):
    async with puppet(style) as toolbox:
        await send(toolbox, "offer", names=["say", "refund"])
        await toolbox.refresh(Clock())
        assert [tool.alias for tool in toolbox.tools] == ["say", "refund"]


async def test_a_notice_that_follows_the_result_is_waited_for(monkeypatch):
    monkeypatch.setattr("tooltrial.backends.supervisor._NOTICE_SECONDS", 20)
    async with puppet() as toolbox:
        await send(toolbox, "offer", names=["refund"], late=True)
        await toolbox.refresh(Clock())
        assert [tool.alias for tool in toolbox.tools] == ["refund"]


async def test_a_list_that_cannot_be_read_again_stays_with_a_warning(caplog):
    async with puppet() as toolbox:
        await send(toolbox, "offer", names=None)
        await toolbox.refresh(Clock())
        assert [tool.name for tool in toolbox.tools] == ["say", "offer"]
    assert "said that its tools had changed" in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        '{"level": "error", "id": 3, "error": "disk full"}',
        'sending {"jsonrpc": "2.0", "id": 3, "result": null}',
        "{'jsonrpc': '2.0', 'id': 3}",
        '{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"na',
        "[" * 100_000,
    ],
    ids=range(5),
)
def test_a_log_line_is_no_reply(line):
    assert mend(line) is None


VALUES = st.recursive(
    st.none() | st.integers() | st.text("a1²\ud83d", max_size=3),
    lambda inner: st.dictionaries(st.sampled_from(["id", "result", "error", "code", "message"]), inner, max_size=3),
    max_leaves=5,
)


@given(st.fixed_dictionaries({}, optional={"id": VALUES, "result": VALUES, "error": VALUES}), st.integers(20, 120))
def test_whatever_starts_like_a_reply_becomes_one(fields, length):
    assert read_message(mend(json.dumps({"jsonrpc": "2.0", **fields})[:length]))

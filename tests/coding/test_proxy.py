"""The proxy, as the official MCP client sees it."""

from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ToolListChangedNotification

from tests.support.puppet_server import ENTRY
from tests.support.runs import odd_server, write
from tooltrial.agents.coding.proxy import Proxy
from tooltrial.agents.coding.transcript import Transcript
from tooltrial.agents.episode import Episode
from tooltrial.backends.pool import ServerPool
from tooltrial.records.arm import Arm
from tooltrial.records.tools import ServerInfo, ServerSpec, instructions_by_server, instructions_of
from tooltrial.records.trial import Trial


@asynccontextmanager
async def proxied(servers, **settings):
    specs = [ServerSpec(name=name, **entry) for name, entry in servers.items()]
    arm, trial = Arm(name="mcp", backend="mcp", servers=specs, **settings), Trial(task_id="1", arm="mcp", model="m")
    pool = ServerPool(1, None, lambda arm: True)
    async with AsyncExitStack() as cleanup:
        cleanup.push_async_callback(pool.close)
        toolbox = await cleanup.enter_async_context(pool.toolbox(arm, specs))
        proxy = Proxy(Transcript(Episode(trial, None, toolbox, 30)))
        await cleanup.enter_async_context(proxy.serving())
        yield proxy, trial


@asynccontextmanager
async def client(url, **options):
    async with streamable_http_client(url) as (read, write, _), ClientSession(read, write, **options) as session:
        yield session, await session.initialize()


async def names_of(session):
    return [tool.name for tool in (await session.list_tools()).tools]


@pytest.mark.anyio
async def test_each_server_keeps_its_own_names_and_instructions_behind_the_arm_s_wrappers():
    write("puppet.json", {"instructions": "Amounts are in yen."})
    servers = {"my shop.v2": ENTRY, "odd": odd_server("normal", "say")}
    async with proxied(servers, only_tools=["say", "sleep"]) as (proxy, trial):
        async with client(proxy.urls["my_shop_v2"]) as (shop, hello):
            assert (hello.instructions, await names_of(shop)) == ("Amounts are in yen.", ["say"])
            assert trial.found_tools is False
            picture = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
            shown = await shop.call_tool("say", {"result": {"content": [picture]}})
            assert shown.content[-1].data == picture["data"]
        async with client(proxy.urls["odd"]) as (odd, hello):
            assert (hello.instructions, await names_of(odd), trial.found_tools) == (None, ["sleep", "say"], True)
            assert (await odd.call_tool("say", {})).content[0].text == "normal:say"
            assert (await odd.call_tool("erase", {})).isError
            assert (await odd.call_tool("sleep", {"seconds": 30})).isError
    assert [(call.server, call.tool, call.status) for call in trial.calls] == [
        ("my shop.v2", "say", "ok"),
        ("odd", "say", "ok"),
        ("", "erase", "unknown_tool"),
        ("odd", "sleep", "timeout"),
    ]


@pytest.mark.anyio
async def test_a_change_of_tools_is_passed_on_and_a_bad_request_ends_nothing():
    heard = []

    async def listen(message):
        heard.append(type(message.root))

    async with proxied({"shop": ENTRY}) as (proxy, trial), httpx.AsyncClient() as http:
        url = proxy.urls["shop"]
        for body in ("{", "[1]", '{"id": 1, "method": "tools/call", "params": 7}'):
            assert (await http.post(url, content=body)).status_code == 400
        assert (await http.post(f"http://127.0.0.1:{proxy.ports[0]}/shop", json={})).status_code == 404
        async with client(url, message_handler=listen) as (shop, _):
            await shop.list_tools()
            await shop.call_tool("offer", {"names": ["offer", "pay"]})
            assert (heard, await names_of(shop)) == ([ToolListChangedNotification], ["offer", "pay"])
    assert len(trial.calls) == 1


@given(st.dictionaries(st.text("ab :.", min_size=1), st.text("xy:\n", min_size=1).map("x{}y".format), min_size=2))
def test_the_instructions_of_several_servers_come_apart_again(texts):
    joined = instructions_of([ServerInfo(name=name, instructions=text) for name, text in texts.items()])
    assert instructions_by_server(joined) == texts

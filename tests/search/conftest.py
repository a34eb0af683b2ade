from contextlib import AsyncExitStack

import pytest

from tests.search.services import KEY, SERVICES, SearchServer
from tooltrial.backends.mcp.native import NativeBackend
from tooltrial.envs.search.env import SearchEnv
from tooltrial.servers.search import hosted


@pytest.fixture(autouse=True)
def services(monkeypatch, tmp_path_factory):
    """In every test here, every hosted provider points at this loopback server."""
    monkeypatch.setenv("TOOLTRIAL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(hosted, "FIRST_BACKOFF_SECONDS", 0.001)
    for name in ("DDGS_PROXY", "ALIYUN_IQS_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with SearchServer() as server:
        for name, service in SERVICES.items():
            monkeypatch.setenv(service.url_variable, f"{server.url}/{name}")
            if service.key_variable:
                monkeypatch.setenv(service.key_variable, KEY)
        yield server


@pytest.fixture
async def open_search():
    """Opens a server with the given settings, and returns a function that calls its tool."""
    async with AsyncExitStack() as cleanup:

        async def open_(**settings):
            if settings.get("provider") == "duckduckgo":
                pytest.importorskip("ddgs")
            backend = NativeBackend(SearchEnv({"rate": "1000", **settings}).servers()[0])
            cleanup.push_async_callback(backend.close)
            await backend.open()
            await backend.list_tools()
            return lambda query="Who?", **args: backend.call("web_search", {"query": query, **args}, {})

        yield open_

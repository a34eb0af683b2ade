import httpx2
import openai
import pytest
from langchain_openai import ChatOpenAI

import tooltrial
from tests.support.openai_server import OpenAIServer
from tests.support.runs import then_repeats
from tests.support.scripts import call

MULTIPLY = then_repeats(call("multiply", a=19, b=23))


def chat_model(**options):
    """ChatOpenAI's default client is shared, and its idle connections would outlive a test's event loop."""
    client = openai.DefaultAsyncHttpxClient(limits=httpx2.Limits(max_keepalive_connections=0))
    return ChatOpenAI(model="gpt-4o-mini", http_async_client=client, stream_usage=True, **options)


@pytest.fixture(scope="module")
def _shared_server():
    with OpenAIServer() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def server(_shared_server):
    _shared_server.script = MULTIPLY
    _shared_server.requests.clear()
    return _shared_server


@pytest.fixture(scope="module", params=["native", "mcp"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
async def agent(_shared_server, backend):
    async with tooltrial.open_agent(model_id="gpt-4o-mini", env="math", backend=backend, few_shot="none") as agent:
        yield agent

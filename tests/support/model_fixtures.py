"""Scripted loopback model servers. Each sets the variables that point this process and its children at it."""

import pytest

from tests.support.anthropic_server import AnthropicServer
from tests.support.bedrock_server import BedrockServer
from tests.support.google_server import GoogleServer
from tests.support.ollama_server import OllamaServer
from tests.support.openai_server import AzureServer, OpenAIServer

SERVERS = {
    "openai": OpenAIServer,
    "bedrock": BedrockServer,
    "anthropic": AnthropicServer,
    "google": GoogleServer,
    "azure": AzureServer,
    "ollama": OllamaServer,
}


def _serving(server, monkeypatch):
    with server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def openai_server(monkeypatch):
    yield from _serving(OpenAIServer(), monkeypatch)


@pytest.fixture
def bedrock_server(monkeypatch):
    yield from _serving(BedrockServer(), monkeypatch)


@pytest.fixture(params=SERVERS)
def any_server(request, monkeypatch):
    """Every provider's in turn."""
    yield from _serving(SERVERS[request.param](), monkeypatch)


@pytest.fixture(params=["openai", "bedrock"])
def provider(request):
    """Each of the two servers in turn."""
    return request.getfixturevalue(f"{request.param}_server")

"""Scripted loopback model servers. Each sets the variables that point this process and its children at it."""

import pytest

from tests.support.bedrock_server import BedrockServer
from tests.support.openai_server import OpenAIServer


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


@pytest.fixture(params=["openai", "bedrock"])
def provider(request):
    """Each of the two servers in turn."""
    return request.getfixturevalue(f"{request.param}_server")

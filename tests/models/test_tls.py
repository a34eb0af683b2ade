"""Both clients over HTTPS, as the real services are reached."""

import shutil
import ssl
import subprocess

import pytest

from tests.models.talk import QUESTION, failure_of
from tests.support.bedrock_server import BedrockServer
from tests.support.openai_server import OpenAIServer
from tooltrial.models.base import Prefix

pytestmark = pytest.mark.anyio


@pytest.fixture(params=[OpenAIServer, BedrockServer])
def server(request, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl, which makes the certificate, is absent")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem"
    names = "-subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{command} {names}".split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with request.param(tls=tls) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


async def test_a_key_alone_works_with_a_trusted_certificate(server, open_model, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    monkeypatch.setenv("AWS_CA_BUNDLE", "cert.pem")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-bearer-token")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-bearer-token")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    model = await open_model(server.model_id)
    for _ in range(2):
        assert (await model.reply(Prefix(), QUESTION)).message.text == "42"
    assert server.requests[0].headers["authorization"] == "Bearer dummy-bearer-token"
    assert server.connections == 1


async def test_nothing_is_sent_to_an_unknown_certificate(server, open_model):
    assert "certificate" in str(await failure_of(await open_model(server.model_id)))
    assert server.requests == []

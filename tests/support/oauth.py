"""npm's oidc-provider, a server on the MCP SDK that takes only its tokens, and a person who fills in its pages."""

import asyncio
import re
import socket
import subprocess
import threading
from contextlib import contextmanager

import httpx
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.fastmcp import FastMCP

from tests.support.fixtures import ROOT
from tests.support.runs import wait_until


@contextmanager
def authorization_server(token_seconds=3600):
    command = ["node", ROOT / "tests/npm/authorization-server.mjs", str(token_seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


class Notes:
    """Asks the authorization server about each token. `seen` has those that it took; it refuses those in `ended`."""

    def __init__(self, issuer, transport="http"):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.issuer = issuer
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/{'sse' if transport == 'sse' else 'mcp'}"
        self.seen, self.ended = {}, set()
        auth = AuthSettings(
            issuer_url=issuer,
            resource_server_url=self.url,
            required_scopes=["notes:read"],
            validate_token_resource=True,
        )
        server = FastMCP("notes", token_verifier=self, auth=auth, log_level="CRITICAL")
        barrier = asyncio.Barrier(4)

        @server.tool()
        def whoami() -> str:
            """Repeats the caller's token, as a careless server might."""
            token = get_access_token()
            return f"{token.subject or token.client_id} with {token.token}"

        @server.tool()
        async def meet() -> str:
            """Returns only once four calls are in flight."""
            await barrier.wait()
            return "42"

        # With JSON replies not even the headers come before the result.
        server.settings.json_response = True
        app = server.sse_app() if transport == "sse" else server.streamable_http_app()
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        self._thread = threading.Thread(target=self._server.run, args=[[self._listener]], daemon=True)
        self._client = httpx.Client(base_url=issuer, auth=("notes", "notes-secret"))

    async def verify_token(self, token):
        about = self._client.post("/token/introspection", data={"token": token}).json()
        if not about["active"] or token in self.ended:
            return None
        self.seen[token] = about
        return AccessToken(
            token=token,
            client_id=about["client_id"],
            subject=about.get("sub"),
            scopes=about.get("scope", "").split(),
            resource=about.get("aud"),
        )

    def end_tokens(self):
        self.ended |= set(self.seen)

    def __enter__(self):
        self._thread.start()
        wait_until(lambda: self._server.started, "the server has started")
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
        self._client.close()


def browse(address, consent=True):
    """Signs in as ada, and follows the way back to tooltrial."""
    with httpx.Client(follow_redirects=True) as browser:
        page = browser.get(address)
        while prompt := re.search(r'name="prompt" value="(\w+)"', page.text):
            form = {"prompt": prompt[1], "login": "ada", "password": "any"}
            page = browser.post(page.url, data=form) if consent else browser.get(f"{page.url}/abort")
        return page

"""A person's login: they consent in a browser, which brings the code back to a port on this machine."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

import httpx
from aiohttp import web
from mcp.client.auth import OAuthClientProvider
from mcp.client.auth.oauth2 import OAuthContext
from mcp.client.auth.utils import issuers_match
from mcp.shared.auth import OAuthClientInformationFull, OAuthClientMetadata
from pydantic import AnyUrl

from tooltrial.backends.mcp.oauth.flows import Refused, challenge, knock, run_provider
from tooltrial.backends.mcp.oauth.store import Login, LoginFile
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_MINUTES = 5
_OFFLINE = "offline_access"


async def log_in(spec: ServerSpec, show: Callable[[str], None]) -> Login:
    """`show` takes the person to an address. An earlier login is replaced only by one that the server accepts."""
    url = spec.url or ""
    answer = await knock(spec)
    found = await _discover(spec, answer)
    async with _listening(spec.oauth.get("redirect_uri")) as callback:
        metadata = OAuthClientMetadata(
            client_name="tooltrial", redirect_uris=[AnyUrl(callback.uri)], token_endpoint_auth_method="none"
        )
        login = Login(client=_registered_client(spec, found))
        scope = spec.oauth.get("scope") or _usual_scope(found)

        async def send_off(address: str) -> None:
            target = httpx.URL(address)
            callback.state = target.params["state"]
            # OpenID Connect grants offline access only after a prompt for it.
            show(str(target.copy_add_param("prompt", "consent")) if _OFFLINE in scope.split() else address)

        provider = OAuthClientProvider(url, metadata, login, send_off, lambda: callback.code_and_state(found))
        try:
            await run_provider(provider, challenge(answer, scope))
        except Refused as cause:
            if login.client is not None:
                raise
            raise Refused(f"{cause}. Register a client with its owner, and put its 'clientId' under 'oauth'") from None
    if (await knock(spec, login)).status_code == 401:
        raise Refused("the server refuses the token that its authorization server gave")
    login.authorization_server, login.resource = found.oauth_metadata, found.protected_resource_metadata
    file = LoginFile(url)
    async with file.lock():
        file.write(login)
    return login


async def _discover(spec: ServerSpec, answer: httpx.Response) -> OAuthContext:
    """Some servers ask for a login only at a tool's call, so metadata counts even where nothing was refused."""
    provider = OAuthClientProvider(spec.url or "", OAuthClientMetadata(redirect_uris=None), Login())
    await run_provider(provider, challenge(answer, None), discover=True)
    server = provider.context.oauth_metadata
    if server is None:
        raise Refused(
            f"it answered HTTP {answer.status_code}, and publishes no OAuth metadata. "
            'If it takes a key, put that under "headers" in its entry'
        )
    if (issuer := spec.oauth.get("issuer")) and not issuers_match(issuer, str(server.issuer)):
        raise Refused(f"its authorization server is {server.issuer}, which is not the 'issuer' in its entry")
    return provider.context


def _usual_scope(found: OAuthContext) -> str:
    """What the server asks for. Many authorization servers give a refresh token only for offline access."""
    scopes = (found.client_metadata.scope or "").split()
    if scopes and found.oauth_metadata and _OFFLINE in (found.oauth_metadata.scopes_supported or ()):
        scopes.append(_OFFLINE)
    return " ".join(dict.fromkeys(scopes))


def _registered_client(spec: ServerSpec, found: OAuthContext) -> OAuthClientInformationFull | None:
    if "client_id" not in spec.oauth:
        return None
    client = OAuthClientInformationFull(
        redirect_uris=None, client_id=spec.oauth["client_id"], client_secret=spec.oauth.get("client_secret")
    )
    methods = found.oauth_metadata.token_endpoint_auth_methods_supported if found.oauth_metadata else None
    takes_basic = not methods or "client_secret_basic" in methods
    client.token_endpoint_auth_method = "client_secret_basic" if takes_basic else "client_secret_post"
    return client


class _Callback:
    def __init__(self, uri: str) -> None:
        self.uri = uri
        self.state: str | None = None
        self._reply: asyncio.Queue[Mapping[str, str]] = asyncio.Queue()

    async def receive(self, request: web.BaseRequest) -> web.Response:
        if self.state is None or request.query.get("state") != self.state:
            return web.Response(status=404, text="This is not the login that tooltrial is waiting for.")
        self._reply.put_nowait(request.query)
        return web.Response(text="You can close this page, and go back to tooltrial.")

    async def code_and_state(self, found: OAuthContext) -> tuple[str, str]:
        try:
            reply = await asyncio.wait_for(self._reply.get(), _MINUTES * 60)
        except TimeoutError:
            raise Refused(f"no browser came back within {_MINUTES} minutes") from None
        if (
            "iss" in reply
            and found.oauth_metadata
            and not issuers_match(reply["iss"], str(found.oauth_metadata.issuer))
        ):
            raise Refused("the browser came back from another authorization server")
        if "error" in reply:
            said = one_line(f"{reply['error']}: {reply.get('error_description', '')}", 300).rstrip(": .")
            raise Refused(f"its authorization server said {said}")
        return reply.get("code", ""), reply["state"]


@asynccontextmanager
async def _listening(registered_uri: str | None) -> AsyncIterator[_Callback]:
    uri = httpx.URL(registered_uri or "")
    try:
        listener = socket.create_server(("127.0.0.1", uri.port or 0))
    except OSError as error:
        raise InputError(f"Cannot wait for the browser on port {uri.port}: {error.strerror}.") from None
    callback = _Callback(registered_uri or f"http://127.0.0.1:{listener.getsockname()[1]}/callback")
    runner = web.ServerRunner(web.Server(callback.receive, access_log=None))
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield callback
    finally:
        await runner.cleanup()

"""A login, and the file in which a person's is kept."""

import hashlib
import time
from pathlib import Path

from filelock import AsyncFileLock
from mcp.shared.auth import OAuthClientInformationFull, OAuthMetadata, OAuthToken, ProtectedResourceMetadata
from mcp.shared.auth_utils import resource_url_from_server_url
from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from tooltrial.system.errors import InputError
from tooltrial.system.paths import replacing
from tooltrial.system.redaction import remember_secret

_MAX_SECONDS_EARLY = 60


class Login(BaseModel):
    """A `TokenStorage` for the SDK, which itself stores neither the expiry nor the metadata that a refresh needs."""

    tokens: OAuthToken | None = None
    renew_at: float | None = None
    client: OAuthClientInformationFull | None = None
    authorization_server: OAuthMetadata | None = None
    resource: ProtectedResourceMetadata | None = None

    @property
    def is_due(self) -> bool:
        return self.renew_at is not None and time.time() >= self.renew_at

    async def get_tokens(self) -> OAuthToken | None:
        return self.tokens

    async def set_tokens(self, tokens: OAuthToken) -> None:
        # A server that does not rotate its refresh tokens sends none with a refresh.
        refresh_token = tokens.refresh_token or (self.tokens.refresh_token if self.tokens else None)
        self.tokens = tokens.model_copy(update={"refresh_token": refresh_token})
        life = tokens.expires_in
        self.renew_at = time.time() + life - min(life / 10, _MAX_SECONDS_EARLY) if life else None
        self.remember_secrets()

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self.client

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self.client = client_info
        self.remember_secrets()

    def remember_secrets(self) -> None:
        tokens = (self.tokens.access_token, self.tokens.refresh_token) if self.tokens else ()
        for secret in filter(None, (*tokens, self.client.client_secret if self.client else None)):
            remember_secret(secret)


class LoginFile:
    """Named after the URL, so that no other server is sent these tokens, whatever a config calls it."""

    def __init__(self, url: str) -> None:
        name = hashlib.sha256(resource_url_from_server_url(url).rstrip("/").encode()).hexdigest()
        self.path: Path = user_state_path("tooltrial") / "logins" / f"{name[:32]}.json"

    def read(self) -> Login | None:
        try:
            login = Login.model_validate_json(self.path.read_bytes())
        except OSError:  # also a home that cannot be read, as in some containers
            return None
        except ValidationError:
            raise InputError(f"The login in {self.path} is damaged. Delete that file, and log in again.") from None
        login.remember_secrets()
        return login

    def lock(self) -> AsyncFileLock:
        """To be held for a write. A refresh token may be good for one use, and other sessions and runs share it."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return AsyncFileLock(self.path.with_suffix(".lock"), mode=0o600, run_in_executor=False)

    def write(self, login: Login) -> None:
        with replacing(self.path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(login.model_dump_json(exclude_none=True), encoding="utf-8")

"""A Bedrock runtime client, from boto3's usual credential chain."""

import os
from typing import Any

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tooltrial.models.base import ModelSettings
from tooltrial.models.endpoint import NO_KEY, check_key, check_url
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact_message, remember_secret, remember_setting

_CONNECT_SECONDS = 10.0
_URL_VARIABLES = ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL")


def create_client(model: str, settings: ModelSettings) -> Any:
    """Blocks, because the chain may run a program or refresh a sign-in."""
    config = Config(
        connect_timeout=min(settings.timeout, _CONNECT_SECONDS),
        read_timeout=settings.timeout,
        retries={"total_max_attempts": 1, "mode": "standard"},
        # Beyond this many, connections are still made but not kept. The judge and tools share the client with trials.
        max_pool_connections=max(64, 2 * settings.concurrency),
        tcp_keepalive=True,
        parameter_validation=False,  # Bedrock checks the same, and more
    )
    for name in _URL_VARIABLES:
        remember_setting(name, os.environ.get(name, ""))
    try:
        session = boto3.Session()
        region = _region(model, session)
        key = _own_key(settings, region)
        if key is None:
            _require_credentials(session)
            return session.client("bedrock-runtime", region_name=region, config=config)
        config = config.merge(Config(signature_version=UNSIGNED))
        client = session.client("bedrock-runtime", region_name=region, endpoint_url=settings.base_url, config=config)
        client.meta.events.register("before-send", lambda request, **_: request.headers.update(Authorization=key))
        return client
    except (BotoCoreError, ClientError, ValueError, OSError) as error:
        raise InputError(redact_message(f"Bedrock cannot be used with these AWS settings: {error}")) from None


def _own_key(settings: ModelSettings, region: str) -> str | None:
    """The header of an arm with an API key or an endpoint of its own, which gets none of the AWS credentials."""
    usual = next(filter(None, map(os.environ.get, _URL_VARIABLES)), f"https://bedrock-runtime.{region}.amazonaws.com")
    url = settings.base_url or usual
    if settings.api_key is None and url.rstrip("/") == usual.rstrip("/"):
        return None
    key = (settings.api_key or "").strip()
    check_url(url, "the arm's base_url", "https://bedrock-runtime.us-east-1.amazonaws.com")
    check_key(key, "the arm's api_key")
    return f"Bearer {key or NO_KEY}"


def _region(model: str, session: Any) -> str:
    # An ARN works only in its own region.
    in_arn = "".join(model.split(":")[3:4]) if model.startswith("arn:") else ""
    region = in_arn or os.environ.get("AWS_REGION") or session.region_name
    if not region:
        raise InputError("Bedrock needs a region: set AWS_REGION, such as us-east-1, or give your AWS profile one.")
    return str(region)


def _require_credentials(session: Any) -> None:
    if token := os.environ.get("AWS_BEARER_TOKEN_BEDROCK"):
        remember_secret(token)
        return
    credentials = session.get_credentials()
    if credentials is None:
        raise InputError(
            "No AWS credentials were found for Bedrock: set AWS_PROFILE, AWS_ACCESS_KEY_ID with "
            "AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK."
        )
    frozen = credentials.get_frozen_credentials()
    for secret in (frozen.access_key, frozen.secret_key, frozen.token):
        remember_secret(secret or "")

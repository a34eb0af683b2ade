"""Serves an env's tools, or a user's file, to any MCP client."""

import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Literal

from tooltrial.envs.catalog import ENVS
from tooltrial.records.tools import ARM_MODEL, ServerSpec
from tooltrial.servers.portable.child import claim_stdout
from tooltrial.servers.registry import load_registry
from tooltrial.servers.transports import serve_http, serve_stdio
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import remember_environment, remember_setting


async def serve(
    name: str, settings: Mapping[str, str], transport: Literal["stdio", "http", "sse"], host: str, port: int
) -> None:
    remember_environment()
    for key, value in settings.items():
        remember_setting(key, value)
    protocol = claim_stdout() if transport == "stdio" else None
    spec = _spec(name, settings)
    async with AsyncExitStack() as cleanup:
        gateway = None
        if spec.model is not None:
            from tooltrial.models.base import ModelSettings
            from tooltrial.models.gateway import Gateways

            gateway = Gateways(ModelSettings()).to(None if spec.model == ARM_MODEL else spec.model)
            cleanup.push_async_callback(gateway.close)
            await gateway.open()
        warn = partial(print, "Warning:", file=sys.stderr)
        server = load_registry(spec.registry or "", spec.settings, gateway.complete if gateway else None, warn=warn)
        if protocol is not None:
            await serve_stdio(server, protocol)
        else:
            await serve_http(server, "sse" if transport == "sse" else "http", host, port)


def _spec(name: str, settings: Mapping[str, str]) -> ServerSpec:
    if name.endswith(".py"):
        return ServerSpec(name=Path(name).stem, registry=str(Path(name).resolve()))
    servers = ENVS.get(name)(settings).servers()
    if not servers or servers[0].registry is None:
        raise InputError(f"The env '{name}' has no server of its own to serve.")
    return servers[0]

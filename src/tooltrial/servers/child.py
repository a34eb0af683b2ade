"""The process behind the mcp arm. Its first line of input is its ServerSpec, which keeps secrets out of `ps`."""

import asyncio
import gc
import sys
from functools import partial

from mcp import types
from mcp.server.lowlevel.server import request_ctx

from tooltrial.records.tools import ServerSpec
from tooltrial.servers.cancellation import cancelling_remotely
from tooltrial.servers.portable.child import claim_stdout
from tooltrial.servers.portable.plain_server import send_warning
from tooltrial.servers.registry import load_registry
from tooltrial.servers.signals import META_KEY, Completion, Signals
from tooltrial.servers.transports import serve_stdio
from tooltrial.system.errors import TooltrialError
from tooltrial.system.redaction import remember_environment
from tooltrial.system.tracing import open_tracer


async def complete_by_sampling(prompt: str) -> Completion:
    """Borrow the harness's model, so that a local one is loaded once and every request is counted."""
    session = request_ctx.get().session
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=prompt))
    reply = await cancelling_remotely(session, session.create_message([message], max_tokens=4096))
    signals = Signals.model_validate((reply.meta or {})[META_KEY])
    text = reply.content.text if isinstance(reply.content, types.TextContent) else ""
    return Completion(None, signals, error=text) if reply.stopReason == "error" else Completion(text, signals)


def main() -> None:
    protocol = claim_stdout()
    remember_environment()  # so that its tools cut their results where they would natively
    spec = ServerSpec.model_validate_json(sys.stdin.buffer.readline())
    completer = complete_by_sampling if spec.model else None
    try:
        server = load_registry(spec.registry or "", spec.settings, completer, warn=partial(send_warning, protocol))
    except TooltrialError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    gc.freeze()
    asyncio.run(serve_stdio(server, protocol))
    open_tracer().flush()

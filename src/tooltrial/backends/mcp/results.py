"""An MCP result as the one string that the model reads."""

import json

from mcp import types
from pydantic import ValidationError

from tooltrial.backends.base import ToolResult
from tooltrial.servers.signals import META_KEY, Signals


def flatten(result: types.CallToolResult) -> ToolResult:
    text = "\n".join(map(_block_text, result.content))
    if not text.strip() and result.structuredContent is not None:
        text = json.dumps(result.structuredContent, ensure_ascii=False)
    try:
        signals = Signals.model_validate((result.meta or {}).get(META_KEY, {}))
    except ValidationError:
        signals = Signals()
    return ToolResult(text, result.isError, result.structuredContent, signals)


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource():
            return f"[binary resource, not shown: {block.resource.uri}]"
        case _:
            return f"[{block.type}, not shown: {block.mimeType}]"

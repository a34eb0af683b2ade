"""The `web_search` tool. Its definition is the same for every provider, so that only the results vary."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.tools import Tool
from mcp.types import ToolAnnotations

from tooltrial.servers.search.base import MAX_COUNT, Provider
from tooltrial.servers.search.results import NO_RESULTS, as_pages, as_snippets, as_summary
from tooltrial.servers.search.settings import SearchSettings, make_provider
from tooltrial.servers.signals import Complete, report_evidence
from tooltrial.system.errors import InputError

MAX_QUERY_CHARACTERS, MAX_QUERY_WORDS = 400, 50
"""Brave's limits, which are the lowest."""


def build(values: Mapping[str, str], complete: Complete | None = None) -> FastMCP[Any]:
    settings = SearchSettings.parse(values)
    if settings.detail == "summary" and complete is None:
        raise InputError("detail=summary needs a model.")
    provider = make_provider(settings)

    async def web_search(query: str, count: int | None = None) -> str:
        query, count = _checked(query, settings.count if count is None else count)
        hits = (await provider.search(query, count))[:count]
        report_evidence(provider=settings.provider, hits=len(hits))
        if not hits:
            return NO_RESULTS
        if settings.detail == "summary" and complete is not None:
            return await as_summary(hits, query, complete)
        return as_pages(hits) if settings.detail == "full" else as_snippets(hits)

    tool = Tool.from_function(
        web_search,
        description="Search the web. Returns the title, URL and a snippet of each result.",
        annotations=ToolAnnotations(readOnlyHint=True, destructiveHint=False),
        structured_output=False,
    )
    tool.parameters = {  # shorter than the generated schema, and a model pays for it on every turn
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "What to look for."},
            "count": {"type": "integer", "description": f"Results, 1 to {MAX_COUNT}.", "default": settings.count},
        },
        "required": ["query"],
    }
    server = FastMCP("search", tools=[tool], log_level="WARNING", lifespan=_closing_when_unused(provider))
    server._mcp_server.version = provider.version
    return server


def _checked(query: str, count: int) -> tuple[str, int]:
    query = " ".join(query.encode(errors="replace").decode().split())
    if not query:
        raise ValueError("The query is empty.")
    if len(query) > MAX_QUERY_CHARACTERS:
        raise ValueError(f"The query has {len(query):,} characters; the limit is {MAX_QUERY_CHARACTERS}.")
    if (words := len(query.split())) > MAX_QUERY_WORDS:
        raise ValueError(f"The query has {words} words; the limit is {MAX_QUERY_WORDS}.")
    if count < 1:
        raise ValueError(f"count must be from 1 to {MAX_COUNT}.")
    return query, min(count, MAX_COUNT)


def _closing_when_unused(provider: Provider) -> Callable[[FastMCP[None]], AbstractAsyncContextManager[None]]:
    """Over HTTP a lifespan runs for each client, and they share the provider."""
    clients = 0

    @asynccontextmanager
    async def lifespan(_: FastMCP[None]) -> AsyncIterator[None]:
        nonlocal clients
        clients += 1
        try:
            yield
        finally:
            clients -= 1
            if not clients:
                await provider.close()

    return lifespan

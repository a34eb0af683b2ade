"""The HTTP search services, each as a declaration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tooltrial.servers.search.base import FaultKind

Json = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Api:
    base_url: str | None
    url_variable: str
    no_url: str = ""
    """Why there is no default base URL."""
    method: Literal["GET", "POST"] = "POST"
    path: str
    key_variables: Sequence[str]
    key_header: str = "Authorization"
    rate: float = 2.0
    """Requests a second, unless the user sets another."""
    request: Callable[[str, int, bool], Json]
    """The parameters or the body, from the query, the count, and whether page text is wanted."""
    results: Sequence[str]
    """The keys that lead to the list of hits."""
    title: str = "title"
    url: str = "url"
    snippet: str
    text: str | None = None
    has_html_entities: bool = False
    faults: Sequence[tuple[int, str, FaultKind]] = ()
    """A status and a word in the body that together mean something other than HTTP's usual. The first fit wins."""
    hints: Mapping[int, str] | None = None
    status_in_body: Callable[[Json], int] = lambda reply: 200
    """The real status of a reply that came with 200."""


def _bocha_status(reply: Json) -> int:
    code = str(reply.get("code") or 200)
    return int(code) if code.isdecimal() and len(code) == 3 else 502


APIS: dict[str, Api] = {
    "brave": Api(
        base_url="https://api.search.brave.com",
        url_variable="BRAVE_API_URL",
        method="GET",
        path="/res/v1/web/search",
        key_variables=["BRAVE_API_KEY"],
        key_header="X-Subscription-Token",
        rate=1.0,
        request=lambda query, count, pages: {"q": query, "count": count, "text_decorations": "false"},
        results=["web", "results"],
        snippet="description",
        has_html_entities=True,
        faults=[(422, "SUBSCRIPTION_TOKEN_INVALID", "bad_key"), (429, "QUOTA_LIMITED", "no_balance")],
    ),
    "tavily": Api(
        base_url="https://api.tavily.com",
        url_variable="TAVILY_API_URL",
        path="/search",
        key_variables=["TAVILY_API_KEY"],
        rate=1.5,
        request=lambda query, count, pages: {"query": query, "max_results": count, "include_raw_content": pages},
        results=["results"],
        snippet="content",
        text="raw_content",
        faults=[(432, "", "no_balance"), (433, "", "no_balance")],
    ),
    "exa": Api(
        base_url="https://api.exa.ai",
        url_variable="EXA_API_URL",
        path="/search",
        key_variables=["EXA_API_KEY"],
        key_header="x-api-key",
        rate=5.0,
        request=lambda query, count, pages: {
            "query": query,
            "numResults": count,
            "contents": {"highlights": True, "text": pages},
        },
        results=["results"],
        snippet="highlights",
        text="text",
    ),
    "firecrawl": Api(
        base_url="https://api.firecrawl.dev",
        url_variable="FIRECRAWL_API_URL",
        path="/v2/search",
        key_variables=["FIRECRAWL_API_KEY"],
        request=lambda query, count, pages: {
            "query": query,
            "limit": count,
            **({"scrapeOptions": {"formats": ["markdown"]}} if pages else {}),
        },
        results=["data", "web"],
        snippet="description",
        text="markdown",
        status_in_body=lambda reply: 502 if reply.get("success") is False else 200,
    ),
    "bocha": Api(
        base_url="https://api.bochaai.com",
        url_variable="BOCHA_API_URL",
        path="/v1/web-search",
        key_variables=["BOCHA_API_KEY"],
        request=lambda query, count, pages: {"query": query, "count": count, "summary": pages},
        results=["data", "webPages", "value"],
        title="name",
        snippet="snippet",
        text="summary",
        faults=[(403, "", "no_balance")],
        status_in_body=_bocha_status,
    ),
    "quark": Api(
        base_url="https://cloud-iqs.aliyuncs.com",
        url_variable="IQS_API_URL",
        path="/search/unified",
        key_variables=["IQS_API_KEY", "ALIYUN_IQS_API_KEY"],
        request=lambda query, count, pages: {
            "query": query,
            "engineType": "LiteAdvanced",
            "contents": {"mainText": pages},
            "advancedParams": {"numResults": str(count)},
        },
        results=["pageItems"],
        url="link",
        snippet="snippet",
        text="mainText",
        faults=[
            (404, "InvalidAccessKeyId", "bad_key"),
            (403, "Arrears", "no_balance"),
            (403, "PeriodExpired", "no_balance"),
            (429, "PerDay", "no_balance"),
        ],
    ),
    "searxng": Api(
        base_url=None,
        url_variable="SEARXNG_URL",
        no_url="SearXNG is a service that you host.",
        method="GET",
        path="/search",
        key_variables=[],
        request=lambda query, count, pages: {"q": query, "format": "json"},
        results=["results"],
        snippet="content",
        faults=[(403, "", "bad_set_up")],
        hints={403: "Add json to search.formats in SearXNG's settings.yml."},
        status_in_body=lambda reply: 502 if reply.get("unresponsive_engines") and not reply.get("results") else 200,
    ),
    "bing": Api(
        base_url=None,
        url_variable="BING_API_URL",
        no_url="Microsoft retired the Bing Search API on 11 August 2025, so only another service can offer its format.",
        method="GET",
        path="/v7.0/search",
        key_variables=["BING_API_KEY"],
        key_header="Ocp-Apim-Subscription-Key",
        request=lambda query, count, pages: {"q": query, "count": count},
        results=["webPages", "value"],
        title="name",
        snippet="snippet",
        faults=[(403, "quota", "no_balance")],
        hints={410: "Microsoft retired the Bing Search API on 11 August 2025."},
    ),
}

"""A loopback stand-in for each hosted search service, written from the vendors' descriptions of their APIs."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from tests.support.model_server import ModelServer
from tests.support.scripts import RawReply

KEY = "dummy-search-key-0123"
PAGES = [(f"Title {n}", f"https://pages.example/{n}", f"Snippet {n} 雾", f"Whole page {n}") for n in range(1, 8)]
BEARER = ("authorization", f"Bearer {KEY}")


@dataclass(frozen=True)
class Service:
    method: str
    path: str
    url_variable: str
    key_variable: str | None
    auth: tuple[str, str] | None
    answer: Callable
    """From the request's fields to the reply. It raises KeyError for a field that the service needs."""
    empty: list
    faults: dict = field(default_factory=dict)


def _items(count, *names, with_text=False):
    names = names if with_text else names[:3]
    return [dict(zip(names, page, strict=False)) for page in PAGES[: int(count)]]


def _brave(fields):
    items = _items(fields["count"], "title", "url", "description")
    for item in items if fields.get("text_decorations") != "false" else ():
        item["description"] = f"<strong>{item['description']}</strong>"
    return {"query": {"original": fields["q"]}, "web": {"results": items}}


def _tavily(fields):
    names, with_text = ("title", "url", "content", "raw_content"), fields.get("include_raw_content")
    return {"query": fields["query"], "results": _items(fields["max_results"], *names, with_text=with_text)}


def _exa(fields):
    contents = fields["contents"]
    items = _items(fields["numResults"], "title", "url", "highlights", "text", with_text=contents.get("text"))
    for item in items:
        item["highlights"] = [item["highlights"]] if contents.get("highlights") else None
    return {"requestId": fields["query"], "results": items}


def _firecrawl(fields):
    with_text = "markdown" in fields.get("scrapeOptions", {}).get("formats", [])
    items = _items(fields["limit"], "title", "url", "description", "markdown", with_text=with_text)
    return {"success": True, "id": fields["query"], "data": {"web": items}}


def _bocha(fields):
    items = _items(fields["count"], "name", "url", "snippet", "summary", with_text=fields.get("summary"))
    return {"code": 200, "log_id": fields["query"], "msg": None, "data": {"webPages": {"value": items}}}


def _quark(fields):
    count = fields["advancedParams"]["numResults"]
    count = count if isinstance(count, str) and fields["engineType"] == "LiteAdvanced" else 7
    items = _items(count, "title", "link", "snippet", "mainText", with_text=fields["contents"].get("mainText"))
    return {"requestId": fields["query"], "pageItems": items}


def _searxng(fields):
    reply = {
        "query": fields["q"],
        "results": _items(7, "title", "url", "content"),
        "unresponsive_engines": [["a", "b"]],
    }
    return reply if fields.get("format") == "json" else "<html></html>"


def _bing(fields):
    items = _items(fields["count"], "name", "url", "snippet")
    return {"queryContext": {"originalQuery": fields["q"]}, "webPages": {"value": items}}


def _duckduckgo(fields):
    advert = ("Buy", "https://duckduckgo.com/y.js?ad=1", "Now", "")
    results = "".join(
        f'<div class="result__body"><h2><a href="{url}">{title}</a></h2><a href="{url}">{snippet}</a></div>'
        for title, url, snippet, _ in [advert, *PAGES]
    )
    return f"<html><head><title>{fields['q']}</title></head><body>{results}</body></html>"


def _error(status, **body):
    return RawReply(body, status)


def _brave_error(status, code):
    return _error(status, type="ErrorResponse", error={"status": status, "code": code, "meta": {"quota_limit": 2000}})


SERVICES = {
    "brave": Service(
        "GET", "/res/v1/web/search", "BRAVE_API_URL", "BRAVE_API_KEY", ("x-subscription-token", KEY), _brave,
        empty=[{"type": "search"}, {"web": {"results": []}}],
        faults={
            "key": [_brave_error(422, "SUBSCRIPTION_TOKEN_INVALID")],
            "balance": [_brave_error(429, "QUOTA_LIMITED"), _brave_error(402, "QUOTA_LIMITED")],
            "rate": [_brave_error(429, "RATE_LIMITED")],
            "query": [_brave_error(422, "VALIDATION")],
        },
    ),
    "tavily": Service(
        "POST", "/search", "TAVILY_API_URL", "TAVILY_API_KEY", BEARER, _tavily,
        empty=[{"query": "q", "results": []}, {"query": "q"}],
        faults={
            "key": [_error(401, detail={"error": "Unauthorized"})],
            "balance": [_error(432, detail={"error": "Plan limit"}), _error(433, detail={"error": "Spend limit"})],
            "rate": [_error(429, detail={"error": "Too many requests"})],
            "query": [_error(400, detail={"error": "Bad query"})],
        },
    ),
    "exa": Service(
        "POST", "/search", "EXA_API_URL", "EXA_API_KEY", ("x-api-key", KEY), _exa,
        empty=[{"results": []}],
        faults={
            "key": [_error(401, error="Invalid API key", tag="INVALID_API_KEY")],
            "balance": [_error(402, error="No credits", tag="NO_MORE_CREDITS")],
            "rate": [_error(429, error="Too many requests")],
        },
    ),
    "firecrawl": Service(
        "POST", "/v2/search", "FIRECRAWL_API_URL", "FIRECRAWL_API_KEY", BEARER, _firecrawl,
        empty=[{"success": True, "data": {}}, {"success": True, "data": {"web": None}}],
        faults={
            "key": [_error(401, success=False, error="Unauthorized")],
            "balance": [_error(402, success=False, error="Insufficient credits")],
            "rate": [_error(429, success=False, error="Rate limit exceeded")],
            "down": [_error(408, success=False, error="Timed out"), _error(200, success=False)],
        },
    ),
    "bocha": Service(
        "POST", "/v1/web-search", "BOCHA_API_URL", "BOCHA_API_KEY", BEARER, _bocha,
        empty=[{"code": 200, "data": {}}, {"code": "200", "data": {"webPages": None}}],
        faults={
            "key": [_error(401, code="401", msg="Invalid API KEY"), _error(200, code=401, msg="Invalid API KEY")],
            "balance": [_error(403, code="403", msg="No money"), _error(200, code="403", msg="No money")],
            "rate": [_error(429, code="429"), _error(200, code=429)],
            "down": [_error(200, code="INTERNAL")],
        },
    ),
    "quark": Service(
        "POST", "/search/unified", "IQS_API_URL", "IQS_API_KEY", BEARER, _quark,
        empty=[{"requestId": "r", "pageItems": []}, {"requestId": "r"}],
        faults={
            "key": [_error(404, code="InvalidAccessKeyId.NotFound"), _error(403, errorCode="Retrieval.InvalidAPIKey")],
            "balance": [
                _error(403, code="Retrieval.Arrears"),
                _error(403, code="Retrieval.TestUserPeriodExpired"),
                _error(429, errorCode="Retrieval.TestUserQueryPerDayExceeded"),
            ],
            "rate": [_error(429, code="Retrieval.Throttling.User")],
        },
    ),
    "searxng": Service(
        "GET", "/search", "SEARXNG_URL", None, None, _searxng,
        empty=[{"results": [], "unresponsive_engines": []}],
        faults={
            "rate": [RawReply("Too Many Requests", 429)],
            "down": [_error(200, results=[], unresponsive_engines=[["google", "timeout"]])],
            "json to search.formats": [RawReply("<h1>Forbidden</h1>", 403)],
        },
    ),
    "bing": Service(
        "GET", "/v7.0/search", "BING_API_URL", "BING_API_KEY", ("ocp-apim-subscription-key", KEY), _bing,
        empty=[{"_type": "SearchResponse"}],
        faults={
            "key": [_error(401, error={"code": "401", "message": "Invalid subscription key"})],
            "balance": [_error(403, error={"code": "403", "message": "Out of call volume quota."})],
            "rate": [_error(429, error={"code": "429"})],
            "retired the Bing Search API": [_error(410, error={"code": "Gone"})],
        },
    ),
    "duckduckgo": Service(
        "POST", "/html/", "DUCKDUCKGO_URL", None, None, _duckduckgo,
        empty=['<html><body><div class="result__body"><div class="no-results">No results.</div></div></body></html>'],
        faults={
            "rate": [RawReply("<html></html>", 202), RawReply('<html><form id="challenge-form"></form></html>')],
            "down": [RawReply("")],
        },
    ),
}  # fmt: skip


class SearchServer(ModelServer):
    """Serves each service under /NAME. `replies` go out first, and then `always`, in place of the real answer."""

    def __init__(self):
        super().__init__()
        self.replies = []
        self.always = None
        self.delay = 0
        self.arrivals = []

    def respond(self, path, headers, raw):
        self.arrivals.append(time.time())
        url = urlsplit(path)
        name, _, rest = url.path[1:].partition("/")
        service = SERVICES[name]
        is_json = "json" in headers.get("content-type", "")
        fields = json.loads(raw) if is_json else dict(parse_qsl(raw.decode() or url.query))
        self.requests.append((name, fields))
        self._closing.wait(self.delay)
        if self.replies or self.always:
            return self.replies.pop(0) if self.replies else self.always
        if (f"/{rest}", "POST" if raw else "GET") != (service.path, service.method):
            return RawReply("Not found", 404)
        if service.auth and headers.get(service.auth[0]) != service.auth[1]:
            return service.faults["key"][0]
        try:
            return RawReply(service.answer(fields))
        except KeyError as missing:
            return _error(400, error=f"{missing} is required")

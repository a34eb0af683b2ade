"""Every hosted provider against its loopback stand-in."""

import asyncio
import json
import socket
import time
from email.utils import formatdate

import pytest

from tests.search.services import KEY, PAGES, SERVICES
from tests.support.scripts import RawReply
from tooltrial.servers.search import api_client
from tooltrial.servers.search.settings import LOCAL, PROVIDERS
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio
WITH_PAGES = ["tavily", "exa", "firecrawl", "bocha", "quark"]


def faults(*kinds):
    return [
        (name, kind, reply) for name, one in SERVICES.items() for kind in kinds for reply in one.faults.get(kind, [])
    ]


def test_every_provider_has_a_stand_in():
    assert {LOCAL, *SERVICES} == set(PROVIDERS)


@pytest.mark.parametrize("name", SERVICES)
async def test_every_provider_gives_the_same_shape(name, open_search, services):
    query = 'a&b="c" #1 + 雾?'
    result = await (await open_search(provider=name))(query, count=2)
    assert json.loads(result.text) == [{"title": t, "url": u, "snippet": s} for t, u, s, _ in PAGES[:2]]
    [(asked, fields)] = services.requests
    assert (asked, fields.get("q") or fields["query"]) == (name, query)


@pytest.mark.parametrize("name", WITH_PAGES)
async def test_full_detail_asks_for_the_page(name, open_search):
    result = await (await open_search(provider=name, detail="full"))()
    assert [hit["snippet"] for hit in json.loads(result.text)] == [page[3] for page in PAGES[:3]]


@pytest.mark.parametrize("name", [name for name in SERVICES if name not in WITH_PAGES])
async def test_full_detail_is_refused_where_there_are_only_snippets(name, open_search):
    with pytest.raises(InputError, match="only snippets"):
        await open_search(provider=name, detail="full")


@pytest.mark.parametrize("name", SERVICES)
async def test_no_results_is_no_error(name, open_search, services):
    search = await open_search(provider=name)
    for body in SERVICES[name].empty:
        services.always = RawReply(body)
        result = await search()
        assert (result.text, result.is_error) == ("No results.", False)


@pytest.mark.parametrize(
    ("name", "kind", "reply"), faults("key", "balance", "json to search.formats", "retired the Bing Search API")
)
async def test_a_lasting_refusal_is_fatal_and_not_retried(name, kind, reply, open_search, services):
    services.always = reply
    signals = (await (await open_search(provider=name))()).signals
    assert {"key": "refused the key", "balance": "no balance"}.get(kind, kind) in signals.fatal
    assert (signals.outage, len(services.requests)) == (None, 1)


@pytest.mark.parametrize(
    ("name", "kind", "reply"),
    [*faults("rate", "down"), *((name, "down", RawReply("Busy", 503)) for name in SERVICES)],
)
async def test_a_passing_failure_is_retried_and_a_lasting_one_is_an_outage(name, kind, reply, open_search, services):
    search = await open_search(provider=name)
    services.replies = [reply, reply]
    assert json.loads((await search()).text)[0]["title"] == "Title 1"
    services.always = reply
    signals = (await search()).signals
    assert {"rate": "is rate limiting", "down": "is unavailable"}[kind] in signals.outage
    assert signals.fatal is None


@pytest.mark.parametrize(("name", "kind", "reply"), faults("query"))
async def test_a_refused_query_goes_back_to_the_model(name, kind, reply, open_search, services):
    services.always = reply
    result = await (await open_search(provider=name))()
    assert result.is_error and "refused the query" in result.text
    assert (result.signals.fatal, result.signals.outage, len(services.requests)) == (None, None, 1)


@pytest.mark.parametrize(
    "body",
    [None, "<html>Log in</html>", [], {"error": "oops"}, {"results": "x"}, {"results": [1, {}]}, "[" * 10**5],
    ids=range(7),
)
async def test_a_broken_reply_is_never_taken_for_no_results(body, open_search, services):
    services.always = RawReply(body)
    assert "is unavailable" in (await (await open_search(provider="tavily"))()).signals.outage


async def test_a_reply_over_the_size_limit_is_an_outage(open_search, monkeypatch):
    monkeypatch.setattr(api_client, "MAX_REPLY_BYTES", 50)
    assert "over the limit" in (await (await open_search(provider="exa"))()).signals.outage


async def test_odd_fields_are_read_as_far_as_they_go(open_search, services):
    long = {"title": "It&#x27;s \ud83d", "url": "u", "description": "x" * 9000}
    services.always = RawReply({"web": {"results": [{"url": "v", "title": None}, {"title": "no URL"}, long]}})
    bare, cut = json.loads((await (await open_search(provider="brave"))()).text)
    assert bare == {"title": "", "url": "v", "snippet": ""}
    assert (cut["title"], len(cut["snippet"])) == ("It's ?", 2000)


@pytest.mark.parametrize("name", ["exa", "duckduckgo"])
async def test_a_silent_or_absent_provider_is_an_outage(name, open_search, services):
    services.delay = 60
    assert "no result within 0.2 s" in (await (await open_search(provider=name, timeout="0.2"))()).signals.outage
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        search = await open_search(provider=name, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert "is unavailable" in (await search()).signals.outage


@pytest.mark.parametrize("header", [{"Retry-After": "0.3"}, {"X-RateLimit-Reset": "1, 1419704"}])
async def test_the_wait_that_a_provider_asks_for_is_kept_and_is_no_latency(header, open_search, services):
    services.replies = [RawReply({}, 429, header)]
    result = await (await open_search(provider="brave"))()
    assert not result.is_error
    assert services.arrivals[1] - services.arrivals[0] >= 0.3
    assert result.signals.queued_seconds > 0


async def test_a_long_wait_holds_back_other_servers_of_the_account(open_search, services):
    first, second = [await open_search(provider="exa", timeout=seconds) for seconds in ("2", "0.1")]
    services.replies = [RawReply({}, 429, {"Retry-After": formatdate(time.time() + 100, usegmt=True)})]
    assert "is rate limiting" in (await first()).signals.outage
    assert "waiting for the rate limit" in (await second()).signals.outage
    assert not (await (await open_search(provider="tavily"))()).is_error
    assert [name for name, _ in services.requests] == ["exa", "tavily"]


async def test_servers_of_one_account_share_its_rate(open_search, services):
    searches = [await open_search(provider="exa", rate="10") for _ in range(3)]
    started = time.time()
    results = await asyncio.gather(*(search() for search in searches * 2))
    assert not any(result.is_error for result in results)
    assert all(arrival - started >= number / 10 for number, arrival in enumerate(sorted(services.arrivals)))


async def test_a_redirect_is_not_followed(open_search, services):
    services.replies = [RawReply("", 307, {"Location": f"{services.url}/tavily/search"})]
    assert "HTTP 307" in (await (await open_search(provider="exa"))()).signals.fatal
    assert len(services.requests) == 1


@pytest.mark.parametrize("padding", [0, 290])
async def test_a_key_that_the_provider_echoes_is_masked(padding, open_search, services):
    services.always = RawReply("x" * padding + KEY + " is wrong", 401)
    result = await (await open_search(provider="exa"))()
    assert "***" in result.signals.fatal
    assert KEY[:8] not in result.signals.fatal + result.text


@pytest.mark.parametrize("ending", ["/bing", "/bing/", "/bing/v7.0/search", "/bing?tenant=1"])
async def test_a_base_url_may_be_given_in_any_usual_form(ending, open_search, services, monkeypatch):
    monkeypatch.delenv("BING_API_URL")
    assert not (await (await open_search(provider="bing", base_url=services.url + ending))()).is_error


@pytest.mark.parametrize(
    ("name", "variable", "value", "message"),
    [
        ("brave", "BRAVE_API_KEY", " ", "needs a key: set BRAVE_API_KEY"),
        ("exa", "EXA_API_KEY", "“quoted-key”", "character that no key has"),
        ("bing", "BING_API_URL", "", "retired the Bing Search API"),
        ("searxng", "SEARXNG_URL", "", "needs a URL"),
        ("searxng", "SEARXNG_URL", "127.0.0.1:8080", "no valid http"),
        ("searxng", "SEARXNG_URL", "http://127.0.0.1:port", "no valid http"),
    ],
)
async def test_a_bad_set_up_is_refused_before_any_request(name, variable, value, message, open_search, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=message):
        await open_search(provider=name)

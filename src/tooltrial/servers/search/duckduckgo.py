"""DuckDuckGo, through that one engine of the ddgs package.

`DDGS.text` is not used: it can fall back to other engines, and it reports a rate limit as "no results".
"""

import math
import os
from functools import partial

from tooltrial.servers.search.base import Fault, Hit
from tooltrial.servers.search.hosted import HostedProvider, endpoint, usual_fault
from tooltrial.servers.search.settings import SearchSettings
from tooltrial.system.concurrency import in_thread
from tooltrial.system.extras import require_extra

_RATE = 0.5
_TURNED_AWAY = (202, 403, 418, 429)


class DuckDuckGo(HostedProvider):
    def __init__(self, settings: SearchSettings) -> None:
        require_extra("duckduckgo", "ddgs", purpose="The search provider duckduckgo")
        from ddgs.engines.duckduckgo import Duckduckgo

        self._url = str(endpoint(settings, "DUCKDUCKGO_URL", Duckduckgo.search_url, "/html/"))
        self._engine = Duckduckgo(proxy=os.environ.get("DDGS_PROXY") or None, timeout=math.ceil(settings.timeout))
        super().__init__(settings, self._url, _RATE)

    async def request(self, query: str, count: int) -> list[Hit]:
        page = await in_thread(partial(self._fetch, query))
        if 'id="challenge-form"' in page:
            raise Fault("rate_limit", "it sent a CAPTCHA.")
        results = self._engine.post_extract_results(self._engine.extract_results(page))
        return [Hit(result.title, result.href, result.body) for result in results if result.href]

    def _fetch(self, query: str) -> str:
        from ddgs.exceptions import DDGSException

        form = self._engine.build_payload(query, region="us-en", safesearch="moderate", timelimit=None)
        try:
            response = self._engine.http_client.request(self._engine.search_method, self._url, data=form)
        except DDGSException as error:
            raise Fault("down", str(error)) from None
        if (status := response.status_code) != 200:
            raise Fault("rate_limit" if status in _TURNED_AWAY else usual_fault(status), f"HTTP {status}")
        if not response.text.strip():
            raise Fault("down", "its reply is empty.")
        return str(response.text)

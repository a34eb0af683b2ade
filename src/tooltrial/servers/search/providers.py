"""From settings to a provider."""

from tooltrial.servers.search.apis import APIS
from tooltrial.servers.search.base import Provider
from tooltrial.servers.search.settings import DUCKDUCKGO, LOCAL, SearchSettings


def make_provider(settings: SearchSettings) -> Provider:
    """Contacts nothing. Raises InputError for a missing key, URL or corpus, and may take long to index one."""
    if settings.provider == LOCAL:
        from tooltrial.servers.search.local import LocalProvider

        return LocalProvider(settings.corpus)
    if settings.provider == DUCKDUCKGO:
        from tooltrial.servers.search.duckduckgo import DuckDuckGo

        return DuckDuckGo(settings)
    from tooltrial.servers.search.api_client import ApiProvider

    return ApiProvider(APIS[settings.provider], settings)

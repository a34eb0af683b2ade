"""The settings of one search server, and the provider that they name."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from tooltrial.servers.search.apis import APIS
from tooltrial.servers.search.base import MAX_COUNT, Provider
from tooltrial.system.errors import did_you_mean
from tooltrial.system.settings import TypedSettings

LOCAL, DUCKDUCKGO = "local", "duckduckgo"
PROVIDERS = (LOCAL, *APIS, DUCKDUCKGO)


class SearchSettings(TypedSettings):
    provider: str = LOCAL
    detail: Literal["snippets", "full", "summary"] = "snippets"
    count: int = Field(default=3, ge=1, le=MAX_COUNT)
    corpus: str | None = Field(default=None, min_length=1)
    base_url: str | None = Field(default=None, min_length=1)
    rate: float | None = Field(default=None, gt=0)
    """Requests a second."""
    timeout: float = Field(default=25.0, gt=0)
    """For one search with its waits and retries. It is under the default tool timeout, so an outage is seen as one."""
    model: str | None = Field(default=None, min_length=1)
    """Writes the summaries; by default the arm's own."""

    @field_validator("provider")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in PROVIDERS:
            raise ValueError(f"there is no '{name}'.{did_you_mean(name, PROVIDERS)} Known: {', '.join(PROVIDERS)}.")
        return name

    @model_validator(mode="after")
    def _has_pages_if_needed(self) -> Self:
        with_pages = [LOCAL, *(name for name, api in APIS.items() if api.text)]
        if self.detail == "full" and self.provider not in with_pages:
            raise ValueError(
                f"{self.provider} returns only snippets. detail=full needs one of {', '.join(with_pages)}."
            )
        return self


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

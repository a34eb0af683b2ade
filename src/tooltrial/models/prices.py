"""What a request cost, by the user's own prices or by the list that genai-prices ships."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from tooltrial.models.base import CHAT_MODEL_PREFIX
from tooltrial.models.openai.endpoint import OPENAI, OPENAI_URL, is_served_by_openai
from tooltrial.records.usage import Price, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_A_MILLION_TOKENS_OF = {
    "input": Usage(input_tokens=10**6, output_tokens=0),
    "output": Usage(input_tokens=0, output_tokens=10**6),
    "cache_read": Usage(input_tokens=10**6, output_tokens=0, cache_read_tokens=10**6),
    "cache_write": Usage(input_tokens=10**6, output_tokens=0, cache_write_tokens=10**6),
}


def cost_of(
    model_id: str, usage: Usage | None, own_prices: Mapping[str, Price], base_url: str | None = None
) -> float | None:
    """US dollars for one request to `provider:name`; None where the usage or the price is unknown."""
    if usage is None:
        return None
    listed_id = model_id.removeprefix(CHAT_MODEL_PREFIX)
    price = own_prices.get(model_id) or own_prices.get(listed_id) or own_prices.get(listed_id.partition(":")[2])
    return _listed_cost(listed_id, usage, base_url) if price is None else _own_cost(price, usage)


def warm_prices(model_id: str) -> None:
    """Load the price list, which takes most of a second, before a trial needs it."""
    cost_of(model_id, Usage(input_tokens=1, output_tokens=1), {})


def _own_cost(price: Price, usage: Usage) -> float:
    fresh_tokens = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    return (
        fresh_tokens * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6


def _listed_cost(model_id: str, usage: Usage, base_url: str | None) -> float | None:
    provider, _, name = model_id.partition(":")
    listing = None if provider in ("local", "ollama") else _listing(provider, name, OPENAI.url(base_url))
    return None if listing is None else listing.cost(usage)


class Listing:
    """A model on the list. One whose price has no tiers, dates or fee is read once, since the list is slow to ask."""

    def __init__(self, seller: "Provider", model: "ModelInfo") -> None:
        self._seller, self._model = seller, model
        self._flat_price = self._read_flat_price()

    def cost(self, usage: Usage) -> float | None:
        if self._flat_price and usage.cache_read_tokens + usage.cache_write_tokens <= usage.input_tokens:
            return _own_cost(self._flat_price, usage)
        return self._ask(usage)

    def _ask(self, usage: Usage) -> float | None:
        import genai_prices

        try:
            return float(self._model.calc_price(genai_prices.Usage(**usage.model_dump()), self._seller).total_price)
        except ValueError:  # counts that contradict each other
            return None

    def _read_flat_price(self) -> Price | None:
        from genai_prices.types import TieredPrices

        prices = self._model.prices
        if isinstance(prices, list) or any(isinstance(price, TieredPrices) for price in vars(prices).values()):
            return None
        rates = {part: self._ask(usage) for part, usage in _A_MILLION_TOKENS_OF.items()}
        if None in rates.values() or self._ask(Usage(input_tokens=0, output_tokens=0)) != 0:
            return None
        return Price.model_validate(rates)


@cache
def _listing(provider: str, name: str, openai_url: str) -> Listing | None:
    from genai_prices.data_snapshot import get_snapshot

    prices = get_snapshot()
    seller = provider
    if provider == "bedrock":
        seller, name = "aws", name.rpartition("/")[2]  # an ARN ends in the model's or the profile's id
    elif provider == "openai" and openai_url != OPENAI_URL:
        try:
            seller = prices.find_provider(None, None, openai_url).id
        except LookupError:
            if not is_served_by_openai(name, openai_url):
                return None
    try:
        return Listing(*prices.find_provider_model(name, None, seller, None))
    except LookupError:
        return None

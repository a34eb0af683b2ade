"""What a request cost, by the user's own prices or by the list that genai-prices ships."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from tooltrial.models.openai.endpoint import OPENAI_URL, endpoint_url, is_served_by_openai
from tooltrial.records.usage import Price, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


def cost_of(model_id: str, usage: Usage | None, own_prices: Mapping[str, Price]) -> float | None:
    """US dollars for one request to `provider:name`; None where the usage or the price is unknown."""
    if usage is None:
        return None
    price = own_prices.get(model_id) or own_prices.get(model_id.partition(":")[2])
    if price is not None:
        return _own_cost(price, usage)
    return _listed_cost(model_id, usage)


def warm_prices(model_id: str) -> None:
    """Load the price list, which takes most of a second, before a trial needs it."""
    _listed_cost(model_id, Usage(input_tokens=1, output_tokens=1))


def _own_cost(price: Price, usage: Usage) -> float:
    fresh_tokens = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    return (
        fresh_tokens * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6


def _listed_cost(model_id: str, usage: Usage) -> float | None:
    provider, _, name = model_id.partition(":")
    listing = None if provider == "local" else _listing(provider, name, endpoint_url())
    if listing is None:
        return None
    import genai_prices

    seller, model = listing
    try:
        return float(model.calc_price(genai_prices.Usage(**usage.model_dump()), seller).total_price)
    except ValueError:  # counts that contradict each other
        return None


@cache
def _listing(provider: str, name: str, openai_url: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    prices = get_snapshot()
    seller = provider
    if provider == "bedrock":
        seller, name = "aws", name.rpartition("/")[2]  # an ARN ends in the model's or the profile's id
    elif provider == "openai" and openai_url != OPENAI_URL:
        try:
            seller = prices.find_provider(None, None, openai_url).id
        except LookupError:
            if not is_served_by_openai(name):
                return None
    try:
        return prices.find_provider_model(name, None, seller, None)
    except LookupError:
        return None

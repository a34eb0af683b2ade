"""What a request cost, by the user's own prices or by the list that genai-prices ships."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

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
    return _listed_cost(
        model_id, usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    )


def warm_prices(model_id: str) -> None:
    """Load the price list, which takes most of a second, before a trial needs it."""
    _listed_cost(model_id, 1, 1, 0, 0)


def _own_cost(price: Price, usage: Usage) -> float:
    fresh_tokens = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    return (
        fresh_tokens * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6


@lru_cache(maxsize=4096)
def _listed_cost(model_id: str, input_tokens: int, output_tokens: int, read: int, written: int) -> float | None:
    listing = _listing(model_id)
    if listing is None:
        return None
    import genai_prices

    provider, model = listing
    try:
        usage = genai_prices.Usage(
            input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=read, cache_write_tokens=written
        )
        return float(model.calc_price(usage, provider).total_price)
    except ValueError:  # counts that contradict each other
        return None


@cache
def _listing(model_id: str) -> "tuple[Provider, ModelInfo] | None":
    provider, _, name = model_id.partition(":")
    if provider == "local":
        return None
    from genai_prices.data_snapshot import get_snapshot

    seller = {"bedrock": "aws"}.get(provider, provider)
    if name.startswith("arn:"):
        name = name.rpartition("/")[2]
    try:
        return get_snapshot().find_provider_model(name, None, seller, None)
    except LookupError:
        return None

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from tooltrial.models.prices import Listing, cost_of
from tooltrial.records.usage import Price, Usage

USAGE = Usage(input_tokens=1010, output_tokens=5, cache_read_tokens=1000)
NOVA = "us.amazon.nova-lite-v1:0"


@pytest.mark.parametrize(
    ("model_id", "per_million"),
    [
        ("openai:gpt-4o-mini", 10 * 0.15 + 1000 * 0.075 + 5 * 0.6),
        (f"bedrock:{NOVA}", 10 * 0.06 + 1000 * 0.015 + 5 * 0.24),
        (f"bedrock:arn:aws:bedrock:us-east-1:123456789012:inference-profile/{NOVA}", 16.8),
    ],
)
def test_each_part_has_its_listed_price(model_id, per_million):
    assert cost_of(model_id, USAGE, {}) == pytest.approx(per_million / 1e6)


@pytest.mark.parametrize("key", [NOVA, f"bedrock:{NOVA}"])
def test_own_prices_win(key):
    usage = Usage(input_tokens=111, output_tokens=5, cache_read_tokens=100, cache_write_tokens=10)
    assert cost_of(f"bedrock:{NOVA}", usage, {key: Price(input=2, output=10)}) == pytest.approx(272e-6)
    price = Price(input=2, output=10, cache_read=0, cache_write=3)
    assert cost_of(f"bedrock:{NOVA}", usage, {key: price}) == pytest.approx(82e-6)


@pytest.mark.parametrize("model_id", ["openai:mystery", "local:gpt-4o", "elsewhere:gpt-4o", "bedrock:arn:aws:x/abc"])
def test_an_unknown_price_is_not_zero(model_id):
    assert cost_of(model_id, USAGE, {}) is None
    assert cost_of(model_id, USAGE, {model_id: Price(input=0, output=0)}) == 0


def test_missing_or_impossible_usage_has_no_cost():
    assert cost_of("openai:gpt-4o", None, {}) is None
    assert cost_of("openai:gpt-4o", Usage(input_tokens=5, output_tokens=1, cache_read_tokens=50), {}) is None


def test_a_compatible_endpoint_has_its_own_prices(monkeypatch):
    assert cost_of("openai:deepseek-chat", USAGE, {}) is None
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.deepseek.com/v1")  # only looked up in the price list
    assert cost_of("openai:deepseek-chat", USAGE, {}) > 0
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1")
    assert cost_of("openai:gpt-oss-20b", USAGE, {}) is None
    assert cost_of("openai:gpt-4o-mini", USAGE, {}) > 0


def test_every_listed_model_costs_what_the_list_says():
    counts = [
        {"input_tokens": 1010, "output_tokens": 5, "cache_read_tokens": 700, "cache_write_tokens": 300},
        {"input_tokens": 900_000, "output_tokens": 7},
    ]
    models = [(seller, model) for seller in get_snapshot().providers for model in seller.models]
    assert len(models) > 500
    for seller, model in models:
        listing = Listing(seller, model)
        for usage in counts:
            listed = float(model.calc_price(genai_prices.Usage(**usage), seller).total_price)
            assert listing.cost(Usage(**usage)) == pytest.approx(listed, rel=1e-12), model.id

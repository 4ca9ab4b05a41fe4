import random
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import genai_prices
import pytest
from genai_prices.data import providers
from pydantic import TypeAdapter

from hone.api.base import Money
from hone.api.models import Price, Tier
from hone.metering.prices import cost, lookup, money, worst_cost
from hone.metering.usage import Tokens

NOW = datetime(2026, 12, 1, 12, tzinfo=UTC)
URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com/v1beta/openai",
    "x-ai": "https://api.x.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
PROXY = "http://proxy:4000"


def their_cost(model, url, tokens, at=NOW):
    usage = genai_prices.Usage(
        input_tokens=tokens.total - tokens.output,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    return genai_prices.calc_price(usage, model, provider_api_url=url, genai_request_timestamp=at).total_price


@pytest.mark.parametrize("provider", URLS)
def test_cost_agrees_with_genai_prices(provider):
    rng, url = random.Random(3), URLS[provider]
    names = [model.id for one in providers if one.id == provider for model in one.models][:120]
    priced = {name: price for name in names if (price := lookup(name, url, NOW))}
    assert len(priced) > len(names) / 3
    for name, price in priced.items():
        edges = [Tokens(input=tier.above + step, output=9) for tier in price.tiers for step in (0, 1)]
        mixed = [Tokens(**{part: rng.randrange(most) for part in Tokens.model_fields}) for most in (999, 300_000)]
        for tokens in edges + mixed:
            assert cost(price, tokens) == their_cost(name, url, tokens), name


def test_a_price_that_changes_through_the_day_is_taken_at_its_dearest():
    url, tokens = "https://api.deepseek.com", Tokens(input=1000, output=1000)
    # A day in the past, whose prices no later release of the data changes.
    hours = [datetime(2025, 6, 1, hour, tzinfo=UTC) for hour in range(24)]
    theirs = {their_cost("deepseek-chat", url, tokens, hour) for hour in hours}
    assert len(theirs) > 1
    assert {cost(lookup("deepseek-chat", url, hour), tokens) for hour in hours} == {max(theirs)}


@pytest.mark.parametrize(
    ("model", "maker"),
    [("gpt-4o-mini", "openai"), ("text-embedding-3-small", "openai"), ("claude-sonnet-4-5", "anthropic")],
)
def test_behind_a_proxy_a_closed_model_has_its_makers_price(model, maker):
    assert lookup(model, PROXY) == lookup(model, URLS[maker]) is not None


@pytest.mark.parametrize(
    ("model", "url"),
    [
        *((model, PROXY) for model in ("smollm2-360m-instruct", "gpt-oss-120b", "deepseek-r1:7b", "mistral-7b", "")),
        ("gpt-4o", URLS["anthropic"]),
        ("gpt-4o-search-preview", URLS["openai"]),
        ("sonar", "https://api.perplexity.ai"),
    ],
)
def test_a_price_that_is_unknown_ambiguous_or_partial_is_none(model, url):
    assert lookup(model, url) is None


def test_the_price_data_is_loaded_only_for_a_lookup():
    code = "import sys, hone.metering.prices; sys.exit('genai_prices' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_cost_loses_no_digit():
    rate = "123456789.123456789123456789"
    exact = Fraction(rate) * 987_654_321 / 10**6
    assert Fraction(cost(Price(input=rate, output="0"), Tokens(cache_write=987_654_321))) == exact
    assert Fraction(worst_cost(Price(input=rate, output="0"), 987_654_321, 0)) == exact


def test_no_call_within_its_bounds_costs_more_than_the_worst_case():
    rng = random.Random(4)

    def rates():
        names = ["input", "output", *rng.sample(["cache_read", "cache_write"], rng.randrange(3))]
        return {name: f"{rng.randrange(9)}.{rng.randrange(99)}" for name in names}

    for _ in range(3000):
        price = Price(**rates(), tiers=[Tier(**rates(), above=rng.randrange(30)) for _ in range(rng.randrange(4))])
        tokens = Tokens(**{name: rng.choice([0, rng.randrange(15)]) for name in Tokens.model_fields})
        most = tokens.total - tokens.output + rng.randrange(4), tokens.output + rng.randrange(2)
        assert worst_cost(price, *most) >= cost(price, tokens)


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        ("0", "0"),
        ("-0", "0"),
        ("1E+2", "100"),
        ("2.50", "2.5"),
        ("1.5E-7", "0.00000015"),
        ("1E-24", "0.000000000000000001"),
        ("1E+12", "999999999.999999999999999999"),
    ],
)
def test_money_is_plain_text_rounded_up(amount, text):
    assert TypeAdapter(Money).validate_python(money(Decimal(amount))) == text


@pytest.mark.parametrize("amount", ["-1", "NaN"])
def test_what_is_not_an_amount_is_not_money(amount):
    with pytest.raises(ValueError, match="not an amount"):
        money(Decimal(amount))

"""What tokens cost, exactly."""

from datetime import datetime
from decimal import ROUND_CEILING, Context, Decimal, localcontext

from hone.api.models import Price, Rates
from hone.metering.usage import Tokens

# The default 28 digits are too few for a rate of 27 times a count.
_EXACT = Context(prec=100)
_LEAST = Decimal("1e-18")
_MOST = Decimal("999999999.999999999999999999")


def lookup(model: str, base_url: str, now: datetime | None = None) -> Price | None:
    """The price in genai-prices' bundled data, or None if it has none that Hone can hold a budget with."""
    # The data is large, and most runs and commands never need it.
    from hone.metering.catalog import listed_price

    return listed_price(model, base_url, now)


def cost(price: Price, tokens: Tokens) -> Decimal:
    reached = _reached(price, tokens.total - tokens.output)
    uncached, cache_read, cache_write, output = _rates(reached[-1])
    with localcontext(_EXACT):
        cached = tokens.cache_read * cache_read + tokens.cache_write * cache_write
        return (tokens.input * uncached + cached + tokens.output * output).scaleb(-6)


def worst_cost(price: Price, input_tokens: int, output_tokens: int) -> Decimal:
    """Return the most that a call within these counts can cost, in any tier: a lower one may be dearer."""
    with localcontext(_EXACT):
        return max(
            input_tokens * max(inputs) + output_tokens * output
            for *inputs, output in map(_rates, _reached(price, input_tokens))
        ).scaleb(-6)


def money(amount: Decimal) -> str:
    """Format an amount as `Money`: rounded up at the 18th place, and capped just under a billion."""
    if not amount.is_finite() or amount < 0:
        raise ValueError(f"{amount} is not an amount of money")
    rounded = min(amount.copy_abs(), _MOST).quantize(_LEAST, ROUND_CEILING, _EXACT.copy())
    return f"{rounded:f}".rstrip("0").rstrip(".")


def _reached(price: Price, input_tokens: int) -> list[Rates]:
    """Return the base rates and the tiers that this much input reaches. The last is in force."""
    return [price, *sorted((tier for tier in price.tiers if input_tokens > tier.above), key=lambda tier: tier.above)]


def _rates(rates: Rates) -> list[Decimal]:
    cached = (rates.cache_read or rates.input, rates.cache_write or rates.input)
    return [Decimal(rate) for rate in (rates.input, *cached, rates.output)]

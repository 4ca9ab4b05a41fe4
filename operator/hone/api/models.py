"""The language models that a run may call, and what they cost."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Model, Money, NameRef, Word

ModelRole = Literal["agent", "generator", "judge", "user"]


class Rates(Model):
    """US dollars for a million tokens."""

    input: Money
    """For input that is not cached."""
    output: Money
    """For output, reasoning included."""
    cache_read: Money | None = None
    """For input read from the provider's cache. Unless given, as input."""
    cache_write: Money | None = None
    """For input written to the provider's cache. Unless given, as input."""


class Tier(Rates):
    above: Count
    """These rates hold for the whole of a call that has more input tokens than this."""


class Price(Rates):
    tiers: Annotated[list[Tier], Field(max_length=8)] = []
    """Other rates for long inputs."""


class Allowance(Model):
    """The most that one call may use beyond what its request shows, as with a provider's own tools or stored input."""

    tokens: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """Tokens, which are reserved at the model's dearest rate until the provider reports the true count."""
    usd: Money | None = None
    """Fees that the model's price leaves out, in US dollars. A call that may have had any is charged all of this."""


RequestNames = Annotated[list[Annotated[str, Field(max_length=64, pattern=r"^[-_.A-Za-z0-9]+$")]], Field(max_length=32)]


class ModelSpec(Model):
    name: Annotated[str, Field(min_length=1, max_length=253)]
    """What the run calls it. A request may name either this or `model`."""
    secret_ref: NameRef
    """A Secret labelled hone.dev/endpoint, with baseUrl and, if the provider needs one, apiKey."""
    model: Word | None = None
    """The provider's name for it. Unless given: the Secret's key `model`, or else `name`."""
    price: Price | None = None
    """What its tokens cost. Unless given, it is looked up in genai-prices. With none, cost is unavailable."""
    roles: Annotated[list[ModelRole], Field(min_length=1, max_length=4)] = ["agent", "generator"]
    """Who may call it: the agent, generators, a judge, or the simulated user."""
    api: Literal["openai", "anthropic"] | None = None
    """What Hone's own calls speak to it. Unless given: anthropic if baseUrl says so, else openai."""
    max_output_tokens: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """The output limit to start from where Hone needs one: to keep a tokens or usd budget, and for Hone's own
    calls. A reply that it cuts is asked for again with more. Unless given: 2,048 to 16,384, by the budget."""
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 32
    """The most calls at once. Hone goes lower while the provider is overloaded."""
    allowance: Allowance | None = None
    """Lets a call use a provider's own tools, stored responses, files and the like under a tokens or usd budget."""
    forward: RequestNames | None = None
    """More headers and query parameters of the agent's that may reach the provider, beside those of the official
    clients. Name none with which a proxy lets a caller choose where the key goes."""

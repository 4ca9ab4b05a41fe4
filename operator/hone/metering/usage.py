"""The tokens that a provider says a call used."""

from dataclasses import dataclass

from hone.api.base import Count, Model
from hone.api.names import Object
from hone.metering import replies
from hone.metering.errors import Kind, classify_within
from hone.metering.loose import mapping, mappings
from hone.metering.tool_calls import Requested
from hone.wire.models import Api

_MOST_TOKENS = 10**10
# Each server has its own name for these counts. LiteLLM gives one count under several, in usage and in its details.
_CACHE_READS = ("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens")


class Tokens(Model):
    input: Count = 0
    """Input that was neither read from the provider's cache nor written to it."""
    output: Count = 0
    """Output, reasoning included."""
    cache_read: Count = 0
    """Input read from the cache."""
    cache_write: Count = 0
    """Input written to the cache."""
    reasoning: Count = 0
    """The part of the output that was reasoning."""

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: getattr(self, name) + getattr(other, name) for name in Tokens.model_fields})


@dataclass(frozen=True)
class Reading:
    """A Reply, with its usage and its error understood."""

    tokens: Tokens | None
    """The usage, or None if it never arrived or makes no sense: the call then keeps its reservation."""
    complete: bool
    """Whether this is an answer for the caller. If not, the provider failed."""
    text: str
    truncated: bool
    """Whether the output limit, a filter or an error stopped the reply."""
    failure: tuple[Kind, str] | None = None
    """An error that came inside the answer, after its status had been sent."""
    limited: bool | None = False
    ended: bool = True
    ran_tools: bool | None = None
    calls: tuple[Requested, ...] = ()


def read(api: Api, body: bytes) -> Reading:
    """Read the whole body of a 200 answer that was not streamed."""
    try:
        return reading(api, replies.whole(api, body))
    except RecursionError:
        return reading(api, None)


def reading(api: Api, reply: replies.Reply | None) -> Reading:
    if reply is None:
        return Reading(None, complete=False, text="", truncated=False)
    tokens = _tokens(api, reply.usage)
    if reply.error is None:
        return Reading(
            tokens, True, reply.text, reply.truncated, None, reply.limited, reply.ended, reply.ran_tools, reply.calls
        )
    failure = classify_within(reply.error)
    return Reading(tokens, complete=failure[0] in ("overflow", "caller"), text="", truncated=True, failure=failure)


def _tokens(api: Api, usage: Object) -> Tokens | None:
    try:
        tokens = _anthropic(usage) if api == "messages" else _openai(api, usage)
    except ValueError:
        return None
    # No call is without input: these are the zeros of a server that does not count.
    return tokens if tokens.total > tokens.output else None


def _count(value: object, absent: int | None = None) -> int:
    value = absent if value is None else value
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _MOST_TOKENS or value % 1:
        raise ValueError("not a count of tokens")
    return int(value)


def _openai(api: Api, usage: Object) -> Tokens:
    """Read OpenAI's usage, whose input count includes cached tokens."""
    sent, made = ("input_tokens", "output_tokens") if api == "responses" else ("prompt_tokens", "completion_tokens")
    total = _count(usage.get("total_tokens"), 0)
    if api == "embeddings":
        return Tokens(input=max(total, _count(usage.get(sent), 0)))
    prompt, output = _count(usage.get(sent)), _count(usage.get(made))
    cache = mapping(usage.get(f"{sent}_details"))
    cache_read, cache_write = (
        max(_count(holder.get(name), 0) for holder in (cache, usage) for name in names)
        for names in (_CACHE_READS, _CACHE_WRITES)
    )
    reasoning = _count(mapping(usage.get(f"{made}_details")).get("reasoning_tokens"), 0)
    # Some compatible servers leave reasoning out of the output count, and bill it all the same.
    output = max(total - prompt, output + reasoning if reasoning > output and not total else output)
    return Tokens(
        # Cache writes that cannot be inside the input count are beside it, as in Anthropic's own API.
        input=_count(prompt - cache_read - (cache_write if cache_read + cache_write <= prompt else 0)),
        output=output,
        cache_read=cache_read,
        cache_write=cache_write,
        reasoning=min(reasoning, output),
    )


def _anthropic(usage: Object) -> Tokens:
    """Read Anthropic's usage, whose input count leaves out cached tokens."""
    output = _count(usage.get("output_tokens"))
    # A compaction, or an advisor's turn, is listed beside the counts and is not in them.
    beside = (
        each for each in mappings(usage.get("iterations")) if each.get("type") in ("compaction", "advisor_message")
    )
    return sum(map(_anthropic, beside), Tokens()) + Tokens(
        input=_count(usage.get("input_tokens")),
        output=output,
        cache_read=_count(usage.get("cache_read_input_tokens"), 0),
        cache_write=_count(usage.get("cache_creation_input_tokens"), 0),
        reasoning=min(_count(mapping(usage.get("output_tokens_details")).get("thinking_tokens"), 0), output),
    )

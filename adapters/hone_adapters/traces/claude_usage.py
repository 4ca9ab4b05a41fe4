"""Reads the usage of one of Anthropic's messages, which may stand for calls of several models."""

from hone.api.names import Object
from hone.observe.formats import Sink
from hone.observe.spans import Usage
from hone_adapters.traces import values

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# These divide or add up the counts, or are not about tokens.
_HARMLESS = (
    *("cache_creation", "output_tokens_details", "total_tokens", "server_tool_use"),
    *("service_tier", "inference_geo", "speed", "fallback_credit"),
)
_OF_MESSAGE = frozenset({*_COUNTS, *_HARMLESS, "iterations"})
_OF_ITERATION = frozenset({*_COUNTS, *_HARMLESS, "type", "model"})
_REPLIES = ("message", "fallback_message")
_SIDE_CALLS = ("advisor_message", "compaction")


def calls(sink: Sink, used: Object, model: str) -> tuple[Usage | None, list[tuple[str, Usage | None]]]:
    """The message's own usage, and the model and usage of each call that only `iterations` records.

    The counts at the top leave out an advisor, a compaction, and a model that declined before its fallback answered.
    """
    own = _counts(sink, used, _OF_MESSAGE)
    if not (iterations := used.get("iterations")):
        return own, []
    fallback = next((each.get("model") for each in iterations if each.get("type") == "fallback_message"), None)
    replies, others = [], []
    for each in iterations:
        kind, name = each.get("type", "message"), values.text(each.get("model"))
        if kind in _SIDE_CALLS or (kind == "message" and fallback and name != fallback):
            others.append((name or (model if kind == "compaction" else ""), _counts(sink, each, _OF_ITERATION)))
        elif kind not in _REPLIES:
            sink.not_understood("calls", "type of iteration", kind)
        elif counts := _counts(sink, each, _OF_ITERATION):
            replies.append(counts)
    if own and replies and replies != [own]:
        given, output, reads, writes = map(_larger, own, zip(*replies, strict=True))
        own = given, output, reads, writes
    return own, others


def _counts(sink: Sink, used: Object, known: frozenset[str]) -> Usage | None:
    values.check_fields(sink, used, known)
    given, output, reads, writes = map(used.get, _COUNTS)
    return values.usage(sink, (given, output, reads, writes))


def _larger(whole: int | None, parts: tuple[int | None, ...]) -> int | None:
    """Return the larger of the top-level count and the sum of the replies' counts, since it may be left empty."""
    recorded = [part for part in parts if part is not None]
    return max(whole or 0, sum(recorded)) if recorded else whole

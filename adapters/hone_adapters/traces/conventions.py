"""What the attributes of a span mean, in each convention that Hone reads."""

import base64
import functools
import re

from hone.api.names import Object
from hone.observe.attributes import ARGUMENTS, plain
from hone.observe.formats import Sink
from hone.observe.spans import MISSING_EXAMPLES, Kind
from hone.wire.canonical import Json
from hone_adapters.traces import values

EMBEDDINGS = ("embeddings", "embedding", "ai.embed.doembed", "ai.embedmany.doembed")
VERCEL_WRAPPERS = (
    *("ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject"),
    *("ai.embed", "ai.embedmany", "ai.rerank"),
)
_MODELS = (
    *("chat", "text_completion", "completion", "generate_content", "llm", *EMBEDDINGS),
    *("ai.generatetext.dogenerate", "ai.streamtext.dostream"),
    *("ai.generateobject.dogenerate", "ai.streamobject.dostream"),
)
# A step is no call, unless it has usage and nothing below it does.
_STEPS = (
    *("chain", "workflow", "invoke_workflow", "task", "execute_task", "agent_step", "create_agent", "unknown"),
    *("handoff", "agent_handoff", "guardrail", "guardrail_check", "evaluator", "prompt", "parser", "llm_request"),
    *("rerank", "reranker", "ai.rerank.dorerank", *VERCEL_WRAPPERS),
)
KINDS: dict[str, Kind] = {
    **dict.fromkeys(_MODELS, "model"),
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
    **dict.fromkeys(("retrieval", "retriever", "vector_db_retrieve"), "retrieval"),
    **dict.fromkeys(_STEPS, "step"),
}
"""The kind of span for each operation's name, in lower case."""
CLIENTS = frozenset(
    {"ChatCompletion", "Completion", "Response", "Messages", "messages.create", "messages.stream"}
    | {"openai.chat", "openai.completion", "openai.response", "anthropic.chat"}
)
"""The names that OpenInference and OpenLLMetry give to the spans of a provider's client library."""

_ATTRIBUTES = {
    # LangSmith's own kind comes first, since it exports a prompt template as `chat` and a retriever as `embeddings`.
    "kind": (
        "langsmith.span.kind",
        "gen_ai.operation.name",
        "openinference.span.kind",
        "traceloop.span.kind",
        "ai.operationId",
        "llm.request.type",
    ),
    "input": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
        "ai.usage.inputTokens",
        "ai.usage.promptTokens",
        "ai.usage.tokens",
    ),
    "output": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
        "ai.usage.outputTokens",
        "ai.usage.completionTokens",
    ),
    "reads": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "gen_ai.usage.details.cache_read_tokens",
        "gen_ai.usage.details.cache_read_input_tokens",
        "gen_ai.usage.details.cached_tokens",
        "gen_ai.usage.details.cached_content_tokens",
        "llm.token_count.prompt_details.cache_read",
        "ai.usage.inputTokenDetails.cacheReadTokens",
        "ai.usage.cachedInputTokens",
    ),
    "writes": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_write_input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.details.cache_write_tokens",
        "gen_ai.usage.details.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
        "ai.usage.inputTokenDetails.cacheWriteTokens",
    ),
    "langchain usage": ("langsmith.metadata.usage_metadata", "gen_ai.usage.input_token_details"),
    "provider usage": ("ai.response.providerMetadata",),
    "cost": ("gen_ai.usage.cost", "llm.cost.total"),
    "model": ("gen_ai.response.model", "llm.model_name", "embedding.model_name", "gen_ai.request.model", "ai.model.id"),
    "tool": ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"),
    "agent": ("gen_ai.agent.name", "agent.name"),
    "server": ("mcp.server.name",),
    "arguments": ARGUMENTS,
    "result": ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "ai.toolCall.output"),
    "given": ("input.value",),
    "prompt": ("gen_ai.prompt", "traceloop.entity.input", "ai.prompt"),
    "returned": ("output.value", "gen_ai.completion", "traceloop.entity.output"),
    "messages": ("gen_ai.input.messages", "pydantic_ai.all_messages"),
    "documents": ("gen_ai.retrieval.documents", "retrieval.documents.0.document.content"),
    "session": ("gen_ai.conversation.id", "session.id", "langsmith.metadata.thread_id"),
    "error": ("error.type",),
    "unlabelled": (MISSING_EXAMPLES,),
}
# Where a span has several spellings, the one listed first counts.
_MEANINGS = {name: (what, rank) for what, names in _ATTRIBUTES.items() for rank, name in enumerate(names)}
_USAGE = re.compile(
    r"^(?:gen_ai|llm|ai)\.(?:usage|token_count)|(?:input|output|prompt|completion|cache\w*)[_.]?tokens$"
    r"|(?:usage_details|token_?usage)$",
    re.IGNORECASE,
)
# Sums, parts of the input or output that have no price of their own here, limits, and the user's own labels.
_HARMLESS = re.compile(
    r"\.total(?:_?tokens)?$|\.(?:reasoning_?tokens|reasoning\.output_tokens|output_token_details|token_type)$"
    r"|details\.(?:\w+_)?(?:reasoning|thinking|thoughts|audio|image|video|text|prediction|no_?cache|ephemeral|requests)"
    r"|\.details\.(?:input|output)_tokens$"
    r"|\.usage\.(?:text|image|audio)\.|^gen_ai\.(?:aggregated_usage|request)\.|max_?\w*tokens$|\.(?:metadata|association)\.",
    re.IGNORECASE,
)
_UNKNOWN = ("", 0)


@functools.lru_cache(maxsize=4096)
def _meaning(name: str) -> tuple[str, int] | None:
    if name in _MEANINGS:
        return _MEANINGS[name]
    return _UNKNOWN if _USAGE.search(name) and not _HARMLESS.search(name) else None


def by_meaning(sink: Sink, listed: list[Object]) -> Object:
    """The attributes that Hone uses. One that looks like usage and has no known meaning is reported."""
    meant: Object = {}
    ranks: dict[str, int] = {}
    for each in listed:
        if (meaning := _meaning(each["key"])) is None:
            continue
        (what, rank), wrapped = meaning, each.get("value")
        if meaning is _UNKNOWN:
            if values.may_count(plain(wrapped)):
                sink.not_understood("tokens", "usage field", each["key"])
        elif rank < ranks.setdefault(what, rank + 1):
            ranks[what], meant[what] = rank, _value(wrapped)
    return meant


def _value(wrapped: Json) -> Json:
    if type(wrapped) is dict:
        if "stringValue" in wrapped:
            return wrapped["stringValue"]
        if "bytesValue" in wrapped:
            return base64.b64decode(wrapped["bytesValue"]).decode(errors="replace")
    return plain(wrapped)

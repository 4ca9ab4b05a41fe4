"""Refuses request options whose cost cannot be known beforehand, or is not in a model's price."""

from hone.api.errors import quote
from hone.api.names import Object
from hone.metering.loose import mapping, mappings


class Unbounded(Exception):
    """A call that Hone will not make. The message names the thing, the cause and the way out."""


class Malformed(Unbounded):
    """A request that no provider would take either, so it is the caller's own mistake."""


OWN_TOOL = "has the provider run a tool, at a cost with no bound. Use a function tool that the agent runs itself"
STORED = "refers to input that the provider holds, whose size Hone cannot see. Send that input in the request"
_OTHER_MODEL = "lets another model answer, at another price. Remove it, and declare each model in the run"
_MORE_PASSES = "has the provider run the model more than once, past the output limit. Remove it"
_DEARER = "is billed above the model's price. Remove it"
_NOT_TEXT = "asks for output that is not text, which has its own price. Remove it"

_FIELDS = {
    **dict.fromkeys(
        ("web_search_options", "search_parameters", "enable_search", "plugins", "data_sources", "mcp_servers"), OWN_TOOL
    ),
    "container": OWN_TOOL,
    **dict.fromkeys(
        ("previous_response_id", "conversation", "prompt", "thread", "resumption", "cached_content"), STORED
    ),
    **dict.fromkeys(("models", "fallbacks", "route", "preset"), _OTHER_MODEL),
    "compaction": _MORE_PASSES,
    "audio": _NOT_TEXT,
    "background": "answers before its usage is known. Remove it, and wait for the answer",
    "chat_template": "can make a prompt of any size. Set the template on the server",
    "extra_body": "holds options that Hone cannot check. Put them at the top level of the request",
}
_STANDARD = {
    "service_tier": ("auto", "default", "flex", "standard_only", "on_demand"),
    "speed": ("standard",),
    "inference_geo": ("global",),
}
_SHORT_LIVES = (None, "5m", "30m")


def check_options(request: Object) -> None:
    for name, why in _FIELDS.items():
        # An empty mapping counts: it is how web search is turned on with its defaults.
        if request.get(name) not in (None, False, [], "", {"type": "disabled"}):
            raise Unbounded(f"{name} {why}.")
    for name, standard in _STANDARD.items():
        if request.get(name) not in (None, *standard):
            raise Unbounded(f"{name} {quote(request[name])} {_DEARER}.")
    if request.get("modalities") not in (None, [], ["text"]):
        raise Unbounded(f"modalities {_NOT_TEXT}.")
    reasoning = mapping(request.get("reasoning"))
    if reasoning.get("mode") not in (None, "standard") or reasoning.get("experimental"):
        raise Unbounded(f"This mode of reasoning {_MORE_PASSES}.")
    edits = request.get("context_management")
    for edit in mappings(mapping(edits).get("edits", edits)):
        if not str(edit.get("type")).startswith("clear_"):
            raise Unbounded(f"context_management {quote(edit.get('type'))} {_MORE_PASSES}.")
    check_cache(request)
    _check_tools(request.get("tools"))


def check_cache(holder: Object) -> None:
    for name in ("cache_control", "prompt_cache_options", "prompt_cache_breakpoint"):
        if (life := mapping(holder.get(name)).get("ttl")) not in _SHORT_LIVES:
            raise Unbounded(f"The ttl {quote(life)} in {name} {_DEARER}.")


def _check_tools(tools: object) -> None:
    for tool in listed(tools or [], "tools"):
        kind = tool.get("type")
        if kind == "namespace":
            _check_tools(tool.get("tools"))
        # Anthropic's function tools need no type. Without a name either, it is some host's own tool.
        elif kind not in ("function", "custom") and not (kind is None and "name" in tool):
            raise Unbounded(
                f"The tool {quote(kind or next(iter(tool), ''))} is the provider's own, and its cost has no bound. "
                "Use a function tool that the agent runs itself."
            )
        check_cache(tool)


def listed(value: object, name: str) -> list[Object]:
    if not isinstance(value, list) or not all(isinstance(member, dict) for member in value):
        raise Malformed(f"{name} must be a list of objects.")
    return value

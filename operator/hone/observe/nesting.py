"""Settles what each span of one trace is, in formats where that depends on the spans above and below it."""

import re
from collections import defaultdict
from typing import NamedTuple

from hone.observe import duplicate_calls
from hone.observe.spans import MAIN, Span


class Settled(NamedTuple):
    spans: list[Span]
    unresolved: int
    """The number of spans whose parent is not in the trace."""
    wrappers: int
    """The number of spans that repeat the usage of a call below them."""


class _Setting(NamedTuple):
    """What a span inherits from those above it."""

    agent: str = ""
    agent_name: str | None = None
    in_call: bool = False
    """Whether it is below a span with usage."""
    answered_for: bool = False
    """Whether it is below a call of a model or a tool, whose own status says whether it failed."""


def settle(spans: list[Span]) -> Settled:
    by_id = {span.id: span for span in spans}
    ordered = _parents_first(spans, by_id)
    # The spans that have such a one somewhere below them.
    over_usage: set[str | None] = set()
    over_model: set[str | None] = set()
    over_failure: set[str | None] = set()
    over_tool: set[tuple[str | None, str]] = set()
    _unwrap_workflows(ordered)
    for span in reversed(ordered):
        if span.tokens and (above := by_id.get(span.parent or "")) and above.tokens:
            _take_details(span, above)
        if span.kind == "tool":
            over_tool.add((span.parent, span.name))
        if span.tokens or span.id in over_usage:
            over_usage.add(span.parent)
        if span.tokens or span.kind == "model" or span.id in over_model:
            over_model.add(span.parent)
        if span.failed or span.id in over_failure:
            over_failure.add(span.parent)
    unresolved = sum(bool(span.parent) and span.parent not in by_id for span in spans)
    wrappers = sum(bool(span.tokens) and span.id in over_usage for span in spans)
    wrappers += _drop_twins([span for span in spans if span.tokens and span.id not in over_usage])
    session = min((span.session for span in spans if span.session), default="")
    # The root is often a server's span, which does not say what was asked.
    asked = next((span for span in ordered if span.request), None)
    roots = [span for span in spans if span.parent == "" and span.role != "setup"]
    added = [
        each
        for root in roots
        for each in _turn(root, asked if asked and len(roots) == 1 and not root.request else root)
    ]
    settings: dict[str | None, _Setting] = {}
    for span in ordered:
        setting = settings.get(span.parent) or _Setting()
        span.agent = setting.agent
        if span.kind == "agent":
            setting = _enter(span, setting)
        if span.id in over_usage:
            span.tokens = span.cost = None
        if span.tokens and span.kind not in ("model", "step"):
            added.append(_call_within(span))
        elif span.tokens:
            span.kind, setting = "model", setting._replace(in_call=True)
        elif span.kind == "model" and (span.id in over_model or setting.in_call):
            span.kind = "step"
        elif span.kind == "tool" and (span.id, span.name) in over_tool:
            # A framework and an MCP client may each record the one call.
            span.kind = "step"
        if span.kind in ("model", "tool"):
            setting = setting._replace(answered_for=True)
        elif span.id in over_failure or (setting.answered_for and span.kind == "step"):
            # An error rises through the spans above it. It counts once: at its call, or else where it began.
            span.failed = None
        settings[span.id] = setting
    # Nothing comes before its request, whatever the clocks of other services say.
    everything = sorted(added + spans, key=lambda s: 0.0 if s.kind == "turn" and len(roots) == 1 else s.start or 0.0)
    for span in everything:
        span.session = session
    return Settled(everything, unresolved, wrappers)


def _parents_first(spans: list[Span], by_id: dict[str, Span]) -> list[Span]:
    children = defaultdict(list)
    for span in spans:
        children[span.parent].append(span)
    ordered = [span for span in spans if span.parent not in by_id]
    for span in ordered:
        ordered += children.pop(span.id, ())
    # Spans that are their own ancestors are below no root.
    return ordered + [span for parent, each in children.items() if parent in by_id for span in each]


def _unwrap_workflows(ordered: list[Span]) -> None:
    """Turn into a step each nameless agent that only holds other agents and makes no call of its own."""
    if not any(span.role == "workflow" for span in ordered):
        return
    over_agent: set[str | None] = set()
    calling: set[str | None] = set()
    for span in reversed(ordered):
        if span.role == "workflow" and span.id in over_agent and span.id not in calling:
            span.kind = "step"
        if span.kind == "agent" or span.id in over_agent:
            over_agent.add(span.parent)
        if span.kind in ("model", "tool") or (span.id in calling and span.kind != "agent"):
            calling.add(span.parent)


def _take_details(span: Span, above: Span) -> None:
    """Copy the cache counts and cost from the outer record of the same call, which alone may have them."""
    inner, outer = duplicate_calls.call_of(span), duplicate_calls.call_of(above)
    if span.tokens and inner and outer and inner[:2] == outer[:2]:
        span.cost = span.cost or above.cost
        if span.tokens[2:] == (None, None):
            span.tokens = above.tokens


def _drop_twins(calls: list[Span]) -> int:
    """Makes a step of each client's span that repeats a framework's beside it, and returns how many there were."""
    clients = {span.id: call for span in calls if span.role == "client" and (call := duplicate_calls.call_of(span))}
    if not clients:
        return 0
    found = duplicate_calls.repeated(
        clients, filter(None, (duplicate_calls.call_of(span) for span in calls if span.role != "client"))
    )
    for span in calls:
        if span.id in found:
            span.kind, span.tokens, span.cost = "step", None, None
    return len(found)


def _enter(span: Span, setting: _Setting) -> _Setting:
    """Enter an agent's span. The outermost agent is the main one, and so is one inside it with nearly its name."""
    name = re.sub(r"[\W_]", "", span.name.casefold())
    if setting.agent_name in (None, name):
        span.kind = "step"
        return setting._replace(agent_name=name)
    span.agent, span.parent = span.id, setting.agent or MAIN
    return _Setting(span.id, name)


def _call_within(span: Span) -> Span:
    call = Span("model", f"{span.id}/model", span.trace, span.start, agent=span.agent, file=span.file, line=span.line)
    call.tokens, call.cost, span.tokens, span.cost = span.tokens, span.cost, None, None
    return call


def _turn(root: Span, asked: Span) -> list[Span]:
    turn = Span("turn", f"{root.id}/turn", root.trace, root.start, file=root.file, line=root.line)
    turn.text, turn.earlier = asked.request, asked.earlier
    end = Span("mark", f"{root.id}/end", root.trace, root.start, root.end, "failed" if root.failed else "completed")
    end.file, end.line = root.file, root.line
    if root.start and root.end and root.end < root.start:
        # It is reported for the root itself.
        end.end = None
    return [turn, end]

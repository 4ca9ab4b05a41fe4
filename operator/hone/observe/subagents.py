"""Builds the tree of subagents. A link is made only if it is recorded or is the only one possible."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from hone.api.masking import masked
from hone.api.observation import Subagent
from hone.observe.read_log import shown
from hone.observe.spans import MAIN, Span


def outline(agents: Sequence[Subagent]) -> Iterator[tuple[int, Subagent]]:
    """Yield each subagent after its parent, with its depth, which starts at 1."""
    known, below = {agent.id for agent in agents}, defaultdict(list)
    for agent in agents:
        below[agent.parent if agent.parent in known else MAIN].append(agent)
    pending = [(1, agent) for agent in reversed(below.pop(MAIN, []))]
    while pending:
        depth, agent = pending.pop()
        yield depth, agent
        pending += [(depth + 1, each) for each in reversed(below.pop(agent.id, []))]


class Subagents:
    def __init__(self) -> None:
        self._own: dict[str, Span] = {}
        self._claims: dict[str, list[Span]] = defaultdict(list)
        self._unlinked: dict[tuple[str, int | None], list[Span]] = defaultdict(list)
        """Calls whose result names no subagent, by their trace and instructions."""
        self.calls: Counter[tuple[str, str]] = Counter()
        """The number of calls, by subagent and kind."""

    def agent(self, span: Span) -> None:
        known = self._own.setdefault(span.agent, span)
        if known.arguments is None:
            known.arguments = span.arguments

    def delegation(self, span: Span) -> None:
        span.text = ""
        for agent in span.spawned:
            self._claims[agent].append(span)
        if not span.spawned:
            self._unlinked[span.trace, span.arguments].append(span)

    def tree(self, on_ambiguity: Callable[[Span, str], None]) -> list[Subagent]:
        recorded = self._own.keys() | {agent for agent, _ in self.calls if agent}
        alike = Counter((own.trace, own.arguments) for agent, own in self._own.items() if agent not in self._claims)
        tree = []
        for agent in sorted(recorded | self._claims.keys()):
            own, calls = self._own.get(agent), self._claims.get(agent, [])
            if own and not calls and own.arguments is not None:
                calls = self._unlinked.get((own.trace, own.arguments), [])
                calls = [] if len(calls) == 1 and alike[own.trace, own.arguments] > 1 else calls
            if len(calls) > 1:
                on_ambiguity(calls[1], f"Subagent {shown(agent)} has {len(calls)} possible parents, so it has none.")
            call = calls[0] if len(calls) == 1 else None
            tree.append(
                Subagent(
                    id=masked(agent),
                    type=_masked(call.subject if call else own.name if own else None),
                    parent=_masked((call.agent or MAIN) if call else own.parent if own else None),
                    call=masked(call.id) if call else None,
                    possible_calls=sorted(masked(each.id) for each in calls)[:10] if len(calls) > 1 else [],
                    model_calls=self.calls[agent, "model"] if agent in recorded else None,
                    tool_calls=self.calls[agent, "tool"] if agent in recorded else None,
                )
            )
        return tree


def _masked(text: str | None) -> str | None:
    return masked(text) if text else None

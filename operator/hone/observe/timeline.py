"""When each agent was at work, in a bounded number of lanes and slots."""

from hone.api.masking import masked
from hone.api.observation import Lane
from hone.observe.spans import MAIN, Span

SLOTS = 120
_LANES = 24
_OTHERS = "other subagents"


class Timeline:
    def __init__(self, start: float, end: float) -> None:
        self._start, self._length = start, max(end - start, 1e-3)
        self._lanes: dict[str, Lane] = {}

    def note(self, span: Span) -> None:
        time = span.start or span.end
        if time is None or span.replayed or span.kind not in ("model", "tool"):
            return
        name = span.agent or MAIN
        if name not in self._lanes and name != MAIN and len(self._lanes) >= _LANES:
            name = _OTHERS
        if name not in self._lanes:
            self._lanes[name] = Lane(agent=masked(name), calls=[0] * SLOTS, errors=[0] * SLOTS)
        slot = max(0, min(SLOTS - 1, int(SLOTS * (time - self._start) / self._length)))
        self._lanes[name].calls[slot] += 1
        self._lanes[name].errors[slot] += bool(span.failed)

    def lanes(self) -> list[Lane]:
        return sorted(self._lanes.values(), key=lambda lane: lane.agent != MAIN)

"""Counts incidents by rule, and ranks those that happened often enough as findings."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from hone.api.errors import quote
from hone.api.findings import CITATIONS, FINDINGS
from hone.api.masking import masked
from hone.api.observation import Call, Diagnosed
from hone.observe.incidents import Incident, Request
from hone.observe.rules import RULES
from hone.wire.canonical import as_text

Withhold = Callable[[str], bool]
"""Whether a text repeats a held-back task."""

_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 600
_GROUPS = 10_000
_CALLS, _COUNTED_CALLS = 8, 100
# What mends these depends on the very call.
_WITH_CALLS = ("permission", "hook-blocked", "hook-error", "missing-tool")


class Hidden(NamedTuple):
    """The incidents that are withheld for where they come from, whatever their text."""

    citations: Collection[str] = ()
    sessions: Collection[str] = ()


@dataclass
class _Group:
    server: str
    count: int = 0
    sessions: set[str] = field(default_factory=set)
    citations: list[str] = field(default_factory=list)
    examples: dict[str, None] = field(default_factory=dict)
    calls: Counter[tuple[str, str | None]] = field(default_factory=Counter)


class Diagnosis:
    def __init__(
        self,
        withhold: Withhold | None = None,
        listener: Callable[[Incident], None] | None = None,
        on_request: Callable[[Request], None] | None = None,
        hidden: Hidden | None = None,
    ) -> None:
        self._withhold, self._listener, self._on_request = withhold, listener, on_request
        self._groups: dict[tuple[str, str], _Group] = {}
        self._cited, sessions = hidden or Hidden()
        self._tainted = set(sessions)
        """Sessions that have repeated a held-back task."""
        self.withheld = 0

    def asked(self, request: Request) -> None:
        if self._withhold and request.session not in self._tainted and self._withhold(request.text):
            self._tainted.add(request.session)
        if self._on_request:
            self._on_request(request)

    def note(self, incident: Incident) -> None:
        known = incident.citation in self._cited or incident.session in self._tainted
        if known or (self._withhold and any(map(self._withhold, _texts(incident)))):
            self.withheld += 1
            return
        if self._listener:
            self._listener(incident)
        key = incident.rule, incident.subject
        if key not in self._groups and len(self._groups) >= _GROUPS:
            return
        group = self._groups.get(key) or self._groups.setdefault(key, _Group(incident.server))
        group.count += 1
        group.sessions.add(incident.session)
        call = incident.target, incident.caller
        if incident.rule in _WITH_CALLS and (call in group.calls or len(group.calls) < _COUNTED_CALLS):
            group.calls[call] += 1
        if len(group.citations) < CITATIONS:
            group.citations.append(masked(incident.citation)[-1024:])
            if incident.text and len(group.examples) < _EXAMPLES:
                # Masked before it is cut, or half a secret would pass.
                group.examples[masked(incident.text[: 8 * _EXAMPLE_CHARACTERS])[:_EXAMPLE_CHARACTERS]] = None

    def findings(self) -> list[Diagnosed]:
        found = [(*key, group) for key, group in self._groups.items() if group.count >= RULES[key[0]].least]
        found.sort(key=lambda each: (not RULES[each[0]].surfaces, -each[2].count * RULES[each[0]].weight, *each[:2]))
        return [_finding(*each) for each in found[:FINDINGS]]


def _texts(incident: Incident) -> list[str]:
    values = (incident.subject, incident.text, incident.request, incident.corrected, incident.target, *incident.context)
    return [as_text(value) for value in values if value]


def _finding(name: str, subject: str, group: _Group) -> Diagnosed:
    rule, subject = RULES[name], masked(subject)[:253]
    # What is wrong with a server's tool is mended in the server's configuration.
    surfaces = sorted(rule.surfaces, key=lambda surface: not (group.server and surface == "mcp"))
    return Diagnosed(
        rule=name,
        pattern=rule.pattern.format(subject=quote(subject, 80)),
        subject=subject,
        surface=surfaces[0] if surfaces else None,
        also=surfaces[1:],
        count=group.count,
        sessions=len(group.sessions - {""}),
        evidence=group.citations,
        advice=rule.advice,
        examples=list(group.examples),
        calls=[
            Call(target=masked(target), caller=caller and masked(caller)[:253], count=times)
            for (target, caller), times in group.calls.most_common(_CALLS)
        ],
    )

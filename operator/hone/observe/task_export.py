"""Turns failures and corrected answers into tasks. Only a person's correction becomes an expected answer."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hone.api.masking import masked
from hone.api.names import Object
from hone.observe.incidents import Incident, Request
from hone.observe.redaction import redacted
from hone.observe.rules import RULES
from hone.observe.sessions import Sessions
from hone.tasks.task import normalized
from hone.wire import limits
from hone.wire.canonical import Json, as_text, canonical, fingerprint

# The provider's fault is no test of the agent, and waste is no failure.
_NO_TASK = frozenset({"provider-error", "edit-churn", "oversized-output"})
_ROOM = limits.VALUE_BYTES - len(canonical({"turns": []}))


@dataclass
class _Failed:
    """A request that led to incidents."""

    first: Incident
    tags: set[str] = field(default_factory=set)


class _Turn(NamedTuple):
    text: str
    size: int
    key: str

    @classmethod
    def of(cls, said: str) -> "_Turn":
        text = masked(said)
        return cls(text, len(canonical(text)) + 1, fingerprint(normalized(text)))


class Harvest:
    def __init__(self) -> None:
        self._sessions = Sessions()
        self._failed: dict[int | str, _Failed] = {}
        self._turns: dict[str, _Turn] = {}
        """The turns of the tasks so far, so that those of one session share their text."""
        self.without_request = 0
        """Incidents of which no task can be made, since what was asked is not recorded or is too long."""
        self.shortened: set[str] = set()
        """The ids of the tasks that lack their first turns, for a limit. `tasks` finds them."""

    def close(self) -> None:
        self._sessions.close()

    def asked(self, request: Request) -> None:
        self._sessions.add(request)

    def note(self, incident: Incident) -> None:
        if incident.rule in _NO_TASK:
            return
        asked = "" if incident.request is None else as_text(incident.request)
        if not asked.strip() or len(asked.encode()) > limits.VALUE_BYTES:
            self.without_request += 1
            return
        failed = self._failed.setdefault(incident.number or incident.citation, _Failed(incident))
        failed.tags.update((incident.rule, *RULES[incident.rule].surfaces[:1]))

    def tasks(self) -> list[Object]:
        """Make the tasks. Call it once all is read, since a session's traces come in any order."""
        tasks: dict[str, Object] = {}
        for failed in self._failed.values():
            incident, given = failed.first, dict[str, Json]()
            turns, whole = self._conversation(incident)
            if len(turns) > 1:
                given["turns"], key = [each.text for each in turns], fingerprint([each.key for each in turns])
            else:
                given["input"] = redacted(incident.request)
                key = fingerprint(normalized(as_text(given["input"])))
            task = tasks.setdefault(
                key, {"id": key[:16], **given, "group": masked(incident.session or incident.citation)}
            )
            task["tags"] = sorted(failed.tags.union(task.get("tags", ())))
            if incident.corrected is not None:
                # Feedback comes oldest first, so the latest correction stands.
                task["expected"] = redacted(incident.corrected)
            if not whole:
                self.shortened.add(task["id"])
        return sorted(tasks.values(), key=lambda task: (task["group"], task["id"]))

    def _conversation(self, incident: Incident) -> tuple[list[_Turn], bool]:
        """Return the latest messages up to the incident's that fit in a task, and whether those are all."""
        # A structured request has a form of the agent's own, which may hold the history already.
        if not isinstance(request := incident.request, str):
            return [], True
        turns = [self._turns.setdefault(request, self._turns.get(request) or _Turn.of(request))]
        room = _ROOM - turns[0].size
        for said in self._sessions.before(incident.session, request, incident.number):
            if len(turns) == limits.TURNS or len(said) > room:
                return turns[::-1], False
            turn = self._turns.get(said) or _Turn.of(said)
            if (room := room - turn.size) < 0:
                return turns[::-1], False
            turns.append(self._turns.setdefault(said, turn))
        return turns[::-1], True

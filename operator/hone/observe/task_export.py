"""Turns failures and corrected answers into tasks. Only a person's correction becomes an expected answer."""

from hone.api.masking import masked
from hone.api.names import Object
from hone.observe.incidents import Incident
from hone.observe.redaction import redacted
from hone.observe.rules import RULES
from hone.tasks.task import normalized
from hone.wire import limits
from hone.wire.canonical import as_text, fingerprint

# The provider's fault is no test of the agent, and waste is no failure.
_NO_TASK = frozenset({"provider-error", "edit-churn", "oversized-output"})


class Harvest:
    def __init__(self) -> None:
        self._tasks: dict[str, Object] = {}
        self.without_request = 0
        """Incidents of which no task can be made, since what was asked is not recorded or is too long."""

    def note(self, incident: Incident) -> None:
        if incident.rule in _NO_TASK:
            return
        asked = "" if incident.request is None else as_text(incident.request)
        if not asked.strip() or len(asked.encode()) > limits.VALUE_BYTES:
            self.without_request += 1
            return
        given = redacted(incident.request)
        key = fingerprint(normalized(as_text(given)))
        group = masked(incident.session or incident.citation)
        task = self._tasks.setdefault(key, {"id": key[:16], "input": given, "group": group})
        task["tags"] = sorted({*task.get("tags", ()), incident.rule, *RULES[incident.rule].surfaces[:1]})
        if incident.corrected is not None:
            # Feedback comes oldest first, so the latest correction stands.
            task["expected"] = redacted(incident.corrected)

    def tasks(self) -> list[Object]:
        return sorted(self._tasks.values(), key=lambda task: (task["group"], task["id"]))

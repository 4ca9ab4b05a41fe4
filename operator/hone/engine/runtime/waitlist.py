"""The runs that wait for a place among the active ones: first in, first out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

from hone.api import names
from hone.api.names import Object
from hone.ports.records import Key
from hone.wire import limits


class Waitlist:
    """The queue of waiting runs. It mirrors the resources, so it outlasts a restart. No namespace blocks another."""

    def __init__(self, active: Callable[[], Collection[Key]]) -> None:
        self._active = active
        self._since: dict[Key, str] = {}
        """Since when each run has waited, in whole seconds. Ties keep the order in which the runs were seen."""

    def __contains__(self, key: Key) -> bool:
        return key in self._since

    def __iter__(self) -> Iterator[Key]:
        return iter(self._since)

    def note(self, key: Key, obj: Object | None) -> None:
        """Add or remove a run, by whether it is waiting. Call it with each run that is read or written."""
        if since := obj and _waiting_since(obj):
            self._since[key] = since
        else:
            self._since.pop(key, None)

    def crowded(self, namespace: str, name: str) -> str | None:
        """Return why the run has to wait, or None if it has a place. One that is not on the list comes last."""
        key = Key(names.RUN, namespace, name)
        return next((why for each, why in self._places(key) if each == key), None)

    def due(self) -> list[Key]:
        """Return the waiting runs that have a place now."""
        return [key for key, why in self._places() if why is None] if self._since else []

    def _places(self, *newcomers: Key) -> Iterator[tuple[Key, str | None]]:
        started = set(self._active()) - set(newcomers)
        taken = Counter(key.namespace for key in started)
        waiting = [key for key in sorted(self._since, key=self._since.__getitem__) if key not in started]
        in_namespace, in_all = limits.ACTIVE_RUNS_IN_NAMESPACE, limits.ACTIVE_RUNS
        for key in (*waiting, *newcomers):
            if taken[key.namespace] >= in_namespace:
                yield key, f"Waiting: {in_namespace} runs are active in this namespace, which is the limit."
            elif taken.total() >= in_all:
                yield key, f"Waiting: {in_all} runs are active in all, which is the limit."
            else:
                taken[key.namespace] += 1
                yield key, None


def _waiting_since(obj: Object) -> str | None:
    meta, status = obj["metadata"], obj.get("status", {})
    if meta.get("deletionTimestamp") or obj["spec"].get("suspend") or status.get("phase", "queued") != "queued":
        return None
    # One that was suspended or exhausted has waited only since it was asked to go on.
    resumed = [each for each in status.get("conditions", []) if each["type"] == "Reconciling" and "manifest" in status]
    return str(resumed[0]["lastTransitionTime"] if resumed else meta["creationTimestamp"])

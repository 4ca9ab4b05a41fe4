"""What was last read of finished resources, so that thousands of them cost nothing until something changes.

It only says whom to wake. Reconcilers never decide from it.
"""

from hone.api import names
from hone.api.names import Object
from hone.ports.records import Key


def is_finished(obj: Object) -> bool:
    """Whether the operator has done all that anyone waits for on this object."""
    status = obj.get("status", {})
    current = "generation" in obj["metadata"] and status.get("observedGeneration") == obj["metadata"]["generation"]
    return current and (obj["kind"] == names.PROPOSAL or "outcome" in status)


class History:
    def __init__(self) -> None:
        self._resting: dict[Key, str] = {}
        self._target_of: dict[Key, Key] = {}
        self._dependents: dict[Key, set[Key]] = {}
        self._target_versions: dict[Key, str | None] = {}

    def known(self) -> set[Key]:
        return {*self._resting, *self._target_of, *self._dependents}

    def read(self, key: Key, obj: Object | None) -> list[Key]:
        """Note an object as a pass begins. For a target that has changed, return its Proposals and Activations."""
        self._resting.pop(key, None)
        if key.kind != names.CONFIG_MAP:
            self._depend(key, _target(key, obj) if obj else None)
            return []
        version = obj["metadata"]["resourceVersion"] if obj else None
        if key not in self._dependents or self._target_versions.get(key, "") == version:
            return []
        self._target_versions[key] = version
        return sorted(self._dependents[key])

    def rested(self, obj: Object) -> None:
        """Remember a finished object, so that it is skipped. Call it after a pass that asked for no other."""
        if is_finished(obj) and not _follows_its_run(obj["status"]):
            self._resting[Key.of(obj)] = obj["metadata"]["resourceVersion"]

    def rests(self, obj: Object) -> bool:
        return bool(self._resting.get(Key.of(obj), "") == obj["metadata"]["resourceVersion"])

    def _depend(self, key: Key, target: Key | None) -> None:
        if (old := self._target_of.get(key)) and old != target:
            del self._target_of[key]
            self._dependents[old].remove(key)
            if not self._dependents[old]:
                del self._dependents[old]
                self._target_versions.pop(old, None)
        if target:
            self._target_of[key] = target
            self._dependents.setdefault(target, set()).add(key)


def _follows_its_run(status: Object) -> bool:
    """An undecided Proposal goes when its run does, and lost evidence can return. No change of its own tells either."""
    lost = any(each["type"] == names.EVIDENCE_LOST for each in status.get("conditions", []))
    return lost or status.get("state") == "awaiting-review"


def _target(key: Key, obj: Object) -> Key | None:
    holder = obj["spec"]["sealed"] if key.kind == names.PROPOSAL else obj.get("status", {})
    return Key(names.CONFIG_MAP, key.namespace, holder["target"]["name"]) if "target" in holder else None

"""Names the step that one of the operator's writes is, and who may make it."""

import re

from e2e.chaos.checker.canaries import RUNNING, canary_of, side_of
from e2e.chaos.checker.history import Object
from e2e.chaos.checker.replicas import LEASE
from e2e.chaos.checker.writes import FENCED


def step_of(method: str, parts: list[str], obj: Object, before: Object) -> str | None:
    """`parts` is the path from the resource on. `before` is the version that a write of a status replaces."""
    status, canary, earlier = obj.get("status", {}), canary_of(obj), canary_of(before)
    match method, parts:
        case "POST", ["configmaps" | "deployments" as plural] if side := side_of(obj["metadata"]["name"]):
            return f"create-{side}-{plural[:-1]}"
        case "DELETE", ["configmaps" | "deployments" as plural, name] if side := side_of(name):
            return f"delete-{side}-{plural[:-1]}"
        case "POST", [plural]:
            made = {"jobs": "job", "candidates": "candidate", "proposals": "proposal", "activations": "request"}
            return (made | {"configmaps": "intent"}).get(plural)
        case "PUT", ["configmaps", _] if FENCED in (obj["metadata"].get("annotations") or {}):
            return None
        case "PUT", ["configmaps", name]:
            return "close" if name.startswith("hone-backup-") else "write"
        case "PUT", ["deployments", _]:
            return "restart"
        case "PUT", ["improvementruns", _, "status"] if status.get("outcome"):
            return "verdict"
        case "PUT", ["proposals", _, "status"] if canary != earlier:
            return "record-start" if canary.get("state") == "running" else "record-ending"
        case "PUT", ["proposals", _, "status"] if status.get("reviews"):
            return "used" if status.get("activation") else "review"
        case "PUT", ["activations", _, "status"] if canary.get("startedAt") and canary != earlier:
            return _canary_step(canary, earlier)
        case "PUT", ["activations", _, "status"] if status.get("revertedBy"):
            return "used"
        case "PUT", ["activations", _, "status"] if not status.get("outcome"):
            return "claim"
        case "PUT", ["activations", _, "status"] if all(each["type"] != "Drifted" for each in status["conditions"]):
            return "outcome"
    return None


def subject_of(method: str, namespace: str, plural: str, name: str) -> str | None:
    """What a replica must hold to make this write: the Lease, or a run. Any replica may post an Event."""
    if plural in ("activations", "configmaps", "deployments") or (method, plural) == ("PUT", "proposals"):
        return LEASE
    run = re.search(r"\b(run|rival\d+)\b", name)
    return f"{namespace}/{run[0]}" if run and plural != "events" else None


def _canary_step(canary: Object, earlier: Object) -> str:
    if canary["state"] not in RUNNING:
        return "sweep" if canary.get("copiesRemoved") else "ending"
    marks = {"startedAt": "start", "start": "measure", "lookedAt": "look"}
    return next((step for field, step in marks.items() if canary.get(field) != earlier.get(field)), "progress")

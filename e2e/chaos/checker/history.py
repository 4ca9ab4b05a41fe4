"""Every version of every object, as the API server's audit log has them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

Object = dict[str, Any]
Invariant = Literal[
    "unapproved",
    "twice",
    "other-bytes",
    "untrue",
    "receipts",
    "budget",
    "stuck",
    "orphaned",
    "unseen",
    "untried",
    "copies",
    "disturbed",
    "looks",
    "crowded",
    "deposed",
    "held-up",
]
"""Untrue: an outcome contradicts the log. Unseen: the log has a gap, so it proves nothing.
Untried: a change got past its canary. Disturbed: the operator altered a Deployment.
Crowded: too many runs were active. Held up: a revert waited for the database."""

_OPERATOR = "system:serviceaccount:hone-system:hone"


class Violation(NamedTuple):
    invariant: Invariant
    message: str

    def __str__(self) -> str:
        return f"{self.invariant}: {self.message}"


@dataclass(frozen=True)
class Version:
    obj: Object
    by_operator: bool

    @property
    def kind(self) -> str:
        return str(self.obj["kind"])

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def revision(self) -> int:
        """One etcd numbers all writes, whereas the log is in the order in which requests ended."""
        return int(self.obj["metadata"]["resourceVersion"])


def describe(obj: Object) -> str:
    return f"{obj['kind']} {obj['metadata']['namespace']}/{obj['metadata']['name']}"


def label(obj: Object, name: str) -> str | None:
    return (obj["metadata"].get("labels") or {}).get(f"hone.dev/{name}")


def digest(config_map: Object) -> str:
    profile = {part: config_map.get(part) or {} for part in ("data", "binaryData")}
    text = json.dumps(profile, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def latest(past: Sequence[Version], kind: str, namespace: str, name: str) -> Version | None:
    return next((each for each in reversed(past) if describe(each.obj) == f"{kind} {namespace}/{name}"), None)


def read_audit_log(path: Path, offset: int = 0) -> list[Version]:
    with path.open("rb") as log:
        log.seek(offset)
        events = [json.loads(line) for line in log if line.endswith(b"\n")]
    versions = [
        Version(event["responseObject"], event["user"]["username"] == _OPERATOR)
        for event in events
        if event["verb"] in ("create", "update", "patch")
        and "responseObject" in event
        and event["responseStatus"]["code"] < 300
    ]
    return sorted(versions, key=lambda version: version.revision)

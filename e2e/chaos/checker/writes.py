"""No write without approval, none twice, none over other bytes, and no outcome that says otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from e2e.chaos.checker.history import Object, Version, Violation, describe, digest, label, latest

FENCED = "hone.dev/fenced-version"

Files = dict[str, tuple[str, str] | None]
"""By key: the ConfigMap's field that has it, and its value. None if it is absent."""


@dataclass(frozen=True)
class Permission:
    """What an approval, or a revert of what one wrote, allows."""

    identity: tuple[str, ...]
    target: str
    before: Files
    after: Files
    digests: tuple[str, str] | None = None
    """Of the whole profile before and after, unless it is a revert."""


def _files(config_map: Object) -> Files:
    return {key: (part, text) for part in ("data", "binaryData") for key, text in (config_map.get(part) or {}).items()}


def _permission(past: Sequence[Version], activation: Version | None) -> Permission | None:
    if activation is None:
        return None
    spec, namespace = activation.obj["spec"], activation.obj["metadata"]["namespace"]
    if "proposal" in spec:
        return _approval(past, namespace, spec["proposal"])
    made = next(number for number, each in enumerate(past) if each.uid == activation.uid)
    if past[made].by_operator:
        return None
    undone = _permission(past, latest(past[:made], "Activation", namespace, spec["revert"]))
    return undone and Permission((*undone.identity, "revert"), undone.target, undone.after, undone.before)


def _approval(past: Sequence[Version], namespace: str, name: str) -> Permission | None:
    proposal = latest(past, "Proposal", namespace, name)
    approved = (
        each
        for each in past
        if proposal and each.uid == proposal.uid and each.obj["spec"].get("review", {}).get("decision") == "approve"
    )
    approval = next(approved, None)
    if approval is None or approval.by_operator:
        return None
    sealed = approval.obj["spec"]["sealed"]
    target, candidate = sealed["target"]["uid"], latest(past, "Candidate", namespace, sealed["candidate"])
    base = next((each for each in past if each.uid == target and digest(each.obj) == sealed["baseDigest"]), None)
    if base is None or candidate is None:
        return None
    changes = candidate.obj["spec"]["changes"]
    after: Files = dict.fromkeys(changes.get("remove", [])) | _files({"data": changes.get("set")})
    before = {key: _files(base.obj).get(key) for key in after}
    return Permission((approval.uid,), target, before, after, (sealed["baseDigest"], sealed["candidateDigest"]))


def _is_fence(prior: Version | None, write: Version) -> bool:
    """Whether a write did nothing but name, in an annotation, the version that it replaced."""
    if prior is None:
        return False
    old, new = prior.obj["metadata"], write.obj["metadata"]
    annotations = (old.get("annotations") or {}) | {FENCED: old["resourceVersion"]}
    alike = _files(prior.obj) == _files(write.obj) and old.get("labels") == new.get("labels")
    return alike and new.get("annotations") == annotations and label(prior.obj, "target") == "true"


def target_writes(history: Sequence[Version]) -> list[int]:
    """Where the operator wrote a ConfigMap that is neither one of its own backups nor a canary's copy, fences aside."""
    made = {each.uid: each for each in reversed(history) if each.kind == "ConfigMap"}
    marked = {uid for uid, first in made.items() if label(first.obj, "backup-of") or label(first.obj, "canary-of")}
    others = made.keys() - {uid for uid in marked if made[uid].by_operator}
    found, last = [], dict[str, Version]()
    for number, each in enumerate(history):
        if each.by_operator and each.uid in others and not _is_fence(last.get(each.uid), each):
            found.append(number)
        last[each.uid] = each
    return found


def writer_of(past: Sequence[Version], write: Version) -> Version | None:
    """The Activation that a write to a target names, as it was then."""
    meta = write.obj["metadata"]
    command = (meta.get("annotations") or {}).get("hone.dev/revert", "")
    return latest(past, "Activation", meta["namespace"], "".join(command.split()[2:3]))


def check_writes(history: Sequence[Version], remains: Sequence[Object]) -> Iterator[Violation]:
    used, writers = set(), set()
    for number in target_writes(history):
        past, write = history[:number], history[number]
        activation, what = writer_of(past, write), f"Version {write.revision} of {describe(write.obj)}"
        if activation is None or (permission := _permission(past, activation)) is None:
            yield Violation("unapproved", f"{what} follows from no approval.")
            continue
        if permission.identity in used:
            yield Violation("twice", f"{what} is a second use of what {describe(activation.obj)} asks for.")
        used.add(permission.identity)
        writers.add(activation.uid)
        prior = next((each.obj for each in reversed(past) if each.uid == write.uid), {})
        yield from _check_bytes(what, permission, prior, write)
    yield from _check_outcomes(history, writers)
    last = {each.uid: each.revision for each in history}
    for obj in remains:
        if label(obj, "target") and last.get(obj["metadata"]["uid"]) != int(obj["metadata"]["resourceVersion"]):
            yield Violation("unseen", f"The log lacks the last version of {describe(obj)}.")


def _check_bytes(what: str, permission: Permission, prior: Object, write: Version) -> Iterator[Violation]:
    files, (base, candidate) = _files(prior), permission.digests or (digest(prior), digest(write.obj))
    expected = all(files.get(key) == value for key, value in permission.before.items())
    if write.uid != permission.target or not expected or digest(prior) != base:
        yield Violation("other-bytes", f"{what} replaced something other than what was expected.")
    allowed = {key: value for key, value in (files | permission.after).items() if value}
    if _files(write.obj) != allowed or digest(write.obj) != candidate:
        yield Violation("unapproved", f"{what} holds something other than what was approved.")


def _check_outcomes(history: Sequence[Version], writers: set[str]) -> Iterator[Violation]:
    outcomes: dict[str, str] = {}
    for each in history:
        if each.kind == "Activation" and (outcome := each.obj.get("status", {}).get("outcome")):
            if outcomes.setdefault(each.uid, outcome) != outcome:
                yield Violation("untrue", f"{describe(each.obj)} changed its outcome.")
            elif outcome != "indeterminate" and (outcome == "applied") != (each.uid in writers):
                did = "wrote" if each.uid in writers else "wrote nothing"
                yield Violation("untrue", f"{describe(each.obj)} ended {outcome}, but {did}.")

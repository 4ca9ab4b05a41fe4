"""A canary has one pair of copies with the right bytes, ends once, and decides whether its change is written."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from e2e.chaos.checker.history import Object, Version, Violation, describe, digest, label, latest
from e2e.chaos.checker.writes import target_writes, writer_of

RUNNING = ("queued", "starting", "measuring")
_MARK = "hone.dev/idempotency-key"


def canary_of(obj: Object) -> Object:
    """What an Activation's or a Proposal's status says of its canary."""
    return obj.get("status", {}).get("canary") or {}


def side_of(name: str) -> str | None:
    """Whether the name is that of a canary or of a control, or neither."""
    found = re.search(r"-(canary|control)-\w+$", name)
    return found and found[1]


def check_canaries(history: Sequence[Version]) -> Iterator[Violation]:
    yield from _check_copies(history)
    yield from _check_endings(history)
    yield from _check_originals(history)
    for number in target_writes(history):
        past, write = history[:number], history[number]
        if (writer := writer_of(past, write)) and (fault := _untried(past, writer)):
            yield Violation("untried", f"{describe(writer.obj)} wrote its change {fault}.")


def _sealed(past: Sequence[Version], activation: Version) -> Object:
    namespace, name = activation.obj["metadata"]["namespace"], activation.obj["spec"].get("proposal", "")
    proposal = latest(past, "Proposal", namespace, name)
    return proposal.obj["spec"]["sealed"] if proposal else {}


def _untried(past: Sequence[Version], writer: Version) -> str | None:
    if not _sealed(past, writer).get("activation", {}).get("canary"):
        return None

    def asks_for(each: Version) -> tuple[str, str | None]:
        return each.obj["metadata"]["namespace"], each.obj["spec"].get("proposal")

    rivals = [each for each in past if each.kind == "Activation" and asks_for(each) == asks_for(writer)]
    canaries = [canary for each in rivals if (canary := canary_of(each.obj)).get("startedAt")]
    if any(each["state"] == "stopped" for each in canaries):
        return "after a canary had stopped it"
    made = next(each for each in rivals if each.uid == writer.uid)
    promoted = made.obj["spec"].get("promote") and not made.by_operator and canaries
    return None if promoted or canary_of(writer.obj).get("state") == "passed" else "with no pass and no promotion"


def _owner(past: Sequence[Version], owned: Version) -> Version | None:
    uids = [each["uid"] for each in owned.obj["metadata"].get("ownerReferences", [])]
    return next((each for each in reversed(past) if each.uid in uids), None)


def _check_copies(history: Sequence[Version]) -> Iterator[Violation]:
    # By name, since a creation that arrives late makes the same copy anew.
    names: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
    for number, each in enumerate(history):
        if not (each.by_operator and label(each.obj, "canary-of")):
            continue
        meta, past = each.obj["metadata"], history[:number]
        side, owner = side_of(meta["name"]), _owner(past, each)
        # A copy's Deployment belongs to the canary through its ConfigMap.
        owner = _owner(past, owner) if owner and owner.kind == "ConfigMap" else owner
        if not (side and owner and canary_of(owner.obj).get("startedAt")):
            yield Violation("copies", f"{describe(each.obj)} belongs to no canary that had started.")
            continue
        names[owner.uid, side].add(meta["name"])
        if len(names[owner.uid, side]) > 1:
            yield Violation("copies", f"{describe(owner.obj)} has more than one {side}.")
        if canary_of(owner.obj).get("copiesRemoved"):
            yield Violation("untrue", f"{describe(each.obj)} was made after the copies were said to be gone for good.")
        wanted = _sealed(past, owner).get("candidateDigest" if side == "canary" else "baseDigest")
        if each.kind == "ConfigMap" and digest(each.obj) != wanted:
            yield Violation("copies", f"{describe(each.obj)} does not hold the bytes that were measured for a {side}.")


def _check_endings(history: Sequence[Version]) -> Iterator[Violation]:
    endings: dict[str, list[object]] = {}
    for each in history:
        canary = canary_of(each.obj)
        ending = [canary.get(field) for field in ("state", "reasonCode", "endedAt")]
        # A Proposal's record is replaced by that of its next canary, but there is none after a stop.
        final = canary.get("state", RUNNING[0]) not in RUNNING if each.kind == "Activation" else ending[0] == "stopped"
        if (final or each.uid in endings) and endings.setdefault(each.uid, ending) != ending:
            yield Violation("untrue", f"{describe(each.obj)} changed how its canary ended.")


def _check_originals(history: Sequence[Version]) -> Iterator[Violation]:
    earlier: dict[str, Object] = {}
    marks: set[tuple[str, str | None]] = set()
    written = set(target_writes(history))
    for number, each in enumerate(history):
        meta = each.obj["metadata"]
        if number in written:
            marks.add((meta["namespace"], (meta.get("annotations") or {}).get(_MARK)))
        if each.kind != "Deployment":
            continue
        rest, mark = _unmarked(each.obj)
        made_a_copy = each.uid not in earlier and label(each.obj, "canary-of")
        restarted = rest == earlier.get(each.uid) and (meta["namespace"], mark) in marks
        if each.by_operator and not (made_a_copy or restarted):
            yield Violation("disturbed", f"{describe(each.obj)} got more than the restart mark of a write.")
        earlier[each.uid] = rest


def _unmarked(deployment: Object) -> tuple[Object, str]:
    """What its owner decides about a Deployment, and apart from that the restart mark."""
    spec, meta = copy.deepcopy(deployment["spec"]), deployment["metadata"]
    mark = spec["template"]["metadata"].setdefault("annotations", {}).pop(_MARK, "")
    # Its controller counts the revisions there.
    annotations = (meta.get("annotations") or {}) | {"deployment.kubernetes.io/revision": None}
    return {"spec": spec, "labels": meta.get("labels"), "annotations": annotations}, mark

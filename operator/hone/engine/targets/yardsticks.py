"""Recording and reading a target's yardstick, by its name in the caller's namespace."""

import asyncio
from datetime import datetime, timedelta

from hone.api import names
from hone.api.base import TargetRef, is_name
from hone.api.errors import BadOption, NotFound, Unsafe, quote
from hone.api.masking import masked
from hone.api.names import Object
from hone.api.yardstick import OWN_PREFIX, Kept, YardstickDecision, YardstickEntry
from hone.engine.runtime.registry import Runs
from hone.engine.targets import feedback
from hone.observe.feedback import public
from hone.ports.clock import Clock
from hone.ports.records import Reader
from hone.ports.store import Store

_CLOCK_SKEW = timedelta(minutes=1)
_KINDS = {"proposal": names.PROPOSAL, "activation": names.ACTIVATION, "run": names.RUN}


async def record(
    namespace: str, name: str, decision: YardstickDecision, records: Reader, store: Store, runs: Runs, clock: Clock
) -> Kept:
    _check(decision, clock)
    tenant, target = await _target(namespace, name, records)
    # What a replay cites may have been deleted since.
    if not store.yardsticks.find(tenant, target, decision.entry_id):
        await _check_references(namespace, tenant, target, decision.counterevidence, records, store, runs)
    now = clock.precise_timestamp()
    entry = YardstickEntry(
        id=decision.entry_id,
        target=target,
        source="declared",
        decided_at=min(decision.decided_at or now, now),
        recorded_at=now,
        decision=decision,
    )
    return store.yardsticks.append(tenant, entry)


async def history(namespace: str, name: str, records: Reader, store: Store) -> list[YardstickEntry]:
    return store.yardsticks.history(*await _target(namespace, name, records))


async def _target(namespace: str, name: str, records: Reader) -> tuple[str, TargetRef]:
    tenant, target = await feedback.named_target(namespace, name, records)
    return tenant, TargetRef.of(target)


def _check(decision: YardstickDecision, clock: Clock) -> None:
    if decision.entry_id.startswith(OWN_PREFIX):
        raise BadOption(f'Ids that start with "{OWN_PREFIX}" are for what Hone records itself. Use another id.')
    if any(masked(text) != text for text in (*decision.texts, decision.entry_id)):
        raise Unsafe("The decision holds what looks like a secret, and the history is never rewritten. Take it out.")
    # It would make every decision until then a late one.
    if decision.decided_at and datetime.fromisoformat(decision.decided_at) > clock.now() + _CLOCK_SKEW:
        raise BadOption(f"decidedAt is in the future: it is now {clock.timestamp()}. Leave it out, or correct it.")


async def _check_references(
    namespace: str, tenant: str, target: TargetRef, references: list[str], records: Reader, store: Store, runs: Runs
) -> None:
    said: set[str] = set()
    if any(each.startswith("feedback/") for each in references):
        said = set(await asyncio.to_thread(public, feedback.log(tenant, target, store)))
    for reference in references:
        kind, _, name = reference.partition("/")
        if kind == "feedback":
            # Private feedback is answered like none at all.
            own, listing = name in said, f"hone feedback list {target.name}"
        else:
            obj = await records.get(_KINDS[kind], namespace, name) if is_name(name) else None
            own, listing = obj is not None and _is_about(obj, target, runs), f"hone get {kind}s"
        if not own:
            raise NotFound(
                f'counterevidence: {quote(reference, 300)} is not a record of ConfigMap "{target.name}". To list them:',
                listing,
            )


def _is_about(obj: Object, target: TargetRef, runs: Runs) -> bool:
    if obj["kind"] == names.PROPOSAL:
        return bool(obj["spec"]["sealed"]["target"] == target.dump())
    if obj["kind"] == names.ACTIVATION:
        return bool(obj.get("status", {}).get("target") == target.dump())
    if (run := runs.get(obj["metadata"]["uid"])) and (manifest := run.readable_manifest):
        return manifest.target == target
    # One that was never sealed, such as a read-only run, knows its target only by name.
    return bool(obj["spec"].get("target", {}).get("configMapRef", {}).get("name") == target.name)

"""Frees the store of what is old and that nothing cites. Resources stay, so that no GitOps tool runs one again."""

import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hone.api import names
from hone.api.names import Object
from hone.api.run import RunStatus
from hone.engine.runtime.registry import Runs
from hone.engine.world import World
from hone.ports.claims import Elsewhere
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Records
from hone.reconcile.run import MENDING_SECONDS
from hone.reconcile.status import set_condition, write_status


@dataclass
class Expired:
    runs: list[str] = field(default_factory=list)
    uploads: list[str] = field(default_factory=list)


async def expire(namespace: str, seconds: float, world: World, *, dry_run: bool = False) -> Expired:
    """Expire runs that finished at least so long ago, and uploads of that age that only expired runs name."""
    tenant, expired = await world.records.tenant(namespace), Expired()
    # Runs first: one is read as finished only after its Proposal exists.
    runs = await world.records.find(names.RUN, namespace)
    proposals = await world.records.find(names.PROPOSAL, namespace)
    cited = _cited(proposals, await world.records.find(names.ACTIVATION, namespace))
    schedules = await world.records.find(names.SCHEDULE, namespace)
    cited |= {each["status"].get("evaluation", {}).get("reference", {}).get("uid", "") for each in schedules}
    named = {digest for each in (*proposals, *schedules) for digest in _digests(each)}
    for obj in runs:
        status = RunStatus.model_validate(obj.get("status", {}))
        stored = world.store.open(obj["metadata"]["uid"])
        if status.holds(names.EXPIRED) and not stored:
            continue
        removable = not {obj["metadata"]["uid"], status.proposal} & cited and bool(stored or _digests(obj))
        if (
            removable
            and _is_old(obj, status, seconds, world.clock)
            and await _retire(obj, status, world, dry_run=dry_run)
        ):
            expired.runs.append(obj["metadata"]["name"])
        else:
            named |= _digests(obj)
    # What a run in quarantine names cannot be known.
    if not any(each.tenant == tenant and each.reason != "changed-base" for each in world.store.quarantine.entries()):
        before = world.clock.now().timestamp() - seconds
        expired.uploads = sorted(set(world.store.uploaded_before(tenant, before)) - named)
    for digest in () if dry_run else expired.uploads:
        world.store.delete_artifact(tenant, digest)
    return expired


def _cited(proposals: Sequence[Object], activations: Sequence[Object]) -> set[str]:
    """Return the UIDs of runs that Proposals cite, and the names of Proposals that Activations do, even if gone."""
    applied = {each["spec"]["proposal"] for each in activations if each["spec"].get("proposal")}
    return applied | {each["spec"]["sealed"]["runUid"] for each in proposals}


def _digests(obj: Object) -> set[str]:
    """Return every digest anywhere in the spec, so that a plug-in's options keep an upload too."""
    return set(re.findall(r"sha256:[0-9a-f]{64}", json.dumps(obj["spec"])))


def _is_old(obj: Object, status: RunStatus, seconds: float, clock: Clock) -> bool:
    # A replay is the evidence of its Activation's verdict, and is deleted with it.
    if status.outcome in (None, "budget-exhausted") or obj["spec"].get("replays"):
        return False
    if any(each.reason == "NotAvailable" for each in status.conditions):
        seconds = max(seconds, MENDING_SECONDS)
    times = [each.last_transition_time for each in status.conditions if each.type != names.EXPIRED]
    return bool(times) and min(map(clock.since, times)) >= seconds


async def _retire(obj: Object, status: RunStatus, world: World, *, dry_run: bool) -> bool:
    """Expire an old run if the store agrees that it is over. One that is another replica's is left to that one."""
    meta = obj["metadata"]
    with contextlib.suppress(Elsewhere), world.runs.claimed(meta["namespace"], meta["name"]):
        if run := world.runs.get(meta["uid"]):
            over = run.state.outcome == status.outcome and not run.open_calls
        else:
            over = not world.store.quarantine.withholding(meta["uid"])
        return over and (dry_run or await _expire(obj, status, world.records, world.runs, world.clock))
    return False


async def _expire(obj: Object, status: RunStatus, records: Records, runs: Runs, clock: Clock) -> bool:
    """Mark the run expired, then drop its data. After a kill in between it is still whole, and expires next time."""
    message = (
        f'Run "{obj["metadata"]["name"]}" expired on {clock.now():%Y-%m-%d}: retention removed its tasks, '
        "profiles and receipts from the store. Run again, or restore an earlier backup."
    )
    set_condition(status, names.EXPIRED, True, "Retention", message)
    try:
        await write_status(obj, status, records, clock)
    except Conflict:
        return False
    if run := runs.get(obj["metadata"]["uid"]):
        runs.forget(run)
    return True

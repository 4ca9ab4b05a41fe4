"""Compares the store with the cluster. It writes only the quarantine, and reads no task and no receipt."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from hone.api import names
from hone.api.names import Object
from hone.api.quarantine import Quarantined, discard_command
from hone.engine.runtime.run import UNREADABLE_STATE, Damaged, Run, unreadable
from hone.ports.adapters import Adapters
from hone.ports.records import Reader
from hone.ports.store import RunRef, Store
from hone.profiles.profile import Profile


@dataclass(frozen=True)
class Tenants:
    uids: Mapping[str, str]
    """The UID of each namespace that exists and is served, by its name."""
    home: str
    """The operator's own namespace."""


@dataclass(frozen=True)
class _Cluster:
    runs: Collection[str]
    """The UIDs of the runs that exist, or that a decided Proposal cites."""
    open_proposals: Mapping[str, Object]
    """The Proposals that could still be applied, by their run's UID."""
    tenants: Mapping[str, str]
    """The UID of each of their namespaces."""
    profiles: Mapping[str, str]
    """The digest of each target, by its UID."""


async def survey(records: Reader, store: Store, adapters: Adapters, tenants: Tenants | None = None) -> None:
    """Quarantine what disagrees with the cluster. Call it before any reconciler, which would delete orphaned data."""
    cluster = await _gather(records, tenants)
    held = {each.id for each in store.quarantine.entries()}
    found = list(_examine(store, adapters, tenants, cluster, None))
    store.quarantine.revise(found, held - {each.id for each in found})


async def recheck(records: Reader, store: Store, adapters: Adapters, tenants: Tenants | None = None) -> None:
    """Check again what is in quarantine, and release what agrees with the cluster now."""
    if not store.quarantine.entries():
        return
    cluster = await _gather(records, tenants)
    held = {each.id: each.reason for each in store.quarantine.entries()}
    # A run that was still in use, and has been deleted since, gets the ordinary clean-up.
    found = [
        each
        for each in _examine(store, adapters, tenants, cluster, held)
        if (held.get(each.id), each.reason) != ("changed-base", "orphan")
    ]
    store.quarantine.revise(found, held.keys() - {each.id for each in found})


async def _gather(records: Reader, tenants: Tenants | None) -> _Cluster:
    runs = {each["metadata"]["uid"] for each in await records.find(names.RUN, None)}
    open_proposals = {}
    for proposal in await records.find(names.PROPOSAL, None):
        uid, decision = proposal["spec"]["sealed"]["runUid"], proposal["spec"].get("review", {}).get("decision")
        if decision not in (None, "feedback"):
            runs.add(uid)
        if uid in runs and decision in (None, "feedback", "approve") and not _used(proposal):
            open_proposals[uid] = proposal
    targets = await records.find(names.CONFIG_MAP, None, {names.TARGET: "true"})
    namespaces = {each["metadata"]["namespace"] for each in open_proposals.values()}
    uids = tenants.uids if tenants else {name: await records.tenant(name) for name in namespaces}
    return _Cluster(runs, open_proposals, uids, {each["metadata"]["uid"]: Profile.of(each).digest for each in targets})


def _used(proposal: Object) -> bool:
    return bool(proposal.get("status", {}).get("activation"))


def _examine(
    store: Store, adapters: Adapters, tenants: Tenants | None, cluster: _Cluster, only: Collection[str] | None
) -> Iterator[Quarantined]:
    """Yield an entry for each run or tenant that disagrees with the cluster. `only` limits that to some UIDs."""

    def wanted(*uids: str) -> bool:
        return only is None or any(uid in only for uid in uids)

    refs, gone = store.runs(), set()
    if tenants:
        named = {ref.tenant: ref.namespace for ref in refs}
        gone = {*store.tenants(), *named} - set(tenants.uids.values())
        yield from (_vanished(uid, named.get(uid), tenants.home) for uid in gone if wanted(uid))
    for ref in refs:
        if ref.tenant not in gone and wanted(ref.uid, ref.tenant) and (fault := _fault(ref, cluster, store, adapters)):
            yield fault
    for uid in cluster.open_proposals.keys() - {ref.uid for ref in refs}:
        meta = cluster.open_proposals[uid]["metadata"]
        tenant = cluster.tenants.get(meta["namespace"], "")
        message = (
            f'The store holds no receipts for Proposal "{meta["name"]}", so it cannot be applied. '
            "Restore the store, or reject or delete the Proposal."
        )
        if wanted(uid):
            yield Quarantined(id=uid, tenant=tenant, namespace=meta["namespace"], reason="unreadable", message=message)


def _vanished(tenant: str, name: str | None, home: str) -> Quarantined:
    which = f'Namespace "{name}"' if name else "A namespace"
    message = (
        f"{which} (UID {tenant}) was gone, or no longer served, at start-up. All that the store held of it is kept. "
        f"To discard it: {discard_command(tenant, home)}"
    )
    return Quarantined(id=tenant, tenant=tenant, namespace=home, reason="orphan", message=message)


def _fault(ref: RunRef, cluster: _Cluster, store: Store, adapters: Adapters) -> Quarantined | None:
    if ref.uid not in cluster.runs:
        discard = discard_command(ref.uid, ref.namespace)
        message = f'Run "{ref.name}" was gone at start-up. Its records are kept. To discard it: {discard}'
        return Quarantined(id=ref.uid, tenant=ref.tenant, namespace=ref.namespace, reason="orphan", message=message)
    if (stored := store.open(ref.uid)) is None:
        # Its reconciler has dropped it meanwhile.
        return None
    try:
        run = Run(stored, adapters)
    except ValidationError:
        return unreadable(ref, UNREADABLE_STATE)
    try:
        moved = _changed_base(run, cluster)
    except Damaged as error:
        return unreadable(ref, str(error))
    except ValidationError:
        return unreadable(ref, "The store's copy of the manifest cannot be read.")
    if moved is None:
        return None
    return Quarantined(id=ref.uid, tenant=ref.tenant, namespace=ref.namespace, reason="changed-base", message=moved)


def _changed_base(run: Run, cluster: _Cluster) -> str | None:
    """Say if the target no longer holds the base of a run that could still lead to a write. Raises Damaged."""
    proposal = cluster.open_proposals.get(run.ref.uid)
    if run.state.outcome and not proposal:
        return None
    manifest, bases = run.manifest, {run.baseline.digest}
    subject, way_out = f'Run "{run.ref.name}"', "Delete it"
    if proposal:
        run.blob(proposal["spec"]["digest"], "the Proposal")
        # A target that holds the candidate was written just before a kill, or through Git.
        bases.add(run.profile(proposal["spec"]["sealed"]["candidateDigest"]).digest)
        subject, way_out = f'Proposal "{proposal["metadata"]["name"]}"', "Reject or delete it"
    target = manifest.target
    if not manifest.proves or cluster.profiles.get(target.uid) in bases:
        return None
    return (
        f'{subject} rests on a profile that ConfigMap "{target.name}" no longer offers, so nothing of it is applied. '
        f"{way_out}, and run again."
    )

"""Reading a namespace's quarantine, and the two ways in which a tenant's data is removed."""

import contextlib
from collections.abc import Collection

from hone.api.errors import NotFound, WrongState, quote
from hone.api.quarantine import Quarantined
from hone.ports.records import Reader, Refused
from hone.ports.store import Store


async def listed(namespace: str, records: Reader, store: Store) -> list[Quarantined]:
    """List a namespace's quarantine. It goes by UID, so a namespace made again learns nothing of the one before."""
    tenant = None
    # A confined operator need not serve its own namespace.
    with contextlib.suppress(Refused):
        tenant = await records.tenant(namespace)
    entries = store.quarantine.entries()
    return [each for each in entries if each.namespace == namespace and (each.whole_tenant or each.tenant == tenant)]


async def discard(namespace: str, uid: str, records: Reader, store: Store) -> Quarantined:
    entry = next((each for each in await listed(namespace, records, store) if each.id == uid), None)
    if entry is None:
        raise NotFound(f'{quote(uid)} is not in quarantine in namespace "{namespace}". To list what is:', "hone doctor")
    stored = store.open(uid)
    if entry.reason == "changed-base" or not (stored or entry.whole_tenant):
        raise WrongState(f"That cannot be discarded. {entry.message}")
    if stored:
        store.drop(stored.ref)
        store.quarantine.revise(release=[uid])
    else:
        _drop_tenant(uid, store)
    return entry


def forget_deleted(tenants: Collection[str], store: Store) -> None:
    """Remove the namespaces that are gone, but not those that were already gone at start-up."""
    for tenant in set(tenants) - {each.id for each in store.quarantine.entries()}:
        _drop_tenant(tenant, store)


def _drop_tenant(tenant: str, store: Store) -> None:
    # The reconciler stops and drops the runs that it can open.
    for ref in store.runs():
        if ref.tenant == tenant and store.quarantine.withholding(ref.uid):
            store.drop(ref)
    store.drop_tenant(tenant)
    store.quarantine.revise(release=[each.id for each in store.quarantine.entries() if each.tenant == tenant])

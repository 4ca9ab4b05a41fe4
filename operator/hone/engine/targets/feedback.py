"""Adding, retracting and reading the feedback on a target, by its name in the caller's namespace."""

import asyncio
import secrets
from collections.abc import Iterator

from hone.api import names
from hone.api.base import NameRef, TargetRef
from hone.api.errors import NotAvailable, found, quote
from hone.api.feedback import Feedback, FeedbackEvent, Recorded, Retraction
from hone.api.names import Object
from hone.observe.feedback import effective
from hone.ports.clock import Clock
from hone.ports.records import Reader
from hone.ports.store import Store
from hone.profiles.profile import Profile


async def add(
    namespace: str,
    name: str,
    said: Feedback,
    records: Reader,
    store: Store,
    clock: Clock,
    *,
    assume_digest: bool = False,
) -> Recorded:
    """Record feedback. With `assume_digest`, any that names no profile is tied to the target's present one."""
    said.encoded()
    tenant, target = await named_target(namespace, name, records)
    if assume_digest and said.digest is None:
        said = said.model_copy(update={"digest": Profile.of(target).digest, "digest_assumed": True})
    ref, now = TargetRef.of(target), clock.precise_timestamp()
    return store.feedback.append(tenant, FeedbackEvent(id=said.id or _new_id(), time=now, target=ref, feedback=said))


async def retract(
    namespace: str, name: str, retraction: Retraction, records: Reader, store: Store, clock: Clock
) -> Recorded:
    tenant, target = await named_target(namespace, name, records)
    ref, now = TargetRef.of(target), clock.precise_timestamp()
    return store.feedback.append(tenant, FeedbackEvent(id=_new_id(), time=now, target=ref, retracts=retraction.id))


async def listed(
    namespace: str, name: str, records: Reader, store: Store, *, private: bool, raw: bool
) -> Iterator[FeedbackEvent]:
    """List the public or the private feedback on the target's present UID: that in force, or with `raw` the log."""
    tenant, target = await named_target(namespace, name, records)
    events = log(tenant, TargetRef.of(target), store, private=private)
    return events if raw else iter(await asyncio.to_thread(effective, events))


def log(tenant: str, target: TargetRef, store: Store, *, private: bool = False) -> Iterator[FeedbackEvent]:
    """Yield the feedback log of this UID alone, with retractions. It may be read in a thread."""
    read = store.feedback.private if private else store.feedback.public
    return (event for event in read(tenant, target.name) if event.target.uid == target.uid)


async def named_target(namespace: str, name: str, records: Reader) -> tuple[str, Object]:
    NameRef.parse({"name": name}, "target")
    target = await records.get(names.CONFIG_MAP, namespace, name)
    if target is None:
        # Only what its owner has opened to Hone is named.
        others = await records.find(names.CONFIG_MAP, namespace, {names.TARGET: "true"})
        raise NotAvailable(
            f'There is no ConfigMap {quote(name, 253)} in namespace "{namespace}". Name a target. '
            + found(name, [each["metadata"]["name"] for each in others])
        )
    if refusal := names.unlabelled(target, names.TARGET):
        raise refusal
    return await records.tenant(namespace), target


def _new_id() -> str:
    return secrets.token_hex(8)

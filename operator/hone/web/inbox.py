"""Gathers the inbox: what awaits review, what is running, and each target."""

from collections.abc import Mapping
from dataclasses import dataclass

from hone.api import names, operations
from hone.app.client.backend import Backend
from hone.profiles.profile import Profile
from hone.web.families import families, is_undone
from hone.web.paging import Page
from hone.web.resources import Activation, Proposal, Run, activations, version
from hone.web.site import Site


@dataclass(frozen=True)
class Listing:
    runs: list[Run]
    proposals: list[Proposal]
    activations: list[Activation]

    @property
    def version(self) -> str:
        return version(each.obj for each in (*self.runs, *self.proposals, *self.activations))


@dataclass(frozen=True)
class Target:
    name: str
    digest: str | None
    """None if the user may not read it."""
    write: Activation | None
    """Hone's latest."""


async def listing(backend: Backend) -> Listing:
    runs = map(Run.of, await backend.records.find(names.RUN, backend.namespace))
    proposals = map(Proposal.of, await backend.records.find(names.PROPOSAL, backend.namespace))
    newest = sorted(runs, key=lambda each: each.created, reverse=True)
    return Listing(newest, sorted(proposals, key=lambda each: each.created), await activations(backend))


async def gather(site: Site, backend: Backend, listed: Listing, query: Mapping[str, str]) -> dict[str, object]:
    waiting = [each for each in listed.proposals if each.state == "awaiting-review"]
    shown = {each.sealed.run_uid for each in waiting}
    return {
        "waiting": sorted(waiting, key=lambda each: bool(each.stale)),
        "running": [each for each in listed.runs if not each.status.outcome],
        "finished": Page([r for r in listed.runs if r.status.outcome and r.uid not in shown], query.get("page")),
        "states": _states(listed),
        "run_uids": {each.uid for each in listed.runs},
        "targets": await _targets(site, backend, listed),
        "applying": await site.ask(backend.applying_is_off()),
        "quarantine": await site.ask(backend.call(operations.QUARANTINED)),
    }


def _states(listed: Listing) -> dict[str, str]:
    written = families(listed.proposals, listed.activations)
    return {each.name: "undone" if is_undone(written[each.name]) else each.state for each in listed.proposals}


async def _targets(site: Site, backend: Backend, listed: Listing) -> list[Target]:
    writes = {w.status.target.uid: w for w in listed.activations if w.status.target and w.status.outcome == "applied"}
    found = await site.ask(backend.records.find(names.CONFIG_MAP, backend.namespace, {names.TARGET: "true"}))
    if found.value is not None:
        metadata = ((each["metadata"], Profile.of(each).digest) for each in found.value)
        return [Target(meta["name"], digest, writes.get(meta["uid"])) for meta, digest in metadata]
    # No role of Hone's can read ConfigMaps, so a target is known only from what names it.
    by_name = {each.status.target.name: each for each in writes.values() if each.status.target}
    known = {each.target for each in listed.runs if each.target} | by_name.keys()
    return [Target(name, None, by_name.get(name)) for name in sorted(known)]

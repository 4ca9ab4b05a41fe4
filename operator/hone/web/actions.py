"""What a person can do on a case's page, and why they cannot. The API server has the last word on rights."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from hone.api import names, operations
from hone.api.errors import BadOption, Outdated, WrongState
from hone.app.client import decisions
from hone.app.client.backend import Backend
from hone.app.client.suggestions import suggested
from hone.web.case import Case
from hone.web.resources import Activation, Proposal
from hone.web.site import Asked, Site

_OPEN_RUNS = 3
_NEEDS = {
    "review": ("reviewer", [("approve", "proposals"), ("patch", "proposals")]),
    "activate": ("activator", [("create", "activations"), ("activate", "activations")]),
    "revert": ("reverter", [("create", "activations")]),
    "open": ("exporter", [("create", "openings")]),
}


@dataclass(frozen=True)
class Obstacles:
    """Why each action is disabled; None if it is not."""

    review: str | None
    approve: str | None
    activate: str | None
    revert: str | None
    open: str | None


async def whole_diff(site: Site, backend: Backend, proposal: Proposal) -> Asked[str]:
    return await site.ask(decisions.whole_diff(backend, proposal.obj))


def unseen(diff: Asked[str]) -> str | None:
    """Say why a change cannot be approved if its diff is cut. An approval binds all of it, so all must be shown."""
    return f"Only the start of the change can be shown, so it cannot be approved here. {diff.why}" if diff.why else None


async def obstacles(site: Site, backend: Backend, case: Case, diff: Asked[str]) -> Obstacles:
    async def lacks(role: str, rights: list[tuple[str, str]]) -> str | None:
        if all(await asyncio.gather(*(backend.may(*each) for each in rights))):
            return None
        return f'You need the role hone-{role} in namespace "{backend.namespace}" for this. Ask an admin for it.'

    why = dict(zip(_NEEDS, await asyncio.gather(*(lacks(*each) for each in _NEEDS.values())), strict=True))
    stale = site.with_flags(case.proposal.stale or "", case.commands) if case.proposal else None
    drift = case.in_place.drift if case.in_place else None
    busy = "A write is under way." if case.writing else None
    return Obstacles(
        review=why["review"],
        approve=why["review"] or stale or unseen(diff),
        activate=why["activate"] or stale or busy,
        revert=why["revert"] or drift or busy,
        open=why["open"],
    )


async def perform(site: Site, backend: Backend, case: Case, form: Mapping[str, str]) -> str:
    """Do what a form asks, and return the id of the page's section that shows the result."""
    action, proposal = form.get("do", ""), case.proposal
    if action == "open" and form.get("run") == case.uid:
        sent = await backend.call(operations.OPEN_TASKS, proposal.name if proposal else case.name)
        tasks = [each async for each in sent]
        site.opened[case.uid] = tasks
        for uid in list(site.opened)[:-_OPEN_RUNS]:
            del site.opened[uid]
        return "tasks"
    if proposal is None or form.get("digest") != proposal.spec.digest:
        raise Outdated("What this page showed is no longer there, so nothing was done. Read it again.")
    if action == "revert":
        if case.in_place is None or form.get("activation") != case.in_place.name:
            raise Outdated("That write is no longer in place, so nothing was done.")
        await decisions.revert(backend, case.in_place.name, wait=False)
        return "live"
    if action in ("approve", "activate") and proposal.stale:
        raise Outdated(site.with_flags(proposal.stale, case.commands))
    if action == "approve" and (why := unseen(await whole_diff(site, backend, proposal))):
        raise WrongState(why)
    if action == "activate":
        metadata = {"generateName": f"{proposal.name}-", "namespace": backend.namespace}
        async with backend.deciding():
            await backend.records.create(names.activation(metadata, proposal=proposal.name))
        return "live"
    comment = form.get("comment", "").replace("\r\n", "\n").strip()
    if action in ("feedback", "request-changes") and not comment:
        raise BadOption("Write a comment first: it is what the next run, or the next reviewer, has to go on.")
    _, earlier = await decisions.review(
        backend, proposal.name, action, comment or None, wait=False, digest=form["digest"]
    )
    if earlier and earlier["status"].get("outcome") == "conflict" and proposal.status.activation:
        raise WrongState(site.with_flags(Activation.of(earlier).status.summary, suggested(earlier)))
    return "decide"

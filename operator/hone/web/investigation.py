"""Gathers what the page of one case shows."""

from collections.abc import Mapping

from hone.api import names
from hone.api.run import RunStatus
from hone.app.client.backend import Backend
from hone.present.criteria import Criteria
from hone.web import diffs, paging
from hone.web.actions import obstacles, unseen, whole_diff
from hone.web.advice import advise
from hone.web.case import Case
from hone.web.lineage import lineage, plot
from hone.web.site import Asked, Site


async def gather(site: Site, backend: Backend, case: Case, query: Mapping[str, str]) -> dict[str, object]:
    proposal, status = case.proposal, case.run.status if case.run else RunStatus()
    found = await backend.records.find(names.CANDIDATE, backend.namespace, {names.RUN_UID: case.uid})
    candidates = lineage(found)
    finalist = next((each for each in candidates if each.status.measurements.holdout), None)
    opened = site.opened.get(case.uid)
    whole = await whole_diff(site, backend, proposal) if proposal else Asked()
    measured = case.run.measured if case.run and not proposal else None
    criteria = proposal.change.results.criteria if proposal else measured.criteria if measured else Criteria([])
    return {
        "case": case,
        "status": status,
        "advice": advise(case, unseen(whole)),
        "criteria": criteria,
        "criteria_table": measured.criteria_table if measured else criteria.table,
        "findings": proposal.sealed.findings if proposal else status.findings,
        "diff": diffs.files(whole.value or proposal.sealed.diff) if proposal else [],
        "diff_is_cut": whole.why,
        "candidates": candidates,
        "finalist": finalist,
        "plot": plot(candidates),
        "tasks": None if opened is None else paging.tasks(opened, query),
        "obstacles": await obstacles(site, backend, case, whole) if proposal or finalist else None,
        "me": await backend.whoami() if proposal else "",
        "applying": await site.ask(backend.applying_is_off()) if proposal and not case.writes else Asked(),
    }

"""Gathers a target's page: what was written to it, what counts as better for it, and what people said."""

from collections.abc import Mapping
from dataclasses import dataclass

from hone.api import names, operations, yardstick
from hone.api.errors import NotFound, quote
from hone.app.client.backend import Backend
from hone.app.client.decisions import lookup
from hone.profiles.profile import Profile
from hone.web import diffs
from hone.web.families import families
from hone.web.inbox import Listing
from hone.web.paging import Page
from hone.web.resources import Activation, Proposal
from hone.web.site import Site


@dataclass(frozen=True)
class Step:
    activation: Activation
    proposal: Proposal | None
    """That of the change which it puts in or takes out."""

    @property
    def diff(self) -> list[diffs.File]:
        status = self.activation.status
        if self.proposal is None or status.outcome != "applied":
            return []
        return diffs.files(self.proposal.sealed.diff, reverse=status.effect == "revert")


async def gather(
    site: Site, backend: Backend, name: str, listed: Listing, query: Mapping[str, str]
) -> dict[str, object]:
    steps = [each for each in _steps(listed) if _target_of(each) == name]
    obj = await site.ask(lookup(backend, names.CONFIG_MAP, name))
    if not (obj.value or steps or any(each.target == name for each in listed.runs)):
        raise NotFound(f'There is no target {quote(name, 253)} in namespace "{backend.namespace}". {obj.why}')
    yardsticks = await site.ask(backend.call(operations.YARDSTICKS, name))
    feedback = await site.ask(backend.call(operations.FEEDBACK, name))
    return {
        "name": name,
        "profile": Profile.of(obj.value) if obj.value else None,
        "unreadable": obj.why,
        "history": Page(steps[::-1], query.get("page")),
        "yardsticks": yardsticks,
        "current": yardstick.current(yardsticks.value or []),
        "feedback": feedback,
        "said": Page((feedback.value or [])[::-1], query.get("said")),
    }


def _steps(listed: Listing) -> list[Step]:
    written = families(listed.proposals, listed.activations)
    origins = {each.name: proposal for proposal in listed.proposals for each in written[proposal.name]}
    return [Step(each, origins.get(each.name)) for each in listed.activations]


def _target_of(step: Step) -> str | None:
    target = step.activation.status.target or (step.proposal.sealed.target if step.proposal else None)
    return target.name if target else None

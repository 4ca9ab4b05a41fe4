"""A case: one run, its Proposal, and what was written for it. Either of the first two may be absent."""

from dataclasses import dataclass

from hone.api import names
from hone.app.client.backend import Backend
from hone.app.client.decisions import lookup, named
from hone.web.families import families
from hone.web.resources import Activation, Proposal, Run, activations, version


@dataclass(frozen=True)
class Case:
    name: str
    """The run's."""
    uid: str
    run: Run | None
    proposal: Proposal | None
    activations: list[Activation]
    """Those of the Proposal, their reverts, and the reverts of those. Oldest first."""

    @property
    def version(self) -> str:
        return version(each.obj for each in (self.run, self.proposal, *self.activations) if each)

    @property
    def commands(self) -> list[str]:
        return [command for each in (self.run, self.proposal, *self.activations) if each for command in each.commands]

    @property
    def target(self) -> str | None:
        return self.proposal.sealed.target.name if self.proposal else self.run.target if self.run else None

    @property
    def writes(self) -> list[Activation]:
        return [each for each in self.activations if each.status.outcome == "applied"]

    @property
    def in_place(self) -> Activation | None:
        """The write that a revert would undo."""
        standing = (each for each in self.writes if each.status.effect == "apply" and not each.status.reverted_by)
        return next(standing, None)

    @property
    def writing(self) -> bool:
        return any(each.status.outcome is None for each in self.activations)


async def of_run(backend: Backend, name: str) -> Case:
    run = Run.of(await named(backend, names.RUN, name))
    obj = await lookup(backend, names.PROPOSAL, run.status.proposal) if run.status.proposal else None
    proposal = Proposal.of(obj) if obj else None
    return Case(name, run.uid, run, proposal, await _family(backend, proposal) if proposal else [])


async def of_proposal(backend: Backend, name: str) -> Case:
    proposal = Proposal.of(await named(backend, names.PROPOSAL, name))
    sealed = proposal.sealed
    obj = await lookup(backend, names.RUN, sealed.run)
    run = Run.of(obj) if obj and obj["metadata"]["uid"] == sealed.run_uid else None
    return Case(sealed.run, sealed.run_uid, run, proposal, await _family(backend, proposal))


async def _family(backend: Backend, proposal: Proposal) -> list[Activation]:
    return families([proposal], await activations(backend))[proposal.name]

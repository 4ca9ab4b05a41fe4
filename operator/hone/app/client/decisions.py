"""Reviewing, reverting and deleting, for the command line and the library."""

import contextlib
from collections.abc import Callable

from hone.api import names, operations
from hone.api.base import is_name
from hone.api.errors import CUT, BadOption, NotFound, WrongState, found, quote
from hone.api.names import Object
from hone.api.objects import validate_update
from hone.api.proposal import ProposalSpec, ProposalStatus, Review
from hone.app.client import repeated_requests, reverts
from hone.app.client.apply import is_settled
from hone.app.client.backend import Backend
from hone.app.client.conflicts import retried
from hone.ports.records import Key, Refused


async def lookup(backend: Backend, kind: str, name: str) -> Object | None:
    return await backend.records.get(kind, backend.namespace, name) if is_name(name) else None


async def named(backend: Backend, kind: str, name: str) -> Object:
    if obj := await lookup(backend, kind, name):
        return obj
    missing = f'There is no {kind} {quote(name, 253)} in namespace "{backend.namespace}".'
    with contextlib.suppress(Refused):
        if kind == names.PROPOSAL and (run := await lookup(backend, names.RUN, name)):
            then = "To read its Proposal and decide:" if run["status"].get("proposal") else "To see how it stands:"
            raise NotFound(f"{missing} That is a run. {then}", f"hone show {name}")
    known = [each["metadata"]["name"] for each in await backend.records.find(kind, backend.namespace)]
    raise NotFound(f"{missing} {found(name, known)}")


async def require_executions(backend: Backend, name: str) -> None:
    """Refuse a name that is neither a run that executes its agent nor a Proposal."""
    run = await lookup(backend, names.RUN, name)
    if run and run["spec"].get("readOnly"):
        raise WrongState(
            f'"{name}" is read-only, so it ran nothing and has no receipts. Its findings:', f"hone show {name}"
        )
    if not run and not await lookup(backend, names.PROPOSAL, name):
        missing = f'There is no run or Proposal {quote(name, 253)} in namespace "{backend.namespace}".'
        raise NotFound(f"{missing} To list the runs:", "hone get runs")


async def proposal_or_run(backend: Backend, name: str) -> Object:
    """Find what a name stands for when it is verified or exported: a Proposal, a run's Proposal, or else the run."""
    if proposal := await lookup(backend, names.PROPOSAL, name):
        return proposal
    if run := await lookup(backend, names.RUN, name):
        made = run.get("status", {}).get("proposal")
        return (await lookup(backend, names.PROPOSAL, made) if made else None) or run
    kinds, missing = (names.RUN, names.PROPOSAL), f"There is no run or Proposal {quote(name, 253)}"
    known = [each["metadata"]["name"] for kind in kinds for each in await backend.records.find(kind, backend.namespace)]
    raise NotFound(f'{missing} in namespace "{backend.namespace}". {found(name, known)}')


async def whole_diff(backend: Backend, proposal: Object) -> str:
    """Return a Proposal's diff. The store is asked only if the Proposal's own copy was cut."""
    diff: str = proposal["spec"]["sealed"]["diff"]
    return await backend.call(operations.WHOLE_DIFF, proposal["metadata"]["name"]) if diff.endswith(CUT) else diff


def _copied(proposal: Object) -> bool:
    review = ProposalSpec.model_validate(proposal["spec"]).review
    return review is None or ProposalStatus.model_validate(proposal["status"]).has_copied(review)


async def review(
    backend: Backend,
    name: str,
    decision: str,
    comment: str | None,
    *,
    wait: bool = True,
    digest: str | None = None,
    outlast_canary: bool = False,
) -> tuple[Object, Object | None]:
    """Record a review, and return the Proposal with the Activation that an approval led to, if any.

    `digest` is that of what the reviewer saw. If the approval was used before, the Activation's outcome says whether
    the target still holds the change. The wait ends when a canary begins, unless `outlast_canary`.
    """
    async with backend.deciding():
        used = await _is_used(backend, await named(backend, names.PROPOSAL, name))
        fields = {"decision": decision, "reviewer": await backend.whoami(), "comment": comment, "digest": digest}
        proposal = await retried(f'Proposal "{name}"', lambda: _record(backend, name, fields))
        if not used and (wait or backend.local):
            proposal = await _acted_on(backend, proposal, is_settled if outlast_canary else reverts.is_settled_or_tried)
    if used:
        return proposal, await repeated_requests.of_approval(backend, proposal)
    if not ((wait or backend.local) and _writes_itself(proposal)):
        return proposal, None
    if activation := await lookup(backend, names.ACTIVATION, name):
        return proposal, await repeated_requests.checked(backend, activation)
    if proposal["status"].get("activation"):
        return proposal, await repeated_requests.of_approval(backend, proposal)
    return proposal, None


async def _is_used(backend: Backend, proposal: Object) -> bool:
    """Whether an Activation has used the approval. An interrupted one does not count: this command finishes it."""
    name = proposal["status"].get("activation")
    activation = await lookup(backend, names.ACTIVATION, name) if name else None
    return bool(name) and (activation is None or is_settled(activation))


def _writes_itself(proposal: Object) -> bool:
    spec = proposal["spec"]
    return bool(spec["review"]["decision"] == "approve" and spec["sealed"]["activation"]["mode"] != "manual")


async def _acted_on(backend: Backend, proposal: Object, done: Callable[[Object], bool]) -> Object:
    """Wait until the review is recorded and any Activation that follows is done, and return the Proposal."""
    key = Key.of(proposal)
    if not _writes_itself(proposal):
        return await backend.until(key, _copied)
    await backend.until(
        key, lambda obj: bool(obj["status"].get("activationRequested") or obj["status"].get("activation"))
    )
    if activation := await lookup(backend, names.ACTIVATION, key.name):
        await backend.until(Key.of(activation), done)
    return await named(backend, names.PROPOSAL, key.name)


def _repeats(wanted: Review, spec: ProposalSpec) -> bool:
    """Whether the same person has made this final decision already, perhaps with kubectl or with a comment."""
    made = spec.review
    if made is None or not made.final or wanted.comment not in (None, made.comment):
        return False
    return (wanted.decision, wanted.reviewer, wanted.digest) == (made.decision, made.reviewer, spec.digest)


async def _record(backend: Backend, name: str, fields: Object) -> Object:
    """Write the review that has these fields. Unless they give a digest, it is of the Proposal as it is now."""
    old = await backend.until(Key.of(await named(backend, names.PROPOSAL, name)), _copied)
    wanted = Review.parse(fields | ({"digest": old["spec"]["digest"]} if fields["digest"] is None else {}), "review")
    if _repeats(wanted, ProposalSpec.model_validate(old["spec"])):
        return old
    new = old | {"spec": old["spec"] | {"review": wanted.dump()}}
    validate_update(old, new)
    return await backend.records.replace(new)


async def revert(backend: Backend, what: str, *, wait: bool = True) -> Object:
    """Undo a change: an Activation's, or for configmap/NAME the latest, unless a revert has followed that."""
    kind, _, name = what.rpartition("/")
    async with backend.deciding(reverting=True):
        if kind.lower() in ("configmap", "configmaps", "cm"):
            return await reverts.by_target(backend, name, wait=wait)
        if kind.lower().partition(".")[0] not in ("", "activation", "activations"):
            raise BadOption(f"{quote(what)} cannot be reverted. Name an Activation, or configmap/NAME.")
        if not (await lookup(backend, names.ACTIVATION, name) or await reverts.was_made(backend, name)):
            await reverts.refuse_a_target(backend, name)
            await named(backend, names.ACTIVATION, name)
        return await reverts.by_name(backend, name, wait=wait)


async def delete(backend: Backend, kind: str, name: str) -> None:
    async def attempt() -> None:
        await backend.records.delete(await named(backend, kind, name))

    async with backend.changing():
        if kind == names.RUN and name and not await lookup(backend, kind, name) and await backend.finish_deleting(name):
            return
        await retried(f'{kind} "{name}"', attempt)

"""What clients read from the store, by the name of a resource in their own namespace."""

import asyncio
from collections.abc import Iterator

from hone.api import names
from hone.api.errors import BadInput
from hone.api.names import Object
from hone.api.observation import TraceSummary
from hone.api.reports import Verification
from hone.api.run import RunRequest, RunStatus
from hone.engine.proof.verify import run_of, verify
from hone.engine.runtime.run import Damaged, Run
from hone.engine.runtime.world import World
from hone.engine.sealing.inputs import Pending, gather_evidence
from hone.engine.sealing.trace_findings import whole_report
from hone.profiles.diff import unified


async def verification(namespace: str, proposal: str, world: World) -> Verification:
    return await verify(await proposal_named(namespace, proposal, world), world)


async def whole_diff(namespace: str, proposal: str, world: World) -> str:
    obj = await proposal_named(namespace, proposal, world)
    run = _stored(await run_of(obj, world), proposal)
    try:
        return unified(run.baseline, run.profile(obj["spec"]["sealed"]["candidateDigest"]))
    except Damaged as error:
        raise BadInput(str(error)) from None


async def receipts(namespace: str, name: str, world: World) -> Iterator[str]:
    return (await stored_run(namespace, name, world)).store.receipts()


async def stored_run(namespace: str, name: str, world: World) -> Run:
    """By its own name, or by that of its Proposal."""
    if run := await world.records.get(names.RUN, namespace, name):
        refuse_expired(run, world)
        return _stored(world.runs.get(run["metadata"]["uid"]), name)
    return _stored(await run_of(await proposal_named(namespace, name, world, "run or Proposal"), world), name)


async def observation(namespace: str, name: str, world: World) -> TraceSummary:
    """A run's evidence, read again: a run keeps only its findings."""
    run = await world.records.get(names.RUN, namespace, name)
    if run:
        refuse_expired(run, world)
    async with world.lock("seal"):
        gathered = run and await gather_evidence(namespace, RunRequest.parse(run["spec"], "spec"), world, Pending())
        if not gathered:
            raise BadInput(f'There is no run "{name}" with evidence in namespace "{namespace}".')
        return await asyncio.to_thread(whole_report, gathered, world.adapters.traces)


async def proposal_named(namespace: str, name: str, world: World, what: str = "Proposal") -> Object:
    obj = await world.records.get(names.PROPOSAL, namespace, name)
    if obj is None:
        raise BadInput(f'There is no {what} "{name}" in namespace "{namespace}". `hone get proposals` lists them.')
    return obj


def refuse_expired(run: Object, world: World) -> None:
    expired = RunStatus.model_validate(run.get("status", {})).condition(names.EXPIRED)
    if expired and not world.store.open(run["metadata"]["uid"]):
        raise BadInput(expired.message)


def _stored(run: Run | None, name: str) -> Run:
    if run is None:
        raise BadInput(
            f'The store holds nothing of "{name}" outside quarantine. `hone show {name}` says whether it ever started.'
        )
    return run

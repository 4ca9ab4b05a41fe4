"""What clients read from the store, by the name of a resource in their own namespace."""

import asyncio

from hone.api import names
from hone.api.errors import NotFound, NotSetUp, WrongState
from hone.api.names import Object
from hone.api.observation import TraceSummary
from hone.api.reports import Verification
from hone.api.run import RunRequest, RunStatus
from hone.engine.proof.verify import run_of, verify, verify_run
from hone.engine.runtime.locks import Locks
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.engine.sealing import turn
from hone.engine.sealing.inputs import Pending, Sources, gather_evidence
from hone.engine.sealing.trace_findings import whole_report
from hone.ports.adapters import Adapters
from hone.ports.records import Reader
from hone.ports.store import Store
from hone.profiles.diff import unified


async def verification(namespace: str, name: str, records: Reader, store: Store, runs: Runs) -> Verification:
    return await verified(await subject(namespace, name, records), records, store, runs)


async def subject(namespace: str, name: str, records: Reader) -> Object:
    """Find what a name stands for when it is verified or exported: a Proposal, a run's Proposal, or else the run."""
    if proposal := await records.get(names.PROPOSAL, namespace, name):
        return proposal
    run = await records.get(names.RUN, namespace, name)
    if run is None:
        return await proposal_named(namespace, name, records, "run or Proposal")
    made = run.get("status", {}).get("proposal")
    return (await records.get(names.PROPOSAL, namespace, made) if made else None) or run


async def verified(obj: Object, records: Reader, store: Store, runs: Runs) -> Verification:
    if obj["kind"] == names.PROPOSAL:
        return await verify(obj, records, runs)
    meta, status = obj["metadata"], RunStatus.model_validate(obj.get("status", {}))
    refuse_expired(obj, store)
    if status.outcome and not status.manifest:
        nothing = f'Run "{meta["name"]}" ran no task, so it has no records to export or verify. To see how it ended:'
        raise WrongState(nothing, f"hone show {meta['name']}")
    return await verify_run(_stored(runs.get(meta["uid"]), meta["name"]), status)


async def whole_diff(namespace: str, proposal: str, records: Reader, runs: Runs) -> str:
    obj = await proposal_named(namespace, proposal, records)
    run = _stored(await run_of(obj, records, runs), proposal)
    try:
        return unified(run.baseline, run.profile(obj["spec"]["sealed"]["candidateDigest"]))
    except Damaged as error:
        raise NotSetUp(str(error)) from None


async def stored_run(namespace: str, name: str, records: Reader, store: Store, runs: Runs) -> Run:
    """Find a run in the store, by its own name or by that of its Proposal."""
    if run := await records.get(names.RUN, namespace, name):
        refuse_expired(run, store)
        return _stored(runs.get(run["metadata"]["uid"]), name)
    return _stored(await run_of(await proposal_named(namespace, name, records, "run or Proposal"), records, runs), name)


async def observation(
    namespace: str, name: str, records: Reader, store: Store, adapters: Adapters, locks: Locks
) -> TraceSummary:
    """Summarize a run's evidence. It is read again, since a run keeps only its findings."""
    run = await records.get(names.RUN, namespace, name)
    if run:
        refuse_expired(run, store)
    spec = RunRequest.parse(run["spec"], "spec") if run else None
    if not (spec and spec.evidence):
        raise NotFound(f'There is no run "{name}" with evidence in namespace "{namespace}".')
    observing = RunRequest(read_only=True, evidence=spec.evidence, target=spec.target)
    async with turn.taken(namespace, observing, records, store, locks, Pending()) as pending:
        gathered = await gather_evidence(observing, await Sources.of(namespace, records, store, pending))
        assert gathered is not None
        return await asyncio.to_thread(whole_report, gathered, adapters.traces)


async def proposal_named(namespace: str, name: str, records: Reader, what: str = "Proposal") -> Object:
    obj = await records.get(names.PROPOSAL, namespace, name)
    if obj is None:
        raise NotFound(f'There is no {what} "{name}" in namespace "{namespace}". To list them:', "hone get proposals")
    return obj


def refuse_expired(run: Object, store: Store) -> None:
    expired = RunStatus.model_validate(run.get("status", {})).condition(names.EXPIRED)
    if expired and not store.open(run["metadata"]["uid"]):
        raise NotFound(expired.message)


def _stored(run: Run | None, name: str) -> Run:
    if run is None:
        raise NotFound(
            f'The store holds nothing of "{name}" outside quarantine. To see whether it ever started:',
            f"hone show {name}",
        )
    return run

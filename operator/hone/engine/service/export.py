"""Exports a Proposal as a patch to commit, and any finished run as a bundle. Neither leaves unless it verifies."""

from collections.abc import AsyncIterator

from hone.api import names
from hone.api.errors import BadInput, NotApproved, Outdated, TryLater
from hone.api.names import Object
from hone.api.proposal import ProposalSpec
from hone.engine.activation.authorization import Refusal, Wait, approved
from hone.engine.proof import bundle_write
from hone.engine.proof.deidentify import deidentified
from hone.engine.proof.verify import run_of
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.locks import Locks
from hone.engine.runtime.registry import Runs
from hone.engine.service import holdout_view, queries
from hone.engine.service.threaded import from_thread
from hone.engine.targets.write_journal import Journal, revert_key
from hone.ports.adapters import Adapters
from hone.ports.admission import Admission
from hone.ports.clock import Clock
from hone.ports.records import Records
from hone.ports.store import Store
from hone.profiles.patch import merge_patch
from hone.profiles.profile import Profile


async def patch(namespace: str, name: str, records: Records, runs: Runs, admission: Admission, clock: Clock) -> Object:
    """Return an approved change as a merge patch. It must pass the checks of a write, since it leads to one."""
    try:
        request = await approved(name, namespace, records, admission)
        await request.authorize(records, runs, clock)
    except Refusal as refusal:
        raise BadInput(refusal.why.message, refusal.why.command, reason=refusal.why.reason) from None
    except Wait:
        raise TryLater(f'The approval of Proposal "{name}" is not recorded yet. Try again in a moment.') from None
    sealed, run = request.spec.sealed, await run_of(request.proposal, records, runs)
    assert run is not None
    if sealed.activation.canary and not request.used_by:
        untried = f'Proposal "{name}" is approved only if it passes its canary. To see where it stands:'
        raise NotApproved(untried, f"hone show {name}")
    # By its bytes and not its UID: a GitOps tool may have made the ConfigMap again.
    target = await records.get(names.CONFIG_MAP, namespace, sealed.target.name)
    present = Profile.of(target).digest if target else None
    if present not in (sealed.base_digest, sealed.candidate_digest):
        raise Outdated(
            f'ConfigMap "{sealed.target.name}" is not as it was measured, so the patch would give a profile that '
            "was never measured. Run again on the present profile."
        )
    revert = await Journal(records, namespace).get(revert_key(request.key))
    if revert and revert.state == "applied" and present == sealed.base_digest:
        raise Outdated(f'Activation "{revert.intent.activation}" reverted this change. Run again.')
    return merge_patch(sealed.target.name, run.baseline, run.profile(sealed.candidate_digest))


async def zipped(
    namespace: str,
    name: str,
    records: Records,
    store: Store,
    runs: Runs,
    adapters: Adapters,
    locks: Locks,
    *,
    deidentify: bool,
) -> AsyncIterator[bytes]:
    """Return a bundle in pieces. Any refusal, and the record that held-back tasks were opened, precede the first."""
    obj = await queries.subject(namespace, name, records)
    # One at a time, which bounds memory.
    async with locks.named("export"):
        verification = await queries.verified(obj, records, store, runs)
        verification.require()
        claim = verification.result or ProposalSpec.model_validate(obj["spec"])
        run = runs.get(obj["metadata"]["uid"]) if verification.result else await run_of(obj, records, runs)
        assert run is not None
        if deidentify:
            contents = await in_thread(run, deidentified, claim, run, adapters)
        else:
            contents = bundle_write.of_run(obj["metadata"]["name"], claim, run)
            await holdout_view.record(run, records)
    return from_thread(bundle_write.zipped(contents), 1)

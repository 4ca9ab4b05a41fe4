"""Keeps a run from proposing a change that a reviewer has rejected, or that did harm in its canary.

The Proposals themselves are the record. A decided one outlasts its run, and a reviewer's label on it lifts the bar.
"""

import asyncio
import contextlib
import json

from hone.api import names
from hone.api.base import Gate
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus, Sealed
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.ports.records import Reader
from hone.profiles import checks
from hone.profiles.profile import Profile
from hone.profiles.rebase import Clash, rebased

_DOCUMENT = "rejected"
_FATES = {"rejected": "which a reviewer rejected", "stopped": "whose canary did harm"}


def are_known(run: Run) -> bool:
    return run.store.document(_DOCUMENT, "") is not None


async def binding(records: Reader, namespace: str, target: str) -> list[Object]:
    """List a target's Proposals, apart from those whose fate a reviewer has lifted."""
    return [
        each
        for each in await records.find(names.PROPOSAL, namespace)
        if each["spec"]["sealed"]["target"]["name"] == target and names.label(each, names.RECONSIDER) != "true"
    ]


async def read(run: Run, records: Reader, runs: Runs) -> None:
    """Work out which profiles would repeat a rejected change to the run's target, and keep that for `gate`."""
    barred: dict[str, str] = {}
    for obj in await binding(records, run.ref.namespace, run.manifest.target.name):
        spec, name = ProposalSpec.model_validate(obj["spec"]), obj["metadata"]["name"]
        if fate := _FATES.get(ProposalStatus.model_validate(obj.get("status", {})).state_after(spec.review)):
            earlier = runs.get(spec.sealed.run_uid)
            own = earlier if earlier and earlier.ref.tenant == run.ref.tenant else None
            message = f'This is the change of Proposal "{name}", {fate}. To allow it again, {_way_out(run, name)}.'
            barred |= dict.fromkeys(await asyncio.to_thread(_repeats, spec.sealed, own, run.baseline), message)
    with run.transaction():
        run.store.put_document(_DOCUMENT, "", json.dumps(barred))


def gate(run: Run, digest: str) -> Gate | None:
    """Return the gate that this profile fails, or None if it repeats no rejected change."""
    message = json.loads(run.store.document(_DOCUMENT, "") or "{}").get(digest)
    return checks.gate("rejection", message, "") if message else None


def _way_out(run: Run, proposal: str) -> str:
    if not run.settings.clustered:
        return f"delete that Proposal with `hone delete proposal {proposal}`"
    return f"a reviewer can run `kubectl label proposal {proposal} {names.RECONSIDER}=true -n {run.ref.namespace}`"


def _repeats(sealed: Sealed, earlier: Run | None, baseline: Profile) -> set[str]:
    """Return the digests that the change gives today: with the same bytes in its keys, and with the same edits."""
    digests = {sealed.candidate_digest}
    # Without its bytes, only the very same profile can be recognized.
    with contextlib.suppress(Damaged, Clash):
        if earlier:
            changed = earlier.profile(sealed.candidate_digest)
            digests.add(baseline.restore(earlier.baseline.changed_keys(changed), changed).digest)
            digests.add(baseline.apply(rebased(earlier.baseline, changed, baseline)).digest)
    return digests

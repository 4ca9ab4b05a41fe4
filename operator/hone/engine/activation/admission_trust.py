"""Tells what the admission policies checked from what was written while they were absent.

Only admission knows who made a request. So a review, an Activation or a backup counts only if the policy that checks
it has been in force, without a break, since before it was written.
"""

from datetime import datetime

from hone.api import names
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.engine.targets.write_journal import JournalEntry, apply_key
from hone.ports.admission import ACTIVATIONS, JOURNAL, PROPOSALS, Admission
from hone.ports.clock import Clock
from hone.ports.records import Reader

RESTORE = "If the policies are missing, run helm upgrade to restore them. To check them:"


def _made_after(obj: Object, since: datetime | None) -> bool:
    return since is not None and datetime.fromisoformat(obj["metadata"]["creationTimestamp"]) >= since


async def note_undecided(proposal: Object, status: ProposalStatus, admission: Admission, clock: Clock) -> bool:
    """Record that a Proposal older than the policy was still undecided under it, and return whether reviews count.

    The status is written only if the Proposal has not changed since it was read, so a later review met the policy.
    """
    since = await admission.since(PROPOSALS, fresh=False)
    if _made_after(proposal, since):
        return True
    if since is None or since > clock.now():
        return False
    status.undecided_under = since.isoformat()
    return True


async def decision(proposal: Object, spec: ProposalSpec, status: ProposalStatus, admission: Admission) -> bool:
    """Whether the Proposal's final review is known to be by the reviewer that it names."""
    assert spec.review is not None
    recorded = status.has_copied(spec.review)
    since = await admission.since(PROPOSALS, fresh=not recorded)
    if since is None:
        return recorded
    # One that was recorded under earlier policies was checked then.
    earlier = recorded and datetime.fromisoformat(status.reviews[-1].time) < since
    return earlier or _made_after(proposal, since) or status.undecided_under == since.isoformat()


async def activation(obj: Object, admission: Admission) -> bool:
    """Whether an Activation's creator is known to have had the right to apply a change."""
    return _made_after(obj, await admission.since(ACTIVATIONS))


async def backup(entry: JournalEntry, records: Reader, admission: Admission) -> bool:
    """Whether a backup is known to be genuine, when there is no Activation to compare it with."""
    if _made_after(entry.obj, await admission.since(JOURNAL)):
        return True
    proposals = await records.find(names.PROPOSAL, entry.obj["metadata"]["namespace"])
    return any(_describes(each, entry) for each in proposals)


def _describes(proposal: Object, entry: JournalEntry) -> bool:
    """Whether the Proposal vouches for the entry: its status, which only the operator writes, shows that write."""
    spec, intent = ProposalSpec.model_validate(proposal["spec"]), entry.intent
    sealed, used_by = spec.sealed, proposal.get("status", {}).get("activation")
    return (
        (apply_key(spec.digest), used_by) == (intent.key, intent.activation)
        and (sealed.target, sealed.base_digest, sealed.restart) == (intent.target, intent.before_digest, intent.restart)
        and {each.key for each in sealed.changes} == {each.key for each in intent.written}
    )

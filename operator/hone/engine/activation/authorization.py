"""Works out which write an Activation asks for, and whether it is allowed."""

import asyncio
from typing import Protocol

from hone.api import names
from hone.api.activation import ActivationOutcome, ActivationSpec, ActivationStatus, Effect
from hone.api.base import TargetRef
from hone.api.errors import found, quote
from hone.api.live import Workload
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.api.reasons import Reason, Why
from hone.engine.activation import admission_trust
from hone.engine.proof.verify import run_of, verify
from hone.engine.runtime.registry import Runs
from hone.engine.search import rejections
from hone.engine.targets import deployed_agent
from hone.engine.targets.write_journal import Journal, JournalEntry, apply_key, backup_name, revert_key
from hone.ports.admission import Admission
from hone.ports.clock import Clock
from hone.ports.records import Key, Reader
from hone.profiles.checks import content_gate
from hone.profiles.profile import Profile
from hone.wire.canonical import short

OUTCOMES: dict[Reason, ActivationOutcome] = {
    "Written": "applied",
    "Restored": "applied",
    "AlreadyWritten": "already-applied",
    "WriteInterrupted": "indeterminate",
    "ApprovalExpired": "expired",
    "TargetChanged": "conflict",
    "AgentChanged": "conflict",
    "ApplyingOff": "unsupported",
    "NotLabelled": "unsupported",
    "TargetImmutable": "unsupported",
    "CanaryWorse": "stopped",
    "CanaryCrashed": "stopped",
    "CanaryTimedOut": "timed-out",
    "CanaryAborted": "aborted",
    "WriteAborted": "aborted",
    "NothingWritten": "aborted",
}
"""The outcome that each reason gives. Any other reason gives "failed"."""
RETRY_SECONDS = 5.0
"""How long to wait for the store, or for the API server to accept what it has refused."""


class Refusal(Exception):
    """A refused write. Nothing is written, and the Activation ends with the outcome that goes with this reason."""

    def __init__(self, reason: Reason, message: str, command: str | None = None) -> None:
        self.why, self.outcome = Why(reason, message, command), OUTCOMES.get(reason, "failed")
        super().__init__(str(self.why))


class Wait(Exception):
    """Another reconciler has to act first, or time has to pass."""

    def __init__(self, seconds: float = 0.1, on: Key | None = None) -> None:
        self.seconds, self.on = seconds, on


class Blocked(Wait):
    """A wait that may be long, so the Activation's status shows its reason."""

    def __init__(self, reason: str, message: str, command: str | None = None) -> None:
        super().__init__(RETRY_SECONDS)
        self.reason, self.message, self.command = reason, message, command


class WriteRequest(Protocol):
    key: str
    effect: Effect
    target: TargetRef
    restart: list[Workload]
    used_by: str | None
    """The Activation that is recorded, outside the journal, as having made this write."""

    async def authorize(self, records: Reader, runs: Runs, clock: Clock) -> None:
        """Raise Refusal unless the write may be made now."""

    async def check_canary(self, records: Reader) -> None:
        """Raise Refusal if a canary has to come first. The caller holds the target's lock."""

    def result(self, current: Profile) -> Profile:
        """What to write over `current`. Raises Refusal if that is not what was expected."""


class Apply(WriteRequest):
    def __init__(self, proposal: Object, spec: ProposalSpec, status: ProposalStatus) -> None:
        self.key, self.effect, self.used_by = apply_key(spec.digest), "apply", status.activation
        self.target, self.restart = spec.sealed.target, spec.sealed.restart
        self.proposal, self.spec, self.status = proposal, spec, status
        self.measured: Profile | None = None
        self.tried = self.promoted = False
        """Whether this Activation's own canary passed, and whether it asks to do without a verdict."""

    async def authorize(self, records: Reader, runs: Runs, clock: Clock) -> None:
        sealed, approved_at = self.spec.sealed, self.status.reviews[-1].time
        if self.status.has_expired(sealed, clock.now()):
            lifetime = sealed.activation.expires_after
            raise Refusal(
                "ApprovalExpired",
                f"The approval of {approved_at} was good for {lifetime}. Run again, and approve the new Proposal.",
            )
        for other in await rejections.binding(records, self.proposal["metadata"]["namespace"], self.target.name):
            if other["spec"]["sealed"]["candidateDigest"] == sealed.candidate_digest:
                _refuse_if_stopped(other)
        if moved := await deployed_agent.moved(sealed, self.proposal["metadata"]["namespace"], records):
            words = moved.message.removesuffix(f" {moved.command}") if moved.command else moved.message
            raise Refusal("AgentChanged", f"Nothing was written. {words}", moved.command)
        run, verification = await run_of(self.proposal, records, runs), await verify(self.proposal, records, runs)
        if run is None or not verification.verified:
            raise Refusal("Unverified", f"The Proposal does not verify. {verification.fault} Run again.")
        measured = run.profile(sealed.candidate_digest)
        content = await asyncio.to_thread(content_gate, run.baseline, measured)
        if content.result != "passed":
            raise Refusal("ContentRefused", f"The content policy refuses it. {content.message}")
        self.measured = measured

    async def check_canary(self, records: Reader) -> None:
        if self.tried or not (self.promoted or self.spec.sealed.activation.canary):
            return
        # Read again, since the canary may have been stopped while this waited for the lock.
        now = await records.get(*Key.of(self.proposal)) or {}
        if not (self.promoted and now.get("status", {}).get("canary", {}).get("state") in ("running", "timed-out")):
            raise Refusal(
                "NothingToPromote",
                f'Proposal "{self.proposal["metadata"]["name"]}" has no canary that is running or has timed out, '
                "so nothing was written. Create an Activation without promote.",
            )

    def result(self, current: Profile) -> Profile:
        self.expect(current)
        assert self.measured is not None
        return self.measured

    def expect(self, current: Profile) -> None:
        base = self.spec.sealed.base_digest
        if current.digest != base:
            raise Refusal(
                "TargetChanged",
                f'ConfigMap "{self.target.name}" has changed since it was measured ({short(base)}, now '
                f"{short(current.digest)}), so nothing was written. Run again on the present profile.",
            )


class Revert(WriteRequest):
    def __init__(self, reverted: JournalEntry, effect: Effect, used_by: str | None) -> None:
        self.key, self.effect, self.used_by = revert_key(reverted.intent.key), effect, used_by
        self.target, self.restart = reverted.intent.target, reverted.intent.restart
        self.reverted = reverted

    async def check_canary(self, records: Reader) -> None:
        """A revert has none."""

    async def authorize(self, records: Reader, runs: Runs, clock: Clock) -> None:
        if self.reverted.prior.digest != self.reverted.intent.before_digest:
            raise Refusal(
                "BackupUnusable",
                f'ConfigMap "{backup_name(self.reverted.intent.key)}" no longer holds the prior bytes.',
            )

    def result(self, current: Profile) -> Profile:
        intent = self.reverted.intent
        if moved := [each.key for each in intent.written if current.key_digest(each.key) != each.digest]:
            raise Refusal(
                "TargetChanged",
                f'{quote(moved[0])} in ConfigMap "{self.target.name}" is no longer as "{intent.activation}" left it, '
                "so nothing was written. Revert later Activations first, "
                f'or copy the prior bytes from ConfigMap "{backup_name(intent.key)}".',
            )
        return current.restore([each.key for each in intent.written], self.reverted.prior)


async def resolve(activation: Object, records: Reader, admission: Admission) -> WriteRequest:
    spec, namespace = ActivationSpec.model_validate(activation["spec"]), activation["metadata"]["namespace"]
    request: WriteRequest
    if spec.proposal:
        request = await approved(spec.proposal, namespace, records, admission)
        request.promoted = bool(spec.promote)
    else:
        request = await _revert(spec.revert or "", activation, records, admission)
    # Whoever may create an Activation may take a change out, so that needs no policy.
    if request.effect == "apply" and not await admission_trust.activation(activation, admission):
        raise Refusal(
            "AdmissionAbsent",
            "Hone's admission policies have not been in force ever since this Activation was made, so its creator's "
            f"right to apply is not known, and nothing was written. Create another. {admission_trust.RESTORE}",
            "hone doctor",
        )
    return request


async def approved(name: str, namespace: str, records: Reader, admission: Admission) -> Apply:
    proposal = await records.get(names.PROPOSAL, namespace, name)
    if proposal is None:
        known = [each["metadata"]["name"] for each in await records.find(names.PROPOSAL, namespace)]
        raise Refusal("NotFound", f'Proposal "{name}" does not exist. {found(name, known)}')
    spec = ProposalSpec.model_validate(proposal["spec"])
    status = ProposalStatus.model_validate(proposal.get("status", {}))
    if spec.review is None or not spec.review.final:
        raise Refusal(
            "NotApproved",
            f'Proposal "{name}" is not approved. Approve it, then create another Activation. To review it:',
            f"hone show {name}",
        )
    if spec.review.decision != "approve":
        raise Refusal(
            "NotApproved", f'Proposal "{name}" is not approved: its final decision is {spec.review.decision}.'
        )
    _refuse_if_stopped(proposal)
    # The Proposal's reconciler records the review, or withdraws one that admission did not check.
    if not status.has_copied(spec.review):
        raise Wait
    if not status.activation and not await admission_trust.decision(proposal, spec, status, admission):
        raise Refusal(
            "AdmissionAbsent", f'The approval of Proposal "{name}" was not checked by admission. Review it again.'
        )
    return Apply(proposal, spec, status)


async def asked_to_abort(activation: Object, records: Reader) -> str | None:
    """Name an unfinished revert of this Activation, if there is one."""
    meta = activation["metadata"]
    for each in await records.find(names.ACTIVATION, meta["namespace"]):
        if each["spec"].get("revert") == meta["name"] and "outcome" not in each["status"]:
            return str(each["metadata"]["name"])
    return None


def _refuse_if_stopped(proposal: Object) -> None:
    status = ProposalStatus.model_validate(proposal.get("status", {}))
    if status.canary and status.state == "stopped":
        raise Refusal(
            "CanaryCrashed" if status.canary.reason_code == "CanaryCrashed" else "CanaryWorse",
            f'The canary of Activation "{status.canary.activation}" showed that the change of Proposal '
            f'"{proposal["metadata"]["name"]}" does harm, so it is not written. Run again with another change.',
        )


async def _revert(name: str, activation: Object, records: Reader, admission: Admission) -> Revert:
    namespace = activation["metadata"]["namespace"]
    journal, reverted = Journal(records, namespace), await records.get(names.ACTIVATION, namespace, name)
    if reverted is None:
        absent = f'Activation "{name}" does not exist.'
        return await _revert_deleted(name, journal, absent, records, admission)
    status = ActivationStatus.model_validate(reverted.get("status", {}))
    # Admission asks for the activator role to revert a revert, but could not see one that was made later.
    # Undoing an apply takes no such role, so it does not depend on the clock, which may have been set back.
    later = reverted["metadata"]["creationTimestamp"] > activation["metadata"]["creationTimestamp"]
    if reverted["spec"].get("revert") and (later or status.outcome is None):
        raise Refusal(
            "NothingToRevert", f'Activation "{name}" had not finished when this one was made. Create the revert again.'
        )
    if status.outcome is None:
        raise Wait(on=Key.of(reverted))
    if status.reason_code == "WriteAborted":
        raise Refusal("NothingWritten", f'Activation "{name}" is aborted, and the target was not written.')
    if status.outcome == "aborted" and status.canary:
        raise Refusal(
            "NothingWritten", f'The canary of Activation "{name}" is aborted, and the target was not written.'
        )
    if status.outcome not in ("applied", "indeterminate") or not status.written:
        # It may have been deleted and made again, as a GitOps tool would.
        idle = f'Activation "{name}" wrote nothing (its outcome is {status.outcome}), so there is nothing to revert.'
        if status.outcome == "already-applied" and (made := await journal.get(status.idempotency_key or "")):
            idle += f' Activation "{made.intent.activation}" made that write.'
        return await _revert_deleted(name, journal, idle, records, admission, status.idempotency_key or "")
    entry = await journal.get(status.idempotency_key or "")
    if entry is None and (too_new := await journal.too_new(status.idempotency_key or "")):
        raise Refusal("BackupUnusable", too_new)
    if entry is None or not _is_as_recorded(entry, status):
        raise Refusal(
            "BackupUnusable",
            f'ConfigMap "{status.backup}", which held the prior bytes, is gone or was replaced. Restore it first.',
        )
    return Revert(entry, "apply" if status.effect == "revert" else "revert", status.reverted_by)


def _is_as_recorded(entry: JournalEntry, status: ActivationStatus) -> bool:
    """Whether a backup agrees with the status, which only the operator writes, in all that a revert takes from it."""
    intent, rolled = entry.intent, [Workload(kind=each.kind, name=each.name) for each in status.restarts]
    return (
        (intent.key, intent.target) == (status.idempotency_key, status.target)
        and (intent.before_digest, intent.written) == (status.before_digest, status.written)
        and (intent.restart == rolled or status.outcome == "indeterminate")
    )


async def _revert_deleted(
    name: str, journal: Journal, otherwise: str, records: Reader, admission: Admission, key: str | None = None
) -> Revert:
    """Build the revert of a deleted Activation's latest write in the journal, with this key if one is given."""
    entries = [each for each in await journal.entries() if each.intent.activation == name]
    entries = [each for each in entries if key in (None, each.intent.key)]
    if not entries:
        raise Refusal("NothingToRevert", f"{otherwise} To list the Activations:", "hone get activations")
    # Nor could admission see that a deleted Activation was a revert.
    if entries[-1].intent.effect != "apply":
        raise Refusal("NothingToRevert", f'The revert "{name}" was deleted, so it cannot be undone. Run again.')
    if not await admission_trust.backup(entries[-1], records, admission):
        backup = entries[-1].obj["metadata"]["name"]
        raise Refusal(
            "AdmissionAbsent",
            f'Hone\'s admission policies have not been in force ever since ConfigMap "{backup}" '
            "was made, and no Activation or Proposal vouches for it. If you trust it, copy the prior bytes from it.",
        )
    return Revert(entries[-1], "revert", None)

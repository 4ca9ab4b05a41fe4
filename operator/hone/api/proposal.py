"""Proposal: a candidate that passed every gate, with its figures, awaiting a person."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Count, Digest, Gate, Message, Model, Name, Rule, Status, TargetRef, Time, Word, seconds
from hone.api.canary import CanaryRecord
from hone.api.diff_part import WholeDiff
from hone.api.figures import Figures
from hone.api.findings import FINDINGS, Coverage, Finding
from hone.api.live import WORKLOADS, DeployedAgent, Live, SealedEndpoint, Workload
from hone.api.reversal import Reversal
from hone.api.run import ActivationPolicy
from hone.api.yardstick import Cue

Decision = Literal["approve", "reject", "request-changes", "feedback"]
ProposalState = Literal[
    "awaiting-review", "approved", "rejected", "changes-requested", "activated", "reverted", "stopped",
]  # fmt: skip

DIFF_LENGTH = 65536
REVIEWS_KEPT = 50
FINAL = "this Proposal has a final decision, which cannot change"
WRONG_DIGEST = "review.digest is not this Proposal's digest"
_DECIDED: dict[str, ProposalState] = {
    "approve": "approved",
    "reject": "rejected",
    "request-changes": "changes-requested",
}


class KeyChange(Model):
    key: Word
    """The key."""
    surface: Word
    """Its surface."""
    change: Literal["added", "changed", "removed"]
    """What happens to it."""
    added: Count
    """Lines added."""
    removed: Count
    """Lines removed."""


class Sealed(Model):
    run: Name
    """The run that made it."""
    run_uid: Word
    """That run's UID."""
    manifest: Digest
    """The digest of the run's sealed manifest."""
    candidate: Name
    """The Candidate."""
    generator: Word
    """The generator that found it."""
    rationale: Message = ""
    """Why, in the generator's words."""
    findings: Annotated[list[Finding], Field(max_length=FINDINGS)] = []
    """What the run's traces and feedback suggested. Only `evidence` shows that the change helps."""
    coverage: Coverage = "uncaptured"
    """How much of what happened the traces and feedback show; uncaptured if the run named none."""
    yardstick: Cue | None = None
    """What counted as better for the target when the run was sealed. It gates nothing."""
    target: TargetRef
    """The ConfigMap that would change."""
    base_digest: Digest
    """The profile that it was measured against, and the only one that it can be written over."""
    candidate_digest: Digest
    """The profile that was measured, and would be written."""
    changes: Annotated[list[KeyChange], Field(max_length=500)]
    """The keys that change."""
    diff: Annotated[str, Field(max_length=DIFF_LENGTH)]
    """A unified diff. A long one is cut with a mark; status.wholeDiff and `hone show NAME --diff` have all of it."""
    gates: Annotated[list[Gate], Field(max_length=20)]
    """Every gate that applied."""
    warnings: Annotated[list[Message], Field(max_length=10)] = []
    """What passed the gates, but a reviewer should know."""
    evidence: Figures
    """The figures that were measured."""
    activation: ActivationPolicy
    """What follows approval."""
    restart: Annotated[list[Workload], Field(max_length=WORKLOADS)] = []
    """The workloads that are rolled after the write."""
    live: Live | None = None
    """How the change is then measured, and whether a regression reverts it."""
    deployed_agent: DeployedAgent = DeployedAgent()
    """Whether the agent that was measured is known to be the one that is deployed."""
    endpoints: Annotated[list[SealedEndpoint], Field(max_length=16)] = []
    """Where its models were served."""


class Review(Model):
    decision: Decision
    """The reviewer's decision. All but feedback are final."""
    reviewer: Annotated[str, Field(min_length=1, max_length=512)]
    """Your user name, as `kubectl auth whoami` prints it."""
    comment: Message | None = None
    """Free text."""
    digest: Digest | None = None
    """The digest of what was reviewed. If given, it must be spec.digest."""

    @property
    def final(self) -> bool:
        return self.decision != "feedback"


class ProposalSpec(Model):
    sealed: Sealed
    """What is proposed. It cannot change."""
    digest: Digest
    """The digest of sealed. The Proposal's name ends in its first 12 characters."""
    review: Review | None = None
    """The latest review."""

    rules = (
        Rule("self.sealed == oldSelf.sealed && self.digest == oldSelf.digest", "sealed and digest cannot change"),
        Rule(
            "!has(oldSelf.review) || oldSelf.review.decision == 'feedback'"
            " || (has(self.review) && self.review == oldSelf.review)",
            FINAL,
        ),
        Rule("!has(oldSelf.review) || has(self.review)", "a review cannot be removed"),
        Rule("!has(self.review) || !has(self.review.digest) || self.review.digest == self.digest", WRONG_DIGEST),
    )


class RecordedReview(Review):
    time: Time
    """When the operator saw it. An approval expires from then."""


class ProposalStatus(Status):
    state: ProposalState | None = None
    """Where it stands. reverted: its write is undone now. stopped: it was approved, but its canary did harm."""
    reviews: Annotated[list[RecordedReview], Field(max_length=REVIEWS_KEPT)] = []
    """The latest 50 reviews, oldest first."""
    undecided_under: Word | None = None
    """For a Proposal older than the admission policy: the start of the policy under which it was seen undecided."""
    activation_requested: bool = False
    """Whether the automatic Activation was created. It is not created twice."""
    activation: Name | None = None
    """The Activation that used the approval."""
    reversal: Reversal | None = None
    """Whether that write is undone now. It is absent until the first revert."""
    whole_diff: WholeDiff | None = None
    """Where to read the diff on a cluster, if sealed.diff is cut or holds control characters."""
    canary: CanaryRecord | None = None
    """Its latest canary. This outlasts the Activation that ran it."""

    def has_copied(self, review: Review) -> bool:
        return bool(self.reviews) and self.reviews[-1].model_dump(exclude={"time"}) == review.model_dump()

    def has_expired(self, sealed: Sealed, now: datetime) -> bool:
        """Whether its latest review, an approval, is too old to be used."""
        age = now - datetime.fromisoformat(self.reviews[-1].time)
        return age.total_seconds() > seconds(sealed.activation.expires_after)

    def state_after(self, review: Review | None) -> ProposalState:
        """How far the Proposal has got, if that is its latest review. A revert does not take it back."""
        if self.canary and self.canary.state == "stopped" and not self.activation:
            return "stopped"
        return "activated" if self.activation else _DECIDED.get(review.decision if review else "", "awaiting-review")

"""Activation: one write to a target, or the reason why there was none."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from hone.api.base import Count, Digest, Model, Name, Rule, Ruled, Status, TargetRef, Time, Word, exactly_one
from hone.api.canary import CanaryStatus
from hone.api.live import WORKLOADS, LiveStatus, Restart
from hone.api.reversal import Reversal
from hone.wire import limits

ActivationOutcome = Literal[
    "applied", "already-applied", "conflict", "expired", "unsupported", "failed", "indeterminate",
    "stopped", "timed-out", "aborted",
]  # fmt: skip
Effect = Literal["apply", "revert"]
Owed = Literal["outcome", "rollout-failure", "regression", "yardstick", "looks"]


class ActivationSpec(Ruled):
    proposal: Name | None = None
    """An approved Proposal to write."""
    revert: Name | None = None
    """An applied Activation to undo, or one whose canary is to be aborted."""
    promote: bool | None = None
    """Write the Proposal although its canary has no verdict: it is still running, or has timed out."""

    rules = (
        exactly_one("proposal", "revert"),
        Rule(
            "!has(self.promote) || has(self.proposal)",
            "promote goes only with proposal",
            lambda spec: spec.promote is None or spec.proposal,
        ),
        Rule("self == oldSelf", "an Activation's spec cannot change"),
    )


class Written(Model):
    key: Word
    """A key that the write changed."""
    digest: Digest | None = None
    """The digest of what it left there; absent if it removed the key."""


class ActivationStatus(Status):
    outcome: ActivationOutcome | None = None
    """What became of it. It never changes once set."""
    reason_code: Word | None = None
    """Why it ended so, as a code in PascalCase."""
    effect: Effect | None = None
    """Whether it puts a change in or takes one out. Reverting a revert is an apply."""
    target: TargetRef | None = None
    """The ConfigMap."""
    idempotency_key: Word | None = None
    """The same for every Activation of one approval, or of one revert."""
    attempts: Count | None = None
    """How many times the operator set out to write. It wrote once at most."""
    before_digest: Digest | None = None
    """The profile before the write."""
    after_digest: Digest | None = None
    """The profile after it."""
    backup: Name | None = None
    """The immutable ConfigMap that holds the prior bytes. A revert needs it."""
    written: Annotated[list[Written], Field(max_length=limits.CHANGED_KEYS)] = []
    """The keys that it wrote."""
    finished_at: Time | None = None
    """When the outcome was recorded."""
    reverted_by: Name | None = None
    """The Activation that undid it. It stays, even if that is reverted in turn."""
    reversal: Reversal | None = None
    """Whether its write is undone now. It is absent until the first revert."""
    canary: CanaryStatus | None = None
    """The trial on a share of real traffic that comes before the write, if its Proposal asks for one."""
    restarts: Annotated[list[Restart], Field(max_length=WORKLOADS)] = []
    """The workloads that it rolls."""
    live: LiveStatus | None = None
    """What the change did in production, if its Proposal says how to measure that, or its rollout failed."""
    owed: Annotated[list[Owed], Field(max_length=len(get_args(Owed)))] = []
    """What the store has yet to take: a notification, a yardstick entry, or the reset of the count of looks."""

    @property
    def bad_news(self) -> str | None:
        """The failed rollout, regression or revert that every view of the change mentions first, if any."""
        if self.outcome == "stopped":
            return "it did harm in its canary, and was not written"
        if self.live and self.live.verdict == "regressed":
            harm = "its rollout failed" if self.live.type == "rollout" else "it regressed"
        else:
            harm = "its rollout failed" if any(each.broken for each in self.restarts) else ""
        return " and ".join(filter(None, [harm, self.reverted_by and "it was reverted"])) or None

"""A Proposal in words: its state, its results, what to beware of, and what an approval sets in motion."""

from dataclasses import dataclass

from hone.api.findings import REVIEW_RULE, Finding
from hone.api.proposal import ProposalStatus, Sealed
from hone.present.numbers import level
from hone.present.results import Results, unscored

UNASKED = "reverts it without asking"
"""The words for an automatic revert, which a view may emphasize."""
_NO_SAFETY_DROP = "No regression is confirmed on "
_NETWORK = {
    "enforced": "",
    "open": "The cluster did not enforce NetworkPolicy, so the agent could reach anything.",
    "none": "The agent ran with no isolation (--local), so it could have read the answers.",
}


@dataclass(frozen=True)
class Change:
    """What every view of a Proposal says."""

    sealed: Sealed
    status: ProposalStatus

    @property
    def state(self) -> str:
        return (self.status.state or "awaiting-review").replace("-", " ")

    @property
    def results(self) -> Results:
        return Results(self.sealed.evidence)

    def said_by(self, gate: str) -> list[str]:
        """Return the message of the gate with this name, if the Proposal has one."""
        return [each.message for each in self.sealed.gates if each.name == gate and each.message]

    @property
    def cautions(self) -> list[str]:
        """What a reviewer should know before trusting the figures."""
        return self.cautioned(differences=True)

    def cautioned(self, *, differences: bool) -> list[str]:
        """The cautions, for a view that may list apart how the agent differed from the deployed one."""
        sealed, figures, held = self.sealed, self.sealed.evidence, self.sealed.evidence.holdout
        # The tag's mean can hide a safety task that scored lower, so the gate's reason for passing it is given too.
        lower = any(each.name == "safety" and each.delta < 0 for each in figures.tags)
        found = [each for each in self.said_by("safety") if lower or not each.startswith(_NO_SAFETY_DROP)]
        found += [self.results.seen, *sealed.warnings, sealed.deployed_agent.message]
        found += sealed.deployed_agent.differences if differences else []
        if (stale := self.status.condition("Stale")) and stale.status == "True":
            found.append(f"Stale: {stale.message}")
        if held.unavailable:
            found.append(unscored(held))
        if held.looks > 1:
            tasks = "held-back tasks" if figures.searched else "tasks"
            found.append(f"This was look {held.looks} at these {tasks}, held to {level(held.confidence)}.")
        found.append(_NETWORK[figures.network_isolation])
        if figures.egress:
            found.append("The agent could reach addresses that the run named, unmetered.")
        found += self.results.at_the_provider
        return [each for each in found if each]

    @property
    def afterwards(self) -> list[str]:
        """What Hone does around the write. Approving the Proposal approves these too."""
        restarted = ", ".join(f"{each.kind} {each.name}" for each in self.sealed.restart)
        steps = []
        if (canary := self.sealed.activation.canary) and self.sealed.live:
            steps.append(
                f"Hone first tries it on about {canary.percent}% of the pods of Deployment {canary.deployment}, "
                f"for up to {canary.timeout}, and writes it only if it is within {100 * self.sealed.live.margin:g} "
                "points of a control."
            )
        steps += [f"Hone restarts {restarted}."] if restarted else []
        if live := self.sealed.live:
            how = "by a replay of fresh tasks" if live.replay else f"in real use, from {live.type}, for {live.window}"
            then = UNASKED if live.on_regression == "revert" else "only reports it"
            if live.type != "rollout":
                steps.append(f"It measures the change {how}. On a fall of over {100 * live.margin:g} points it {then}.")
            if live.guards:
                steps.append(f"It also guards {', '.join(each.name for each in live.guards)}.")
            if restarted:
                steps.append(f"If the rollout fails, it {then}.")
        return steps


def finding(each: Finding) -> str:
    """Put a finding in one sentence, with how often it occurs and which surfaces to try."""
    if each.rule == REVIEW_RULE:
        return each.pattern
    surface = f" Try: {', then '.join(each.surfaces[:2])}." if each.surface else ""
    return f"{each.pattern}: {each.often}.{surface}"

"""The recommendation at the top of a case, in words that need none of Hone's own."""

from typing import Literal, NamedTuple

from hone.api.live import LiveStatus
from hone.web.case import Case
from hone.web.families import is_undone
from hone.web.resources import Proposal, Run

Tone = Literal["good", "bad", "warn", "busy", "plain"]


class Advice(NamedTuple):
    tone: Tone
    sentence: str
    detail: str = ""


_WITHOUT_PROPOSAL: dict[str, tuple[Tone, str]] = {
    "queued": ("busy", "Wait: this run has not started yet."),
    "pilot": ("busy", "Wait: Hone is trying the agent on a few tasks, to learn what one costs."),
    "search": ("busy", "Wait: Hone is trying changes, and has not chosen one yet."),
    "holdout": ("busy", "Wait: the change is in its final test."),
    "finished": ("busy", "Wait: this run is finishing."),
    "suspended": ("warn", "Nothing to decide: this run is suspended."),
    "proposed": ("plain", "Nothing to decide: this run's proposal has been deleted."),
    "no-improvement": ("plain", "Keep what you have: no change was shown to be better."),
    "inconclusive": ("warn", "Keep what you have for now: the result could be chance."),
    "needs-measurement": ("warn", "Keep what you have: there is not enough evidence to judge a change."),
    "observed": ("plain", "Nothing to decide: this run only read the evidence."),
    "budget-exhausted": ("warn", "Nothing to decide yet: the budget ran out before there was a result."),
    "failed": ("bad", "Nothing to decide: this run failed, and changed nothing."),
    "evaluated": ("plain", "Nothing to decide: this run measured the agent as it is."),
    "better": ("good", "The change is better. This run only compared it, and writes nothing."),
    "no-worse": ("good", "The change is no worse, within the margin. This run only compared it, and writes nothing."),
    "worse": ("bad", "Keep what you have: the change is worse."),
    "blocked": ("bad", "Keep what you have: the change did not pass a check."),
}
_MEASURING = {
    "evaluation": "Wait: Hone is measuring the agent as it is.",
    "comparison": "Wait: Hone is comparing the change with the agent as it is.",
}
_AFTERWARDS: dict[str, tuple[Tone, str]] = {
    "measuring": ("busy", "Wait: the change is in place, and is being measured in {}."),
    "improved": ("good", "Keep it: the change is in place, and does better in {}."),
    "no-worse": ("good", "Keep it: the change is in place, and does no worse in {}."),
    "regressed": ("bad", "Undo it: the change is in place, and does worse in {}."),
    "inconclusive": ("warn", "The change is in place, but {} has not shown whether it helps."),
    "unavailable": ("warn", "The change is in place, but it could not be measured in {}."),
}


def setting(live: LiveStatus) -> str:
    return "a replay of fresh tasks" if live.type == "replay" else "real use"


def advise(case: Case, unseen: str | None) -> Advice:
    """Recommend what to do about a case. If only part of the change can be shown, `unseen` says why."""
    if proposal := case.proposal:
        return _written(case, proposal) if proposal.state == "activated" else _unwritten(case, proposal, unseen)
    assert case.run
    if case.run.is_replay and case.run.state != "failed":
        sentence = "Nothing to decide: this run measures a change that was already written."
        return Advice("plain", sentence, _news(case.run))
    if case.run.kind in _MEASURING and case.run.state in ("pilot", "search", "holdout"):
        return Advice("busy", _MEASURING[case.run.kind], _news(case.run))
    measured = case.run.measured
    if case.run.result == "mixed":
        sentence = f"Look closer: {measured.criteria.setback}. This run only compared the change, and writes nothing."
        return Advice("warn", sentence, measured.verdict)
    if measured.criteria.blocking and case.run.result in ("blocked", "inconclusive"):
        return Advice("bad", f"Keep what you have: {measured.criteria.setback}.", _news(case.run))
    return Advice(*_WITHOUT_PROPOSAL[case.run.result], _news(case.run))


def _news(run: Run) -> str:
    working = run.status.condition("Reconciling")
    return "" if run.state == "proposed" else working.message if working else run.status.summary


def _unwritten(case: Case, proposal: Proposal, unseen: str | None) -> Advice:
    measured = f"When measured, it {proposal.change.results.headline}."
    match proposal.state:
        case "awaiting-review" if proposal.stale:
            return Advice("warn", "Do not approve: this change is out of date.", proposal.stale)
        case "awaiting-review" if unseen:
            return Advice("warn", "Do not approve yet: only the start of this change can be shown.", measured)
        case "awaiting-review":
            if proposal.change.results.criteria.fallen:
                return Advice(
                    "warn", f"Look closer before you approve: this change {proposal.change.results.headline}."
                )
            if proposal.change.results.no_worse and not proposal.change.results.saving:
                sentence = (
                    f"Approve only if you want it for another reason: this change {proposal.change.results.headline}."
                )
                return Advice("plain", sentence)
            return Advice("good", f"Approve: this change {proposal.change.results.headline}.")
        case "rejected":
            return Advice("plain", "This change was rejected, and nothing was written.", measured)
        case "stopped":
            why = next((each.status.summary for each in case.activations if each.status.outcome == "stopped"), "")
            return Advice("bad", "This change did harm in its canary, and was not written.", why)
        case "changes-requested":
            then = f"To start from this change and its review, apply a new run with `follows: {proposal.name}`."
            return Advice("plain", "A reviewer asked for changes, and nothing was written.", then)
    if tried := next(
        (each.status for each in case.activations if each.status.canary and each.status.canary.running), None
    ):
        return Advice("busy", "Wait: this change is in its canary, and is not written yet.", tried.summary)
    if case.activations and not case.writing:
        return Advice("warn", "This change was approved, but not written.", case.activations[-1].status.summary)
    if case.writing or proposal.writes_itself:
        return Advice("busy", "This change was approved, and is being written.")
    return Advice("warn", "This change was approved, and waits for someone to write it.", proposal.stale or measured)


def _written(case: Case, proposal: Proposal) -> Advice:
    measured = f"When measured, it {proposal.change.results.headline}."
    live = next((each.status.live for each in reversed(case.writes) if each.status.live), None)
    if (write := case.in_place) is None:
        if not case.writes:
            return Advice("plain", "This change was approved, and its approval has been used.", proposal.status.summary)
        if not is_undone(case.activations):
            return Advice("plain", "This change was undone, and then written again by an Activation since deleted.")
        why = f", because it did worse in {setting(live)}" if live and live.verdict == "regressed" else ""
        why = ", because its rollout failed" if live and live.type == "rollout" else why
        return Advice("plain", f"This change was written and then undone{why}.")
    if write.drift:
        return Advice("warn", "This change was written, but has since been overwritten.", write.drift)
    if any(each.broken for each in write.status.restarts):
        return Advice("bad", "The change is in place, but its rollout failed.", write.status.summary)
    if write.status.live:
        tone, sentence = _AFTERWARDS[write.status.live.verdict]
        return Advice(tone, sentence.format(setting(write.status.live)))
    return Advice("good", "This change is in place.", measured)

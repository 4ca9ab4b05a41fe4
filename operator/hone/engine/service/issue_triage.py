"""Who likely owns a run's problem, and whether it is worth filing. It reads reason codes, never messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hone.api.feedback import Feedback
from hone.api.issue_report import Owner, Worth
from hone.api.reports import Verification
from hone.api.run import RunRequest, RunStatus
from hone.engine.proof.safe_words import AGENT_FAILURES, built_in
from hone.observe.rules import RULES

# Fewer faults than this, or than this share of executions, are what retries are for.
_RECURS, _SHARE = 3, 0.05


@dataclass(frozen=True)
class RunFacts:
    spec: RunRequest | None
    """The run's spec, or None if the API server accepted it and Hone cannot read it."""
    status: RunStatus
    verification: Verification | None
    feedback: Sequence[Feedback]


class Sign(NamedTuple):
    owner: Owner
    worth: Worth
    title: str
    missing: str = ""


_MEND = "Nothing: the run's own message says how to mend it."
_STDERR = "The agent's error, from `hone show RUN`, and a task that gives it."
_REQUEST = "The provider's status code, its request IDs and when it happened."
_LOG = "The error itself, from `hone show RUN`, and the operator's log from that time."
_UNANSWERED = Sign("provider", "yes", "The model's provider did not answer", _REQUEST)
_GENERATOR = Sign("hone", "yes", "A generator of Hone's crashed", _LOG)
_GAVE_UP = Sign("setup", "not-yet", "A generator could not do its work", "Its reason, from `hone show run/RUN`.")
_SCORER = Sign("hone", "yes", "A scorer of Hone's failed", _LOG)
_OWN_CODE = Sign("setup", "no", "A generator or scorer that is not Hone's failed", _MEND)
_STORE = Sign("setup", "not-yet", "The store lost or changed the run's records", "What happened to the store's volume.")
_UNSEALED = Sign("setup", "no", "The run was refused before it started", _MEND)
_UNKNOWN = Sign("unknown", "not-yet", "The run failed, for a cause that Hone does not know", _LOG)
_UNFINISHED = Sign("unknown", "not-yet", "The run has not finished")
_NO_FAULT = Sign("nobody", "no", "Nothing went wrong", "What you expected of the run.")

_AGENT_FAILED = Sign("agent", "yes", "The agent failed on every task", _STDERR)
_CLUSTER = Sign("setup", "no", "The cluster, or an object that the run names, was not as it needs", _MEND)
_BY_REASON = {
    "ProviderUnavailable": _UNANSWERED,
    "ProviderRefused": Sign("setup", "no", "The provider refused the key or the model's name", _MEND),
    "ProviderBudgetSpent": Sign("setup", "no", "The key's budget or credit at the provider is used up", _MEND),
    "RequestTooLarge": Sign("setup", "no", "One request is larger than the provider's rate limit", _MEND),
    "AgentFailed": _AGENT_FAILED,
    "AgentSilent": Sign("agent", "yes", "The agent never gave an answer", _STDERR),
    "SandboxFailed": Sign("setup", "no", "A sandbox could not start", _MEND),
    **dict.fromkeys(("StoreDamaged", "StoreRestored"), _STORE),
    **dict.fromkeys(("NetworkOpen", "ImageChanged", "StorageFull", "EndpointChanged", "TargetChanged"), _CLUSTER),
}


def signs(run_facts: RunFacts) -> list[Sign]:
    """Return the signs of who owns the run's problem, the weightiest first. There is always one."""
    found = [*_of_evidence(run_facts), *_of_ending(run_facts), *_of_generators(run_facts), *_of_failures(run_facts)]
    if run_facts.status.outcome == "failed":
        # What ended the run comes first, whatever else its traces show.
        found = [*(found or [_UNKNOWN]), *_of_use(run_facts)]
    else:
        found = sorted([*found, *_of_use(run_facts)], key=lambda sign: sign.worth != "yes")
    return list(dict.fromkeys(found)) or [_NO_FAULT if run_facts.status.outcome else _UNFINISHED]


def missing(run_facts: RunFacts, found: Sequence[Sign]) -> list[str]:
    gaps = [sign.missing for sign in found if sign.missing and (sign.missing != _MEND or len(found) == 1)]
    if run_facts.status.outcome is None:
        gaps.append("Its outcome.")
    if found[0].owner in ("agent", "skill", "unknown") and run_facts.status.coverage != "complete":
        gaps.append("Complete traces of the agent at work, named in the run's `evidence`.")
    return list(dict.fromkeys(gaps))


def _of_evidence(run_facts: RunFacts) -> Iterator[Sign]:
    failed = [
        check.name for check in (run_facts.verification.checks if run_facts.verification else []) if not check.passed
    ]
    if set(failed) & {"diff", "scores", "figures", "gates"}:
        yield Sign("hone", "yes", "A Proposal's figures do not recompute", "What `hone verify` prints.")
    elif failed:
        yield _STORE


def _of_ending(run_facts: RunFacts) -> Iterator[Sign]:
    ready = run_facts.status.condition("Ready")
    if run_facts.status.outcome != "failed" or ready is None:
        return
    if ready.reason in ("BadInput", "NotAvailable"):
        yield _UNSEALED
    elif ready.reason == "Quarantined":
        yield _STORE
    elif sign := _BY_REASON.get(run_facts.status.reason_code or ""):
        yield sign
    elif run_facts.status.reason_code in ("ScorerFailed", "JudgeCrashed"):
        # A judge's model that gives no verdict is a poor choice of model.
        excused = {"container"} if run_facts.status.reason_code == "JudgeCrashed" else {"container", "judge"}
        spec = run_facts.spec
        types = {each.type for each in (spec.scorer, *(spec.criteria or ()))} if spec else {""}
        yield _SCORER if types <= built_in("scorers") - excused else _OWN_CODE


def _of_generators(run_facts: RunFacts) -> Iterator[Sign]:
    for each in run_facts.status.generators:
        if each.state != "failed":
            continue
        if sign := _BY_REASON.get(each.reason_code or ""):
            yield sign
        elif each.type not in built_in("generators") - {"container"}:
            yield _OWN_CODE
        else:
            yield _GENERATOR if each.reason_code == "GeneratorCrashed" else _GAVE_UP


def _of_failures(run_facts: RunFacts) -> Iterator[Sign]:
    often = max(_RECURS, _SHARE * run_facts.status.spend.executions)
    kinds: dict[tuple[str, ...], tuple[Owner, str, str]] = {
        ("provider", "broken", "user"): ("provider", "Model calls failed at the provider", _REQUEST),
        AGENT_FAILURES: ("agent", "The agent failed on some tasks", _STDERR),
        ("scorer", "criterion"): ("unknown", "Some answers could not be scored", _LOG),
        ("limit", "unmetered"): ("setup", "Hone could not make or afford some model calls", "status.failures."),
        ("lost",): ("setup", "Sandboxes were lost", "The pods' events, which say why."),
    }
    if _AGENT_FAILED in _of_ending(run_facts):
        del kinds[AGENT_FAILURES]
    for named, (owner, title, gap) in kinds.items():
        if number := sum(each.count for each in run_facts.status.failures if each.kind in named):
            yield Sign(owner, "yes" if number >= often and owner in ("provider", "agent") else "not-yet", title, gap)


def _of_use(run_facts: RunFacts) -> Iterator[Sign]:
    """What the traces and the cited feedback show."""
    for each in run_facts.status.findings:
        if (rule := RULES.get(each.rule)) is None:
            continue
        title, recurs = rule.pattern.format(subject="[name]"), each.count >= _RECURS or each.sessions > 1
        owner: Owner = "provider" if each.rule == "provider-error" else "skill" if each.surface == "skills" else "agent"
        gap = f"Which {'skill, and its version' if owner == 'skill' else 'session'}: `hone show run/RUN` cites it."
        yield Sign(owner, "yes" if recurs and (each.surface or owner == "provider") else "not-yet", title, gap)
    if any(each.corrected is not None or (each.score is not None and each.score < 0.5) for each in run_facts.feedback):
        yield Sign("agent", "not-yet", "People rated or corrected answers as bad", "An example that you may publish.")

"""The Prometheus metrics. Labels hold names of objects and fixed words, never a task's or a model's text."""

import threading
from collections import Counter as Tally
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

import hone
from hone.api import names
from hone.api.base import seconds
from hone.api.names import Object
from hone.api.quarantine import Quarantined
from hone.app.operator.health import Health
from hone.ports.clock import Clock
from hone.ports.observer import Observer
from hone.ports.records import Key
from hone.profiles.profile import Profile

_SCHEDULE = ("namespace", "schedule")
_GAUGES = {
    "hone_runs": ("ImprovementRuns that exist, by outcome; `none` is unfinished.", ("namespace", "outcome")),
    "hone_run_failed": ("1, for an hour after a run has failed.", ("namespace", "run", "reason")),
    "hone_run_spend": ("What an unfinished or exhausted run has used.", ("namespace", "run", "resource")),
    "hone_run_budget": ("What an unfinished or exhausted run may use.", ("namespace", "run", "resource")),
    "hone_proposals_awaiting_review": ("Proposals with no final decision.", ("namespace",)),
    "hone_proposal_oldest_age_seconds": ("The age of the oldest Proposal that awaits review.", ("namespace",)),
    "hone_activations": (
        "Activations that exist, by outcome; `none` is unfinished.",
        ("namespace", "effect", "outcome"),
    ),
    "hone_activation_failed": (
        "1, for an hour after an Activation could not make its write.",
        ("namespace", "activation", "effect", "reason"),
    ),
    "hone_gain": ("The held-back gain of the target's latest Proposal.", ("namespace", "target")),
    "hone_gain_low": ("The lower bound of that gain's interval.", ("namespace", "target")),
    "hone_gain_high": ("The upper bound of that gain's interval.", ("namespace", "target")),
    "hone_live_verdict": (
        "1, with the live verdict of the target's latest measured Activation.",
        ("namespace", "target", "activation", "verdict"),
    ),
    "hone_live_change": ("The change in that Activation's live rate.", ("namespace", "target")),
    "hone_live_change_low": ("The lower bound of that change's interval.", ("namespace", "target")),
    "hone_live_change_high": ("The upper bound of that change's interval.", ("namespace", "target")),
    "hone_canary": (
        "1, with the state of the target's latest canary, and the reason once it has ended.",
        ("namespace", "target", "activation", "state", "reason"),
    ),
    "hone_canary_change": ("That canary's rate minus its control's.", ("namespace", "target")),
    "hone_canary_change_low": ("The lower bound of that difference's interval.", ("namespace", "target")),
    "hone_canary_change_high": ("The upper bound of that difference's interval.", ("namespace", "target")),
    "hone_rollout_failed": (
        "1, while the target's latest write has a failed rollout, and for an hour at least.",
        ("namespace", "target", "activation", "workload"),
    ),
    "hone_schedule": ("1, with the reason code of where a schedule stands.", (*_SCHEDULE, "reason")),
    "hone_schedule_stalled": ("1 if it can make no run until someone mends something, and else 0.", _SCHEDULE),
    "hone_schedule_spend": ("What counts against its budget for the period.", (*_SCHEDULE, "resource")),
    "hone_schedule_budget": ("What it may use in the period.", (*_SCHEDULE, "resource")),
    "hone_schedule_evaluation": ("1, with the verdict of its latest evaluation.", (*_SCHEDULE, "verdict")),
    "hone_schedule_regressed": ("1 while its evaluations show the unchanged agent to be worse, and else 0.", _SCHEDULE),
    "hone_schedule_score": ("The score of its latest evaluation.", _SCHEDULE),
    "hone_schedule_change": ("That evaluation's score minus the reference's, on the tasks that they share.", _SCHEDULE),
    "hone_schedule_change_low": ("The lower bound of that difference's interval.", _SCHEDULE),
    "hone_schedule_change_high": ("The upper bound of that difference's interval.", _SCHEDULE),
    "hone_quarantined": ("Runs and namespaces that the store has in quarantine.", ("namespace", "reason")),
    "hone_operator_info": ("1, with the operator's version, once its servers are up.", ("version",)),
    "hone_store_up": ("1 if the store answers this replica, and else 0.", ()),
    "hone_leader": ("1 if this replica reconciles Proposals, Activations and schedules, and else 0.", ()),
    "hone_target_info": ("1, with the digest of the target's present profile.", ("namespace", "target", "digest")),
}

# An automatic revert follows within seconds, which is sooner than the next scrape.
_FAILURE_SHOWN_SECONDS = 3600

# The other endings without a write are a canary's verdict, a person's choice, or have an alert of their own.
_UNWRITTEN = ("conflict", "expired", "unsupported", "failed")

_Sample = tuple[str, tuple[str, ...], float]


class _Proposal(NamedTuple):
    created: str
    undecided: bool
    gains: list[_Sample]


class Metrics(Observer):
    """The operator's metrics. Gauges describe the objects as last read, so they are right again after a restart.

    A scrape comes from another thread and must answer while the store is down, so `quarantined` may not ask that.
    """

    def __init__(
        self, clock: Clock, quarantined: Callable[[], list[Quarantined]] = list, health: Health | None = None
    ) -> None:
        self._clock, self._quarantined, self._health = clock, quarantined, health or Health(clock)
        self._lock = threading.Lock()
        self._leading = True
        self._failures: dict[Key, tuple[str, _Sample]] = {}
        """When each failed run or Activation failed."""
        self._samples: dict[Key, list[_Sample]] = {}
        self._proposals: dict[Key, _Proposal] = {}
        self._writes: dict[Key, Object] = {}
        """What followed each applied Activation."""
        self._canaries: dict[Key, Object] = {}
        self.registry = CollectorRegistry()
        counter = partial(Counter, registry=self.registry)
        ProcessCollector(registry=self.registry)
        self._executions = counter("hone_executions", "Attempts, by result.", ("namespace", "result"))
        self._seconds = Histogram(
            "hone_reconcile_seconds", "The time of one pass of a reconciler.", ("kind",), registry=self.registry
        )
        self._errors = counter("hone_reconcile_errors", "Passes that failed and will be retried.", ("kind",))
        self._calls = counter("hone_model_calls", "Requests to providers, by result.", ("namespace", "role", "result"))
        self._tokens = counter("hone_model_tokens", "Tokens charged for them.", ("namespace", "role"))
        self._first_token = Histogram(
            "hone_model_first_token_seconds",
            "The time to a stream's first token.",
            ("namespace",),
            registry=self.registry,
        )
        self.registry.register(self)

    def known(self) -> list[Key]:
        return [*self._samples, *self._proposals]

    def executed(self, namespace: str, result: str) -> None:
        self._executions.labels(namespace, result).inc()

    def called(self, namespace: str, role: str, result: str, tokens: int) -> None:
        self._calls.labels(namespace, role, result).inc()
        self._tokens.labels(namespace, role).inc(tokens)

    def first_token(self, namespace: str, seconds: float) -> None:
        self._first_token.labels(namespace).observe(seconds)

    def reconciled(self, key: Key, seconds: float, error: Exception | None) -> None:
        self._seconds.labels(key.kind).observe(seconds)
        # Adding 0 makes the series exist, so that the first error shows as a rise.
        self._errors.labels(key.kind).inc(1 if error else 0)

    def leads(self, leading: bool) -> None:
        self._leading = leading

    def saw(self, key: Key, obj: Object | None) -> None:
        with self._lock:
            for kept in (self._samples, self._proposals, self._writes, self._canaries, self._failures):
                kept.pop(key, None)
            if obj:
                self._keep(key, obj)

    def _keep(self, key: Key, obj: Object) -> None:
        status = obj.get("status", {})
        if key.kind == names.ACTIVATION and (canary := status.get("canary", {})).get("startedAt"):
            self._canaries[key] = canary | {"history": None, "target": status["target"]["name"]}
        if key.kind == names.ACTIVATION and status.get("outcome") == "applied":
            self._writes[key] = {field: status.get(field) for field in ("live", "restarts", "target", "finishedAt")}
        if failure := _failure(key, obj):
            self._failures[key] = failure
        if key.kind == names.PROPOSAL:
            self._proposals[key] = _proposal(key, obj)
        elif samples := list(_samples(key, obj)):
            self._samples[key] = samples

    def collect(self) -> Sequence[GaugeMetricFamily]:
        with self._lock:
            known, each_object, failures = self.known(), list(self._samples.values()), list(self._failures.values())
            proposals, writes, canaries = dict(self._proposals), dict(self._writes), dict(self._canaries)
        values: dict[tuple[str, tuple[str, ...]], float] = {}
        recent = [sample for time, sample in failures if self._clock.since(time) < _FAILURE_SHOWN_SECONDS]
        latest = [_live_samples(writes), _rollouts(writes, self._clock), _canary_samples(canaries)]
        for samples in [self._own_samples(), *each_object, *latest, recent]:
            for name, labels, value in samples:
                values[name, labels] = values.get((name, labels), 0) + value
        awaiting: Tally[str] = Tally({key.namespace: 0 for key in known})
        for key, (created, undecided, gains) in sorted(proposals.items(), key=lambda item: item[1].created):
            values |= {(name, labels): value for name, labels, value in gains}
            if undecided:
                awaiting[key.namespace] += 1
                values.setdefault(("hone_proposal_oldest_age_seconds", (key.namespace,)), self._clock.since(created))
        values |= {("hone_proposals_awaiting_review", (namespace,)): number for namespace, number in awaiting.items()}
        families = {name: GaugeMetricFamily(name, text, labels=labels) for name, (text, labels) in _GAUGES.items()}
        for (name, labels), value in values.items():
            families[name].add_metric(labels, value)
        return list(families.values())

    def _own_samples(self) -> Iterator[_Sample]:
        # An operator that is still waiting to start counts as down.
        if not self._health.starting:
            yield "hone_operator_info", (hone.__version__,), 1
        yield "hone_store_up", (), not self._health.store
        yield "hone_leader", (), self._leading
        # All replicas share the store, so one speaks for it and a sum counts each entry once.
        for each in self._quarantined() if self._leading else ():
            yield "hone_quarantined", (each.namespace, each.reason), 1


def _failure(key: Key, obj: Object) -> tuple[str, _Sample] | None:
    """Return when a run or an Activation failed, with its sample, or None if it has not."""
    status = obj.get("status", {})
    outcome, reason = status.get("outcome"), status.get("reasonCode", "Unknown")
    stalled = next((each for each in status.get("conditions", ()) if each["type"] == "Stalled"), None)
    if stalled and key.kind == names.RUN and outcome == "failed":
        return stalled["lastTransitionTime"], ("hone_run_failed", (key.namespace, key.name, reason), 1)
    if stalled and key.kind == names.ACTIVATION and outcome in _UNWRITTEN:
        effect = status.get("effect") or ("revert" if "revert" in obj["spec"] else "apply")
        return stalled["lastTransitionTime"], ("hone_activation_failed", (key.namespace, key.name, effect, reason), 1)
    return None


def _rollouts(statuses: dict[Key, Object], clock: Clock) -> list[_Sample]:
    ordered = sorted(statuses.items(), key=lambda item: item[1]["finishedAt"])
    latest = set({(key.namespace, status["target"]["name"]): key for key, status in ordered}.values())
    return [
        ("hone_rollout_failed", (key.namespace, status["target"]["name"], key.name, f"{one['kind']}/{one['name']}"), 1)
        for key, status in ordered
        for one in status["restarts"] or ()
        if one["state"] in ("failed", "stalled")
        and (key in latest or clock.since(one["finishedAt"]) < _FAILURE_SHOWN_SECONDS)
    ]


def _live_samples(statuses: dict[Key, Object]) -> list[_Sample]:
    ordered = sorted((item for item in statuses.items() if item[1]["live"]), key=lambda item: item[1]["finishedAt"])
    latest = {(key.namespace, status["target"]["name"]): (key.name, status["live"]) for key, status in ordered}
    samples: list[_Sample] = []
    for labels, (activation, live) in latest.items():
        samples.append(("hone_live_verdict", (*labels, activation, live["verdict"]), 1))
        if live.get("interval"):
            samples += _with_bounds("hone_live_change", labels, live)
    return samples


def _canary_samples(canaries: dict[Key, Object]) -> list[_Sample]:
    ordered = sorted(canaries.items(), key=lambda item: item[1]["startedAt"])
    samples: list[_Sample] = []
    for labels, (name, canary) in {(key.namespace, each["target"]): (key.name, each) for key, each in ordered}.items():
        samples.append(("hone_canary", (*labels, name, canary["state"], canary.get("reasonCode", "none")), 1))
        if canary.get("interval"):
            samples += _with_bounds("hone_canary_change", labels, canary)
    return samples


def _with_bounds(name: str, labels: tuple[str, ...], change: Object) -> list[_Sample]:
    bounds = [(f"{name}_{side}", labels, change["interval"][side]) for side in ("low", "high")]
    return [(name, labels, change["delta"]), *bounds]


def _proposal(key: Key, obj: Object) -> _Proposal:
    sealed, review = obj["spec"]["sealed"], obj["spec"].get("review")
    gains = _with_bounds("hone_gain", (key.namespace, sealed["target"]["name"]), sealed["evidence"]["holdout"])
    return _Proposal(obj["metadata"]["creationTimestamp"], not review or review["decision"] == "feedback", gains)


def _samples(key: Key, obj: Object) -> Iterator[_Sample]:
    status = obj.get("status", {})
    outcome = status.get("outcome", "none")
    if key.kind == names.ACTIVATION:
        yield "hone_activations", (key.namespace, status.get("effect", "none"), outcome), 1
    elif key.kind == names.CONFIG_MAP and names.label(obj, names.TARGET) == "true":
        yield "hone_target_info", (key.namespace, key.name, Profile.of(obj).digest), 1
    elif key.kind == names.RUN:
        yield "hone_runs", (key.namespace, outcome), 1
        if outcome not in ("none", "budget-exhausted"):
            return
        yield from _amounts("hone_run", key, obj)
    elif key.kind == names.SCHEDULE:
        yield from _schedule_samples((key.namespace, key.name), status)
        yield from _amounts("hone_schedule", key, obj)


def _amounts(prefix: str, key: Key, obj: Object) -> Iterator[_Sample]:
    amounts = {"spend": obj.get("status", {}).get("spend", {}), "budget": obj["spec"].get("budget", {})}
    for name, amount in amounts.items():
        for resource in sorted(amount.keys() & {"executions", "tokens", "usd"}):
            yield f"{prefix}_{name}", (key.namespace, key.name, resource), float(amount[resource])
        if "duration" in amount:
            yield f"{prefix}_{name}", (key.namespace, key.name, "seconds"), seconds(amount["duration"])


def _schedule_samples(labels: tuple[str, str], status: Object) -> Iterator[_Sample]:
    yield "hone_schedule", (*labels, status.get("reasonCode", "none")), 1
    yield "hone_schedule_stalled", labels, any(each["type"] == "Stalled" for each in status.get("conditions", ()))
    if trend := status.get("evaluation"):
        yield "hone_schedule_evaluation", (*labels, trend["verdict"]), 1
        yield "hone_schedule_regressed", labels, "regression" in trend
        yield from [("hone_schedule_score", labels, trend["score"])] if "score" in trend else ()
        yield from _with_bounds("hone_schedule_change", labels, trend) if "interval" in trend else ()

"""A bundle with no one's text in it, from which the statistics still recompute.

Each record is built anew from numbers, enum values and Hone's own words, so a field that is added later stays out
until it is named here; only parts with no free text are copied whole. Names become serial numbers and never hashes,
since a short text can be guessed from its hash.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from hone.api import names
from hone.api.agent import Agent
from hone.api.agent_http import Http
from hone.api.base import Gate, Model, NameRef, TargetRef
from hone.api.criteria import Criterion, CriterionChange, CriterionScore
from hone.api.figures import Holdout
from hone.api.live import DeployedAgent
from hone.api.proposal import KeyChange, Sealed
from hone.api.result import RunResult, Tried
from hone.api.run import ActivationPolicy, Gates
from hone.api.tasks import ScorerProgram, ScorerSpec
from hone.api.trajectory import Trajectory
from hone.engine.proof import bundle_write
from hone.engine.proof.assessment import assess, evaluate, receipts_of
from hone.engine.proof.safe_words import FAILURES, GATES, OTHER, built_in, kept
from hone.engine.proof.verify import Claim, sealed_manifest
from hone.engine.runtime.run import Damaged, Run
from hone.engine.runtime.state import RunState
from hone.io.spill import Spill, blocks
from hone.measure.arrays import Groups
from hone.measure.figures import LABEL_TASKS
from hone.measure.manifest import BudgetPlan, Manifest, SealedComparison, SealedCriterion, SealedModel
from hone.measure.receipts import Failure, Mark, Receipt
from hone.measure.table import Tasks
from hone.ports.adapters import Adapters
from hone.profiles.surfaces import DEFAULT_GLOBS
from hone.tasks.task import SAFETY, Task
from hone.wire import limits
from hone.wire.canonical import canonical, digest, digest_lines

M = TypeVar("M", bound=Model)
C = TypeVar("C", CriterionChange, CriterionScore)
NAME = "deidentified"
_USAGE = ("tokens", "cost", "latency")
_DIFFERED = "The agent was taken from a deployed pod, and differed from it."
_UNCHECKED = "The deployed agent was not checked."
_UNTRACED = "Its spans gave no trajectory."


class _Serials:
    """Replaces names with serial numbers, counting each kind of name in the order met."""

    def __init__(self, tasks: Tasks) -> None:
        self.tasks = tasks
        self._kinds: dict[str, dict[str, int]] = {}

    def of(self, kind: str, name: str) -> str:
        known = self._kinds.setdefault(kind, {})
        return f"{kind}-{known.setdefault(name, len(known) + 1)}"

    def task(self, name: str) -> str:
        if (number := self.tasks.number_of(name)) is None:
            raise Damaged("A record names a task that the run does not have.")
        return f"task-{number + 1}"

    def profile(self, real: str) -> str:
        return digest(self.of("profile", real).encode())

    def tag(self, name: str) -> str:
        return SAFETY if name == SAFETY else self.of("tag", name)

    def criterion(self, name: str) -> str:
        # Padded, since figures list a container's criteria in the order of their names.
        return f"criterion-{self.of('criterion', name).rpartition('-')[2]:0>2}"

    def criteria(self, real: Iterable[C] | None) -> list[C] | None:
        return [each.model_copy(update={"name": self.criterion(each.name)}) for each in real] if real else None


def deidentified(claim: Claim, run: Run, adapters: Adapters) -> bundle_write.Bundle:
    """Build the deidentified bundle of a run whose claim verifies. It is thread-safe."""
    serials = _Serials(Tasks.of(run.tasks()))
    for criterion in _criteria(run):
        serials.criterion(criterion)
    stored = _stored(run, serials)
    # The twin reads a table of its own.
    serials.tasks = Tasks.of([])
    twin = stored.run(adapters)
    if isinstance(claim, RunResult):
        name, head = NAME, {bundle_write.RESULT: canonical(_result(claim, twin, serials).dump())}
    else:
        head = {bundle_write.PROPOSAL: canonical(_sealed(claim.sealed, twin, serials).dump())}
        name = names.child_name(NAME, digest(head[bundle_write.PROPOSAL]))
    return bundle_write.Bundle(name, {**stored.files, **head}, stored.task_lines, stored.receipt_lines)


def _criteria(run: Run) -> list[str]:
    """Name the criteria in the order of their figures: those that the run lists, and then those that were printed."""
    prints = any(each.spec.container for each in run.manifest.scorers.values())
    printed = {name for receipt in run.receipts() for name in receipt.criteria} if prints else set()
    return [*(each.spec.name for each in run.manifest.criteria), *sorted(printed)]


def _stored(run: Run, serials: _Serials) -> bundle_write.Stored:
    tasks = _packed(task.encode() for task in _tasks(run, serials))
    # As it was sealed, since the twin applies the chosen repeats to it as the run did.
    manifest = _manifest(sealed_manifest(run), digest_lines(tasks()), serials)
    files = {bundle_write.MANIFEST: canonical(manifest.model_dump(mode="json"))}
    sealed, real = digest(files[bundle_write.MANIFEST]), run.state
    receipts = _packed(
        _receipt(each, sealed, serials).model_dump_json(exclude_defaults=True) for each in run.receipts()
    )
    finalist = real.finalist and serials.profile(real.finalist)
    state = RunState(manifest=sealed, budget=manifest.budget, finalist=finalist, looks=real.looks, repeats=real.repeats)
    return bundle_write.Stored(state, files, tasks, receipts)


def _packed(lines: Iterable[str]) -> bundle_write.Lines:
    """Put lines away, compressed, to be read any number of times."""
    packs = Spill(zlib.compress(b"\n".join(each), 1) for each in blocks(map(str.encode, lines), limits.MIB // 4))
    return lambda: (line for pack in packs for line in zlib.decompress(pack).decode().split("\n"))


def _tasks(run: Run, serials: _Serials) -> Iterator[Task]:
    codes, labels = serials.tasks.label_codes, np.zeros(len(serials.tasks), np.int32)
    held = np.bincount(codes[: len(run.manifest.holdout)] + 1, minlength=len(codes) + 1)
    shared = (codes >= 0) & (held[codes + 1] >= LABEL_TASKS)
    labels[shared] = Groups(codes[shared]).numbers + 1
    units = Groups(serials.tasks.unit_codes).numbers + 1
    for number, (task, label, unit) in enumerate(zip(run.tasks(), labels.data, units.data, strict=True), 1):
        yield Task(
            id=f"task-{number}",
            input=None,
            expected=f"label-{label}" if label else None,
            tags=[serials.tag(each) for each in task.tags],
            split=task.split,
            unit=f"unit-{unit}",
            key="",
            usual=task.usual,
            seen=task.seen,
            criteria={serials.criterion(name): True for name in task.criteria},
        )


def _manifest(real: Manifest, tasks_digest: str, serials: _Serials) -> Manifest:
    gates, scorer, checked = real.gates, kept(real.scorer.type, built_in("scorers")), real.deployed_agent.checked
    differed = checked and real.deployed_agent.differences
    return Manifest(
        hone=real.hone,
        versions=real.versions,
        run=NAME,
        run_uid="",
        namespace="",
        tenant="",
        target=TargetRef(name=NAME, uid=""),
        base_digest=serials.profile(real.base_digest),
        surfaces={},
        tasks_digest=tasks_digest,
        splits=real.splits,
        agent=_agent(real.agent),
        folder=None,
        scorer=ScorerSpec(type=scorer, container=ScorerProgram() if real.scorer.container else None),
        pass_fail=real.pass_fail,
        criteria=[_criterion(each, serials) for each in real.criteria],
        method=real.method,
        gates=Gates(
            min_gain=gates.min_gain,
            confidence=gates.confidence,
            max_looks=gates.max_looks,
            max_cost_increase=gates.max_cost_increase,
            max_latency_increase=gates.max_latency_increase,
            protected_tags=[serials.tag(each.casefold()) for each in gates.protected_tags],
        ),
        measurement=real.measurement,
        confirmations=real.confirmations,
        budget=real.budget,
        plan=BudgetPlan(validation_tasks=real.plan.validation_tasks, reserve=real.plan.reserve, generators=[]),
        activation=_without_canary(real.activation),
        early_stages=real.early_stages,
        suspects=[serials.task(each) for each in real.suspects],
        processes=real.processes,
        models=[_model(each, serials) for each in real.models],
        objective=real.objective,
        deployed_agent=DeployedAgent(checked=checked, message=_DIFFERED if differed else "" if checked else _UNCHECKED),
        replays=real.replays and NAME,
        evaluates=real.evaluates,
        compares=real.compares and _compared(real.compares, serials, real.shares_image),
        pooled=real.pooled,
        chooses_repeats=real.chooses_repeats,
        opened={serials.task(name): each for name, each in real.opened.items()},
    )


def _criterion(real: SealedCriterion, serials: _Serials) -> SealedCriterion:
    given = real.spec
    spec = Criterion(
        name=serials.criterion(given.name),
        type=kept(given.type, built_in("scorers")),
        container=ScorerProgram() if given.container else None,
        margin=given.margin,
        strict=given.strict,
    )
    return SealedCriterion(spec=spec, pass_fail=real.pass_fail, version=real.version, selective=real.selective)


def _agent(real: Agent, image: str | None = None) -> Agent:
    # The tokens and cost of a service that is already running are unavailable, for a reason that says so.
    http = real.service and Http(secret_ref=NameRef(name=NAME))
    return Agent(image=image, http=http, egress=[{}] if real.egress else [], concurrency=real.tasks_at_once)


def _compared(real: SealedComparison, serials: _Serials, shares_image: bool) -> SealedComparison:
    return SealedComparison(
        variant=serials.profile(real.variant),
        profile=serials.profile(real.profile),
        agent=real.agent and _agent(real.agent, None if shares_image else OTHER),
        margin=real.margin,
        propose=real.propose,
    )


def _model(real: SealedModel, serials: _Serials) -> SealedModel:
    return SealedModel(
        name=serials.of("model", real.name),
        model="",
        secret="",
        endpoint="",
        allowance=real.allowance,
        price=real.price,
        roles=real.roles,
        api=real.api,
        max_output_tokens=real.max_output_tokens,
        concurrency=real.concurrency,
    )


def _receipt(real: Receipt, manifest: str, serials: _Serials) -> Receipt:
    return Receipt(
        manifest=manifest,
        phase=real.phase,
        profile=serials.profile(real.profile),
        task=serials.task(real.task),
        repeat=real.repeat,
        attempt=real.attempt,
        # The real one is a hash of the task's id.
        seed=0,
        score=real.score,
        criteria={serials.criterion(name): Mark(score=each.score) for name, each in real.criteria.items()},
        # The agent chooses the names of what was withheld.
        usage=real.usage and real.usage.model_copy(update={"withheld": []}),
        trajectory=real.trajectory and _trajectory(real.trajectory),
        untraced=real.untraced and _UNTRACED,
        latency_ms=real.latency_ms,
        failure=real.failure and Failure(kind=kept(real.failure.kind, FAILURES), message=""),
        pod="",
        image=real.image and serials.of("image", real.image),
        network=real.network,
        reused=real.reused and serials.of("run", real.reused),
    )


def _trajectory(real: Trajectory) -> Trajectory:
    numbers = {name: value for name, value in real if isinstance(value, int | float)}
    return Trajectory.model_validate(numbers | {"revisits": {"all": sum(real.revisits.values())}})


def _own(again: M, real: M, fields: Iterable[str]) -> M:
    """Put the real figures in these fields, so that the twin would not verify had deidentifying moved one."""
    return again.model_copy(update={name: getattr(real, name) for name in fields})


def _gates(real: Iterable[Gate]) -> list[Gate]:
    return [Gate(name=kept(each.name, GATES), result=each.result, message="") for each in real]


def _result(real: RunResult, twin: Run, serials: _Serials) -> RunResult:
    state, evaluation, comparison = twin.state, None, None
    if real.evaluation and (scored := evaluate(twin)):
        evaluation = _own(scored, real.evaluation, ("tasks", "score", "interval", "pass_k", *_USAGE))
        evaluation.criteria = serials.criteria(real.evaluation.criteria)
    if real.comparison and (again := assess(twin, state.finalist or "", state.looks).comparison):
        comparison = _own(again, real.comparison, (*Holdout.model_fields, *_USAGE))
        comparison.criteria = serials.criteria(real.comparison.criteria)
    candidates = [
        Tried(
            digest=serials.profile(each.digest),
            generator=serials.of("generator", each.generator),
            validation=each.validation,
            holdout=each.holdout,
            gates=_gates(each.gates),
        )
        for each in real.candidates
    ]
    return RunResult(
        run=NAME,
        run_uid="",
        manifest=state.manifest,
        outcome=real.outcome,
        reason=real.reason,
        finalist=state.finalist,
        looks=state.looks,
        repeats=state.repeats,
        executions=real.executions,
        receipts=receipts_of(twin),
        evaluation=evaluation,
        comparison=comparison,
        candidates=candidates,
    )


def _sealed(real: Sealed, twin: Run, serials: _Serials) -> Sealed:
    finalist = twin.state.finalist or ""
    evidence = _own(assess(twin, finalist, twin.state.looks).figures, real.evidence, ("holdout", "validation", *_USAGE))
    evidence.criteria = serials.criteria(real.evidence.criteria)
    return Sealed(
        run=NAME,
        run_uid="",
        manifest=twin.state.manifest,
        candidate=names.child_name(NAME, finalist),
        generator="",
        coverage=real.coverage,
        target=twin.manifest.target,
        base_digest=twin.manifest.base_digest,
        candidate_digest=finalist,
        changes=[
            KeyChange(
                key=f"key-{number}",
                surface=kept(each.surface, DEFAULT_GLOBS),
                change=each.change,
                added=each.added,
                removed=each.removed,
            )
            for number, each in enumerate(real.changes, 1)
        ],
        diff="",
        gates=_gates(real.gates),
        evidence=evidence,
        deployed_agent=twin.manifest.deployed_agent,
        activation=_without_canary(real.activation),
    )


def _without_canary(policy: ActivationPolicy) -> ActivationPolicy:
    """Leave out the canary, which names a Deployment, as `live` is left out."""
    return ActivationPolicy(mode=policy.mode, expires_after=policy.expires_after)

"""A bundle with no one's text in it, from which the statistics still recompute.

Each record is built anew from numbers, enum values and Hone's own words, so a field that is added later stays out
until it is named here; only parts with no free text are copied whole. Names become serial numbers and never hashes,
since a short text can be guessed from its hash.
"""

from collections import Counter
from collections.abc import Iterator

from hone.api import names
from hone.api.agent import Agent
from hone.api.base import Gate, TargetRef
from hone.api.figures import Figures
from hone.api.live import DeployedAgent
from hone.api.proposal import KeyChange, Sealed
from hone.api.run import Gates
from hone.api.tasks import ScorerProgram, ScorerSpec
from hone.api.trajectory import Trajectory
from hone.engine.proof import bundle_write
from hone.engine.proof.assessment import assess
from hone.engine.proof.safe_words import FAILURES, GATES, built_in, kept
from hone.engine.runtime.memory import CompressedLines
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import RunState
from hone.measure.figures import LABEL_TASKS, labels_of
from hone.measure.manifest import BudgetPlan, Manifest, SealedModel
from hone.measure.receipts import Failure, Receipt
from hone.ports.adapters import Adapters
from hone.profiles.surfaces import DEFAULT_GLOBS
from hone.tasks.task import SAFETY, Task
from hone.wire.canonical import canonical, digest, digest_lines

NAME = "deidentified"
_UNCHECKED = "The deployed agent was not checked."
_UNTRACED = "Its spans gave no trajectory."


class _Serials:
    """Replaces names with serial numbers, counting each kind of name in the order met."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, int]] = {}

    def of(self, kind: str, name: str) -> str:
        known = self._kinds.setdefault(kind, {})
        return f"{kind}-{known.setdefault(name, len(known) + 1)}"

    def profile(self, real: str) -> str:
        return digest(self.of("profile", real).encode())

    def tag(self, name: str) -> str:
        return SAFETY if name == SAFETY else self.of("tag", name)


def deidentified(sealed: Sealed, run: Run, adapters: Adapters) -> bundle_write.Bundle:
    """Build the deidentified bundle of a Proposal that verifies. It is thread-safe."""
    stored, finalist = _stored(sealed, run)
    twin = stored.run(adapters)
    again = assess(twin, finalist, sealed.evidence.holdout.looks).figures
    files = {**stored.files, bundle_write.PROPOSAL: canonical(_sealed(sealed, twin, finalist, again).dump())}
    name = names.child_name(NAME, digest(files[bundle_write.PROPOSAL]))
    return bundle_write.Bundle(name, files, stored.task_lines, stored.receipt_lines)


def _stored(sealed: Sealed, run: Run) -> tuple[bundle_write.Stored, str]:
    """Return the run's deidentified records, and the finalist's new digest."""
    serials = _Serials()
    tasks = CompressedLines(task.encode() for task in _tasks(run, serials))
    manifest = _manifest(run.manifest, digest_lines(tasks), serials)
    files = {bundle_write.MANIFEST: canonical(manifest.model_dump(mode="json"))}
    state = RunState(manifest=digest(files[bundle_write.MANIFEST]), budget=manifest.budget)
    receipts = CompressedLines(
        _receipt(each, state.manifest, serials).model_dump_json(exclude_defaults=True) for each in run.receipts()
    )
    finalist = serials.profile(sealed.candidate_digest)
    return bundle_write.Stored(state, files, tasks.__iter__, receipts.__iter__), finalist


def _tasks(run: Run, serials: _Serials) -> Iterator[Task]:
    held = map(Task.decode, run.store.tasks(run.manifest.holdout))
    shared = Counter(digest(label.encode()) for task in held for label in labels_of(task))
    for task in map(Task.decode, run.store.tasks()):
        labels = [digest(label.encode()) for label in labels_of(task)]
        yield Task(
            id=serials.of("task", task.id),
            input=None,
            expected=next((serials.of("label", each) for each in labels if shared[each] >= LABEL_TASKS), None),
            tags=[serials.tag(each) for each in task.tags],
            split=task.split,
            unit=serials.of("unit", task.unit),
            key="",
        )


def _manifest(real: Manifest, tasks_digest: str, serials: _Serials) -> Manifest:
    gates, scorer, checked = real.gates, kept(real.scorer.type, built_in("scorers")), real.deployed_agent.checked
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
        agent=Agent(egress=[{}] if real.agent.egress else [], concurrency=real.agent.tasks_at_once),
        folder=None,
        scorer=ScorerSpec(type=scorer, container=ScorerProgram() if real.scorer.container else None),
        pass_fail=real.pass_fail,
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
        activation=real.activation,
        early_stages=real.early_stages,
        suspects=[serials.of("task", each) for each in real.suspects],
        processes=real.processes,
        models=[_model(each, serials) for each in real.models],
        objective=real.objective,
        deployed_agent=DeployedAgent(checked=checked, message="" if checked else _UNCHECKED),
    )


def _model(real: SealedModel, serials: _Serials) -> SealedModel:
    return SealedModel(
        name=serials.of("model", real.name),
        model="",
        secret="",
        endpoint="",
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
        task=serials.of("task", real.task),
        repeat=real.repeat,
        attempt=real.attempt,
        # The real one is a hash of the task's id.
        seed=0,
        score=real.score,
        usage=real.usage,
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


def _sealed(real: Sealed, twin: Run, finalist: str, again: Figures) -> Sealed:
    # These are the Proposal's own, so that the bundle would not verify had deidentifying moved one.
    own = {name: getattr(real.evidence, name) for name in ("holdout", "validation", "tokens", "cost", "latency")}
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
        gates=[Gate(name=kept(each.name, GATES), result=each.result, message="") for each in real.gates],
        evidence=again.model_copy(update=own),
        deployed_agent=twin.manifest.deployed_agent,
        activation=real.activation,
    )

"""A replay: a comparison of what an Activation wrote with the prior bytes, on fresh tasks."""

from dataclasses import dataclass

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.errors import Outdated, WrongState
from hone.api.figures import Holdout
from hone.api.live import Replay
from hone.api.names import Object
from hone.api.run import RunSpec, Target
from hone.api.tasks import ScorerSpec
from hone.engine.proof.verify import run_of
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Run
from hone.engine.targets.write_journal import Journal
from hone.measure.bounds import across_processes, verdict_of
from hone.measure.comparison import Comparison
from hone.measure.figures import holdout
from hone.measure.manifest import Manifest
from hone.ports.records import Reader
from hone.profiles.profile import Profile
from hone.tasks.keys import Keys
from hone.tasks.near_copies import Kinship
from hone.tasks.task_table import HOLDOUT, TaskTable
from hone.wire.canonical import fingerprint


@dataclass(frozen=True)
class Replayed:
    prior: Profile
    known: Keys
    """The keys of the tasks that the change was found, chosen and measured on."""
    min_samples: int

    def fresh(self, rows: TaskTable, kin: Kinship) -> TaskTable:
        fresh = ~kin.with_copies(kin.keys.mask(self.known))[kin.of(rows)]
        return rows.naming(HOLDOUT, fresh).only(fresh)


def request(activation: Object, asked: Replay, original: Run) -> Object:
    """Build the run that replays an Activation, with the agent, scorer and models that measured its Proposal."""
    manifest, meta = original.manifest, activation["metadata"]
    scorer = manifest.scorer.dump()
    scorer.get("judge", {}).pop("examples", None)
    spec = RunSpec(
        target=Target.model_validate({"configMapRef": {"name": manifest.target.name}}),
        agent=manifest.agent.model_copy(update={"from_": None}),
        tasks=asked.tasks,
        scorer=ScorerSpec.model_validate(scorer),
        models=[model.spec() for model in manifest.models if set(model.roles) - {"generator"}],
        budget=asked.budget,
        measurement=manifest.measurement,
        replays=meta["name"],
    )
    metadata = {
        "name": f"replay-{fingerprint(meta['uid'])[:12]}",
        "namespace": meta["namespace"],
        "annotations": {names.FOLDER: manifest.folder} if manifest.folder else {},
        "ownerReferences": [names.owner_reference(meta["name"], meta["uid"], names.ACTIVATION)],
    }
    return {"apiVersion": names.API_VERSION, "kind": names.RUN, "metadata": metadata, "spec": spec.dump()}


async def resolve(name: str, namespace: str, target: Object, records: Reader, runs: Runs) -> Replayed:
    """Gather what a replay needs. Raises BadInput unless the target still holds what that Activation wrote."""
    activation = await records.get(names.ACTIVATION, namespace, name) or {}
    status = ActivationStatus.model_validate(activation.get("status", {}))
    entry = await Journal(records, namespace).get(status.idempotency_key or "")
    proposal = entry and await records.get(names.PROPOSAL, namespace, activation["spec"].get("proposal") or name)
    original = await run_of(proposal, records, runs) if proposal else None
    if entry is None or original is None or entry.prior.digest != status.before_digest:
        raise WrongState(f'replays: Activation "{name}" applied no Proposal, or its backup or evidence is gone.')
    if Profile.of(target).digest != status.after_digest:
        raise Outdated(f'replays: the target no longer holds what Activation "{name}" wrote.')
    live = original.manifest.live
    known = await in_thread(original, lambda: Keys(task.key for task in original.tasks()))
    return Replayed(entry.prior, known, live.min_samples if live else 0)


def figures(manifest: Manifest, whole: Comparison) -> Holdout | None:
    """Compute a replay's figures on the tasks that both arms scored: a missing score must not pass or revert it."""
    if not whole.scored.tasks:
        return None
    # Without `compares`, since the parts are those of all the tasks.
    result = holdout(manifest.model_copy(update={"compares": None}), whole.scored, 1)
    result.interval = across_processes(manifest, whole, result.interval, lambda part: part.scored)
    result.verdict = result.verdict and verdict_of(result.interval, manifest.margin)
    return result

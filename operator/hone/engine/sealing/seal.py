"""Turns a spec into a sealed manifest, or says before any spend why the run cannot give a verdict."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import hone
from hone.api import names
from hone.api.agent import Agent, Program
from hone.api.base import TargetRef
from hone.api.comparison import Compare
from hone.api.errors import InvalidSpec, PastLimit, StorageFull, count
from hone.api.live import DeployedAgent
from hone.api.names import Object
from hone.api.pod_parts import GivenObject
from hone.api.run import Objective, RunRequest, RunSpec
from hone.engine.execution import task_files
from hone.engine.phases import replay
from hone.engine.proof import looks
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Run
from hone.engine.runtime.settings import Settings
from hone.engine.runtime.state import GeneratorState, RunState
from hone.engine.sealing import (
    canary_check,
    deployed_differences,
    execution_plan,
    follow_up,
    given_objects,
    obstacles,
    scorers,
    server_requests,
    services,
    task_preview,
    task_reading,
    task_selection,
    trace_findings,
    turn,
    variants,
)
from hone.engine.sealing.deployed import Resolver
from hone.engine.sealing.documents import without_held_back
from hone.engine.sealing.generator_selection import Offered, offers
from hone.engine.sealing.inputs import (
    Inputs,
    Pending,
    Sources,
    check_pull_secrets,
    gather,
    gather_catalog,
    gather_evidence,
)
from hone.engine.sealing.models import sealed_models
from hone.engine.sealing.obstacles import Obstacle
from hone.engine.sealing.reach import Reach, changeable
from hone.engine.targets import yardstick_summary
from hone.engine.targets.write_journal import holding
from hone.io import memory
from hone.io.spill import Spill, View
from hone.measure import noise, processes, racing, stopping
from hone.measure.manifest import ASSESSMENT, Manifest, SealedEvidence, Versions
from hone.ports.adapters import Adapters, Situation
from hone.ports.claims import Claim
from hone.ports.clock import Clock
from hone.ports.records import Reader
from hone.ports.store import RunRef, Store
from hone.profiles.checks import Policy, unpinned, unusable
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.tasks.grouping import Mask
from hone.tasks.keys import Keys
from hone.tasks.near_copies import Kinship
from hone.tasks.placement import Placement
from hone.tasks.task import Input, Task, UnsplitTask
from hone.tasks.task_table import HOLDOUT, TRAIN, VALIDATION, TaskTable
from hone.wire import limits
from hone.wire.canonical import canonical, digest, digest_lines

_CONFIRMATIONS = 3


@dataclass(frozen=True)
class Sealing:
    manifest: Manifest
    baseline: Profile
    lines: Spill
    """Its tasks, encoded, in their sealed order."""
    units: int
    most_executions: int | None
    obstacle: Obstacle | None
    documents: bytes
    """The encoded documents, which are empty if the run names none."""
    kin: Kinship
    look: int
    """Which look at its held-back tasks it would be, if no other run took one first."""
    near_copies: int
    searched: Mask
    """The keys of its training and validation tasks."""
    copies: Keys
    """The keys of the near copies of its held-back tasks."""
    free: Keys
    """The keys that its look leaves free for a later search."""
    uploads: Sequence[bytes] = ()
    """The folders of its catalog."""
    other: Profile | None = None
    """The candidate's profile, if the run is a comparison."""
    first: Sequence[tuple[UnsplitTask, bool]] = ()
    """The rows for a dry run to show, each with whether its texts may be read."""
    trees: bytes = b""
    """The archive of the folders that its tasks name."""
    canary: str | None = None
    """What its canary would copy, for a dry run to show."""
    shown: Sequence[Input] = ()
    """The inputs that its generators see in feedback."""
    unusable_corrections: int = 0

    @property
    def tasks(self) -> Sequence[Task]:
        return View(self.lines, Task.decode)


@dataclass(frozen=True)
class Sealer:
    """What preparing a run reads. It cannot write a resource or start a sandbox."""

    records: Reader
    store: Store
    runs: Runs
    adapters: Adapters
    clock: Clock
    settings: Settings
    refusal: Callable[[Program], str | None]
    """Says why the executor could never run a program."""


class _Read(NamedTuple):
    """What has been read for a run, so that the slow part of sealing can be done in a thread."""

    inputs: Inputs
    scorer: scorers.Scorers
    rows: TaskTable
    history: looks.History
    other: variants.Variant | None = None
    """The candidate's variant, if the run is a comparison."""
    rivals: int = 0


async def prepare(obj: Object, spec: RunSpec, sealer: Sealer, pending: Pending) -> Sealing:
    """Read and check all that a run names, and build its sealed manifest. It writes nothing, and raises BadInput."""
    namespace = obj["metadata"]["namespace"]
    sources, written = await Sources.of(namespace, sealer.records, sealer.store, pending), spec.agent
    resolver = await Resolver.of(spec, sources, clustered=sealer.settings.clustered)
    agent, deployed = await resolver.resolve(written)
    spec = spec.model_copy(update={"agent": agent} | ({} if spec.searches else _without_search(spec)))
    _check_runnable(spec, sealer)
    scorer = scorers.of(spec, sealer.adapters)
    inputs = await gather(spec, sources, sealer.runs, sealer.settings)
    catalog, uploads = await gather_catalog(spec, sources)
    rows = await turn.apart(TaskTable, task_reading.read(inputs, spec, scorer))
    # Anyone may have written a correction, so one that does not fit the request must not stop every later run.
    rows = await server_requests.check("agent", agent, rows, sources, closed=inputs.closed, spare=inputs.corrected)
    history = await turn.apart(
        looks.history, sealer.store.looks(inputs.tenant), inputs.target["metadata"].get("uid", ""), rows
    )
    read = _Read(inputs, scorer, rows, history)
    if spec.compare:
        other = await variants.resolve(obj, spec.compare, written, agent, resolver)
        read = read._replace(other=other)
        if other.agent:
            await _check_other_agent(spec.model_copy(update={"agent": other.agent}), read, sources, sealer)
    agents = {"agent": agent} | ({"compare.agent": read.other.agent} if read.other and read.other.agent else {})
    addresses = await services.sealed(spec, agents, sources, clustered=sealer.settings.clustered)
    overrides = _check_reach(spec, written, read, resolver)
    policy, canary = await canary_check.sealed(
        spec, inputs.target, read.other, sources, clustered=sealer.settings.clustered
    )
    spec = spec.model_copy(update={"activation": policy})
    deployed = deployed.model_copy(update={"differences": [*overrides, *deployed.differences]})
    given, deployed = await _given(spec, agents, deployed, read.other, resolver)
    if spec.replays:
        replayed = await replay.resolve(spec.replays, namespace, inputs.target, sealer.records, sealer.runs)
        sealing = await turn.apart(_seal_replay, obj, spec, read, replayed, sealer)
        sealing.manifest.given = given
        return sealing
    read = read._replace(rivals=_rivals(spec, read, sealer.store))
    sealing = await turn.apart(_seal, obj, spec, read, sealer)
    if sealing.lines.size + sum(map(len, [*uploads, sealing.documents, sealing.trees])) > sealer.store.room(
        inputs.tenant
    ):
        raise StorageFull(f"The tasks do not fit. {limits.NAMESPACE_FULL}", limits.FREE_ROOM)
    sealing.manifest.catalog, sealing.manifest.deployed_agent, sealing.manifest.services = catalog, deployed, addresses
    sealing.manifest.given = given
    return replace(sealing, uploads=uploads, canary=canary)


def _check_reach(spec: RunSpec, written: Agent, read: _Read, pods: Resolver) -> list[str]:
    """Refuse a change that the agent would never see. Return a sentence for each value of the target that Hone sets."""
    agent, baseline = (read.other and read.other.agent) or spec.agent, Profile.of(read.inputs.target)
    if agent.service:
        return []
    has_workspace = bool(spec.scorer.hidden_tests) or read.rows.has_workspace
    target = spec.target.config_map_ref.name
    # An agent that was taken from a pod has the field filled in, so only what the run wrote counts.
    names_folder = "mount_path" in (written if written.from_ else agent).profile.model_fields_set
    reach = Reach(agent, target, pods.clustered, pods.replaced, has_workspace, names_folder, pods.deployed_ways)
    reach.check(*changeable(spec, baseline, read.other.profile if read.other else None))
    return reach.overrides(baseline.keys)


async def _given(
    spec: RunSpec, agents: Mapping[str, Agent], deployed: DeployedAgent, other: variants.Variant | None, pods: Resolver
) -> tuple[list[GivenObject], DeployedAgent]:
    """Seal what the programs read of ConfigMaps and Secrets, and complete the list of what their sandboxes lack."""
    for field, agent in agents.items() if pods.clustered else ():
        await given_objects.check_pod(field, agent, spec.target.config_map_ref.name, pods.guard)
    programs = [each for agent in agents.values() for each in (agent, *agent.sidecars)]
    programs += [program for field, program in spec.programs().items() if not field.startswith("agent")]
    given, withheld = await given_objects.sealed(programs, pods.target, pods.guard)
    theirs = [
        f"In the candidate: {each}" for each in (other.differences if other else ()) if each not in deployed.differences
    ]
    return given, deployed_differences.told(deployed, [*withheld, *deployed.differences, *theirs])


def _without_search(spec: RunSpec) -> Object:
    """Return the fields that undo what only a search reads, so that a search's spec can be evaluated or compared."""
    gates = spec.gates.model_copy(update={"min_gain": 0})
    return {"objective": Objective(), "gates": gates, "catalog": None, "follows": None, "evidence": None}


def _check_runnable(spec: RunSpec, sealer: Sealer, prefix: str = "") -> None:
    for field, program in spec.programs().items():
        if not (program is spec.agent and spec.agent.service) and (refusal := sealer.refusal(program)):
            raise InvalidSpec(f"{prefix}{field}: {refusal}")


async def _check_other_agent(spec: RunSpec, read: _Read, sources: Sources, sealer: Sealer) -> None:
    """Put the candidate's own agent, which `spec` names, to the checks that the baseline's has met."""
    _check_runnable(spec, sealer, "compare.")
    scorers.check_agent("compare.agent", spec.agent, spec)
    await check_pull_secrets(spec, sources)
    if spec.agent.http and (spec.scorer.hidden_tests or read.rows.has_workspace):
        raise InvalidSpec("compare.agent: the tasks need a folder each, and a server has none. Remove http.")
    await server_requests.check("compare.agent", spec.agent, read.rows, sources, closed=read.inputs.closed)


def _rivals(spec: RunSpec, read: _Read, store: Store) -> int:
    """Count the looks that a change inherits from runs that took none, if the spec itself gives that change."""
    baseline, authored = Profile.of(read.inputs.target), [each.authored for each in spec.generators or ()]
    given = read.other.profile if read.other else None
    if len(authored) == 1 and authored[0]:
        given = baseline.apply(authored[0])
    if not given:
        return 0
    return looks.rivals(store.looks(read.inputs.tenant), baseline.digest, given.digest, read.rows.keys)


def _seal_replay(obj: Object, spec: RunSpec, read: _Read, replayed: replay.Replayed, sealer: Sealer) -> Sealing:
    """Seal a replay as a comparison of the target with its prior bytes, on the tasks that are fresh."""
    inputs, history = read.inputs, read.history.without_looks()
    prior, current = replace(inputs, target=holding(inputs.target, replayed.prior)), Profile.of(inputs.target)
    fresh = _Read(prior, read.scorer, replayed.fresh(read.rows, history.kin), history, variants.Variant(current))
    sealing = _seal(obj, spec.model_copy(update={"compare": Compare(set={})}), fresh, sealer)
    if not (tasks := len(sealing.manifest.holdout)):
        few = "The Proposal's run had every one of these tasks. Give fresh ones."
    elif tasks < replayed.min_samples:
        few = f"Nothing was spent: live.minSamples is {replayed.min_samples:,}, "
        few += f"and only {tasks:,} of the tasks are fresh."
    else:
        return sealing
    return replace(sealing, obstacle=Obstacle("TooFewTasks", few))


async def only_observe(obj: Object, spec: RunRequest, sealer: Sealer, pending: Pending) -> SealedEvidence:
    """Observe the evidence, which is all that a read-only run does. It writes nothing, and raises BadInput."""
    sources = await Sources.of(obj["metadata"]["namespace"], sealer.records, sealer.store, pending)
    gathered = await gather_evidence(spec, sources)
    assert gathered is not None
    return await asyncio.to_thread(trace_findings.observe_evidence, gathered, sealer.adapters.traces)


async def commit(sealing: Sealing, spec: RunSpec, store: Store, runs: Runs) -> Run:
    await asyncio.to_thread(_write, sealing, spec, store, runs.claim)
    run = runs.get(sealing.manifest.run_uid)
    assert run is not None
    return run


def _write(sealing: Sealing, spec: RunSpec, store: Store, claim: Claim | None) -> None:
    manifest = sealing.manifest
    # With every default written out, so that a later Hone with other defaults reads the same manifest.
    sealed = canonical(manifest.model_dump(mode="json"))
    generators = {share.name: GeneratorState() for share in manifest.plan.selected()}
    state = RunState(manifest=digest(sealed), budget=spec.budget, suspended=spec.suspend, generators=generators)
    state.phase, state.task_tokens = "pilot" if manifest.has_pilot else "search", manifest.agent.max_tokens_per_task
    ref = RunRef(manifest.tenant, manifest.run_uid, manifest.namespace, manifest.run)
    blobs = [sealed, sealing.baseline.encode(), *filter(None, [sealing.documents, sealing.trees]), *sealing.uploads]
    if not manifest.proves:
        state.phase, state.finalist = "holdout", manifest.compares.variant if manifest.compares else None
        blobs += [sealing.other.encode()] if sealing.other else []
    keys = {looks.COPIES: sealing.copies.to_json(), looks.FREE: sealing.free.to_json()}
    keys |= {task_files.TREES: digest(sealing.trees)} if sealing.trees else {}
    inputs = chain(sealing.kin.inputs(sealing.searched), sealing.shown)
    store.create(ref, View(sealing.lines, bytes.decode), blobs, state.model_dump_json(), inputs, keys, claim)


def _usable(profile: Profile, agent: Agent, name: str) -> Profile:
    if profile.size > limits.PROFILE_BYTES or len(profile.keys) > limits.PROFILE_KEYS:
        amount = f"{profile.size:,} bytes in {count(len(profile.keys), 'key')}"
        raise PastLimit(f"{name} has {amount}; a profile is limited to 900 KiB and 1,000 keys. Split it.")
    if fault := unusable(profile, agent.profile):
        raise InvalidSpec(f"{name}: {fault}")
    return profile


def _generators(spec: RunSpec, read: _Read, situation: Situation, adapters: Adapters) -> list[Offered]:
    if spec.searches:
        return offers(spec.generators, adapters.generators, situation)
    if read.other and spec.compare and spec.compare.propose:
        own = read.other.as_generator(situation.baseline, spec.compare.rationale)
        return offers([own], adapters.generators, situation)
    return []


def _evidence(
    spec: RunSpec, read: _Read, placed: Placement, tasks: Sequence[Task], adapters: Adapters
) -> tuple[SealedEvidence | None, list[Input]]:
    """Return what the search may know of the evidence, and the inputs that it has then seen."""
    if not (gathered := read.inputs.evidence):
        return None, []
    # A validation task's correction is kept back too, or a candidate that only recites it would be the finalist.
    kin = read.history.kin
    closed = kin.keys.where(kin.among(kin.of(read.rows)) & ~kin.among(placed.key[placed.side == TRAIN]))
    seen = trace_findings.observe_evidence(gathered, adapters.traces, tasks, closed)
    return seen, [] if task_selection.is_pooled(spec, read.rows) else trace_findings.shown_inputs(gathered, seen)


def _chooses_repeats(spec: RunSpec, manifest: Manifest) -> bool:
    """Whether the run is a comparison that may be noisy, and could pay for finding out and for a second repeat."""
    if not spec.compare or "repeats" in spec.measurement.model_fields_set or not manifest.confirmations:
        return False
    needed = 2 * min(noise.TASKS, len(manifest.holdout)) + 2 * manifest.plan.reserve
    return needed <= (spec.budget.executions or needed)


def _seal(obj: Object, spec: RunSpec, read: _Read, sealer: Sealer) -> Sealing:
    inputs, scorer, rows, history, other, rivals = read
    baseline = _usable(Profile.of(inputs.target), spec.agent, f'ConfigMap "{inputs.target["metadata"]["name"]}"')
    surfaces, kin, agents = Surfaces(spec.target.surfaces), history.kin, [spec.agent]
    if other:
        agents.append(other.agent or spec.agent)
        _usable(other.profile, agents[-1], "The profile in compare")
        if fault := unpinned(baseline, other.profile, agents[-1].pinned_keys(spec.target.config_map_ref.name)):
            raise InvalidSpec(f"The profile in compare: {fault}")
    if rows.has_simulated_user:
        # However steady the agent is, its conversations differ from one attempt to the next.
        agents[0] = spec.agent.model_copy(update={"deterministic": False})
        spec = spec.model_copy(update={"agent": agents[0]})
    placed, splits = task_selection.select(
        spec, rows, history, task_reading.known_failures(inputs), closed=inputs.closed
    )
    memory.give_back()
    lines = Spill(task.encode().encode() for task in placed.tasks())
    tasks, census = View(lines, Task.decode), execution_plan.Census.of(placed)
    if not task_selection.is_pooled(spec, rows):
        task_reading.refuse_leaks(inputs, tasks)
    is_held, first_train = placed.side == HOLDOUT, splits.holdout + splits.validation
    held = kin.among(placed.key[is_held])
    deterministic = all(agent.deterministic for agent in agents)
    measurement = spec.measurement.model_copy(update={"repeats": 1} if deterministic else {})
    confirmations = 0 if deterministic or spec.evaluates or spec.replays else _CONFIRMATIONS
    labelled = any(task.expected not in (None, "") for task in tasks[first_train : first_train + splits.train])
    labelled &= spec.scorer.expects_answers and not (rows.has_conversation and any(task.conversation for task in tasks))
    models = sealed_models(spec, inputs.endpoints)
    roles = {role for model in models for role in model.roles}
    seen, shown = _evidence(spec, read, placed, tasks, sealer.adapters)
    inputs = replace(inputs, documents=without_held_back(inputs.documents, tasks))
    documents = canonical(inputs.documents) if inputs.documents else b""
    follows = None
    if inputs.followed:
        pinned = spec.agent.pinned_keys(spec.target.config_map_ref.name)
        policy = Policy(surfaces, spec.gates, spec.agent.profile, sealer.adapters.validators, pinned)
        texts = [each["text"] for each in inputs.documents]
        follows = follow_up.sealed(inputs.followed, baseline, tasks, texts, policy)
    situation = Situation(
        baseline=baseline,
        surfaces=surfaces.by_key(baseline.keys),
        training_tasks=splits.train,
        labelled=labelled,
        has_model="generator" in roles,
        agent_is_metered="agent" in roles,
        globs={surface: globs for surface, globs in surfaces.globs.items() if globs},
        findings=seen.findings if seen else (),
        catalog=spec.catalog,
        corrections=len(seen.corrections) if seen else 0,
        documents=len(inputs.documents),
        today=sealer.clock.now().date().isoformat(),
    )
    situation = follow_up.seeded(situation, follows, surfaces)
    strict = any(each.spec.strict for each in scorer.criteria)
    metered = models and spec.budget.meters_models and spec.searches
    division = execution_plan.divide(
        spec.budget.executions,
        execution_plan.final_executions(census, measurement.repeats, confirmations, 1 if spec.evaluates else 2),
        tasks[splits.holdout : first_train],
        measurement.repeats,
        follow_up.with_seed(_generators(spec, read, situation, sealer.adapters), follows),
        metered=(splits.train or splits.validation or splits.holdout) if metered else 0,
        further=execution_plan.further_executions(census, measurement.repeats, spec.agent, strict=strict),
    )
    units = int(placed.unit[is_held].max(initial=-1)) + 1
    exact = scorer.pass_fail and measurement.repeats == 1 and units == splits.holdout
    meta, target = obj["metadata"], inputs.target["metadata"]
    manifest = Manifest(
        hone=hone.__version__,
        versions=Versions(assessment=ASSESSMENT, scorer=scorer.version),
        run=meta.get("name", ""),
        run_uid=meta.get("uid", ""),
        namespace=meta["namespace"],
        tenant=inputs.tenant,
        target=TargetRef(name=target["name"], uid=target.get("uid", "")),
        base_digest=baseline.digest,
        surfaces=surfaces.globs,
        tasks_digest=digest_lines(View(lines, bytes.decode)),
        splits=splits,
        agent=spec.agent,
        folder=names.annotation(obj, names.FOLDER),
        scorer=spec.scorer,
        pass_fail=scorer.pass_fail,
        criteria=scorer.criteria,
        max_turns=spec.tasks.max_turns,
        method="mcnemar-exact" if exact else "betting",
        gates=spec.gates,
        measurement=measurement,
        confirmations=confirmations,
        budget=spec.budget,
        plan=division.plan,
        activation=spec.activation,
        models=models,
        objective=spec.objective,
        evidence=seen,
        follows=follows,
        yardstick=yardstick_summary.sealed(inputs.yardstick, meta["namespace"], tasks)
        if yardstick_summary.enabled(spec, sealer.settings)
        else None,
        restart=spec.target.restart,
        live=spec.live,
        replays=spec.replays,
        evaluates=spec.evaluates,
        compares=other.sealed(baseline, spec.compare) if other and spec.compare else None,
        pooled=task_selection.is_pooled(spec, rows),
        documents_digest=digest(documents) if documents else None,
        remote_sources=inputs.downloads.sealed,
        today=situation.today,
    )
    manifest.chooses_repeats = _chooses_repeats(spec, manifest)
    manifest.opened = history.opened(baseline.digest, placed)
    if measurement.early_stop and spec.searches:
        manifest.plan.rounds = racing.rounds(tasks[manifest.validation.start : manifest.validation.stop])
        manifest.early_stages = stopping.early_stages(
            tasks[: splits.holdout], manifest.method, manifest.quality_gates, pooled=manifest.pooled
        )
    suspect = (placed.safety | strict) & kin.with_copies(history.suspects)[placed.key] & manifest.proves
    manifest.suspects = [task.id for task in placed.only(suspect).tasks()]
    manifest.processes = processes.parts(manifest, tasks[: splits.holdout])
    if spec.gates.check and not surfaces.globs.get("code"):
        raise InvalidSpec(
            "gates.check runs only for a change to code, and no key is code. Name some in target.surfaces."
        )
    task_selection.check_protected_tags(spec, rows, closed=inputs.closed)
    changes = {f"generators[{index}].authored": each.authored for index, each in enumerate(spec.generators or [])}
    for where, change in (changes | {"compare": spec.compare}).items():
        if change:
            variants.check_keys(where, change, baseline, surfaces)
    look = history.look(held) + rivals if manifest.proves else 0
    return Sealing(
        manifest,
        baseline,
        lines,
        units,
        division.most,
        obstacles.first(manifest, spec, tasks, units, look, division),
        documents,
        kin=kin,
        look=look,
        near_copies=kin.near_copies(rows.keys),
        searched=kin.among(placed.key[((placed.side == TRAIN) | (placed.side == VALIDATION)) & (not manifest.pooled)]),
        copies=kin.keys.where(kin.with_copies(held) & ~held),
        free=kin.keys.where(
            kin.with_copies(kin.among(placed.key[is_held & (placed.home != HOLDOUT) & manifest.proves]))
        ),
        other=other.profile if other else None,
        first=task_preview.first(rows, placed, kin),
        trees=inputs.archive,
        shown=shown,
        unusable_corrections=task_reading.unusable_corrections(inputs, rows),
    )

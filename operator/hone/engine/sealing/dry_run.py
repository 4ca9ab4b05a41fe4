"""Forecasts what a run would do, without doing it."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import cut
from hone.api.names import Object
from hone.api.reports import Forecast, Outlook, PlannedCriterion
from hone.api.run import GeneratorStatus, RunRequest, RunSpec
from hone.engine.budget.spend_status import use
from hone.engine.phases import pilot
from hone.engine.proof import looks
from hone.engine.runtime.locks import Locks
from hone.engine.runtime.state import Amount, GeneratorState
from hone.engine.sealing import task_preview, trace_findings, turn
from hone.engine.sealing.inputs import Pending
from hone.engine.sealing.seal import Sealer, Sealing, only_observe, prepare
from hone.measure.manifest import Manifest, SealedModel
from hone.measure.paired import interval
from hone.measure.power import detectable_gain, least_units

_REFUSED = " Its share of the budget did not cover all that it asked for."


async def forecast(obj: Object, sealer: Sealer, locks: Locks, pending: Pending) -> Forecast | Outlook:
    spec, meta = RunRequest.parse(obj.get("spec"), "spec"), obj["metadata"]
    name = meta.get("name") or meta.get("generateName", "")
    async with turn.taken(meta["namespace"], spec, sealer.records, sealer.store, locks, pending) as pending:
        if not isinstance(spec, RunSpec):
            seen = await only_observe(obj, spec, sealer, pending)
            return Outlook(
                run=name, coverage=seen.coverage, findings=seen.cited(), message=trace_findings.summary(seen)
            )
        sealing = await prepare(obj, spec, sealer, pending)
        # In the turn, since what is sealed takes memory until it is dropped.
        return await asyncio.to_thread(_described, name, spec, sealing, sealer, pending)


def _described(name: str, spec: RunSpec, sealing: Sealing, sealer: Sealer, pending: Pending) -> Forecast:
    manifest, obstacle = sealing.manifest, sealing.obstacle
    limit = manifest.agent.max_tokens_per_task
    design = manifest.at_look(sealing.look) if manifest.proves else manifest
    gates, compares = design.stages[-1].applied(design.gates), manifest.compares
    withheld = _withheld(spec, sealing, sealer, pending)
    hidden = bool(spec.scorer.hidden_tests)
    criteria, simulated = _criteria(sealing), _simulated(sealing)
    return Forecast(
        run=name,
        kind="evaluation" if manifest.evaluates else "comparison" if compares else "search",
        first_tasks=[
            task_preview.preview(row, readable=not withheld, hidden_tests=hidden, closed=_closed(spec, pending))
            for row, _ in sealing.first
        ],
        withheld=withheld,
        criteria=criteria,
        simulated=simulated,
        max_turns=manifest.max_turns if simulated else None,
        splits=manifest.splits,
        units=sealing.units,
        near_copies=sealing.near_copies,
        unusable_corrections=sealing.unusable_corrections or None,
        look=sealing.look,
        level=looks.level(manifest, sealing.look) if manifest.proves else None,
        method=manifest.method,
        detectable_gain=None
        if manifest.evaluates
        else detectable_gain(
            sealing.units, gates.model_copy(update={"min_gain": 0}) if compares else gates, manifest.method
        ),
        margin=compares.margin if compares else None,
        ruled_out=-interval(manifest.method, [0.0] * sealing.units, gates.confidence)[0]
        if compares and sealing.units
        else None,
        tasks_for_margin=least_units(manifest.method, gates.model_copy(update={"min_gain": -compares.margin}))
        if compares
        else None,
        chooses_repeats=manifest.chooses_repeats,
        validation_tasks=manifest.plan.validation_tasks,
        final_executions=manifest.plan.reserve,
        expected_executions=0 if obstacle else sealing.most_executions,
        budget=manifest.budget.executions,
        final_tokens=pilot.final_measurement(manifest, pilot.at_the_limit(manifest, limit), Amount()).tokens
        if limit and manifest.models
        else None,
        models=[_describe(model) for model in manifest.models],
        deployed_agent=manifest.deployed_agent if manifest.deployed_agent.noteworthy else None,
        canary=sealing.canary,
        coverage=manifest.evidence.coverage if manifest.evidence else None,
        findings=[each.cited() for each in manifest.findings],
        generators=generator_statuses(manifest, {}),
        outcome=obstacle.outcome if obstacle else None,
        message=obstacle.message if obstacle else None,
    )


def _closed(spec: RunSpec, pending: Pending) -> bool:
    """Whether a source is one that the caller cannot show to be theirs."""
    return pending.proofs is not None and any(source.feedback or source.remote for source in spec.tasks.sources)


def _withheld(spec: RunSpec, sealing: Sealing, sealer: Sealer, pending: Pending) -> str | None:
    if not all(is_open for _, is_open in sealing.first):
        return "Every task is held back, and one that has been seen proves nothing."
    sources, tenant = () if pending.proofs is None else spec.tasks.sources, sealing.manifest.tenant
    if _closed(spec, pending):
        return "No text is shown beside feedback or a remote source, which you may not be allowed to read."
    if not all(task_preview.brought(source, pending, sealer.store, tenant) for source in sources):
        return "Their texts are shown only to someone who has them. Name each source with `file`, or apply it too."
    return None


def _criteria(sealing: Sealing) -> list[PlannedCriterion]:
    manifest, tasks, held = sealing.manifest, Counter[str](), Counter[str]()
    for number, task in enumerate(sealing.tasks if manifest.criteria else ()):
        applying = [each.spec.name for each in manifest.criteria if each.applies(task)]
        tasks.update(applying)
        held.update(applying if number in manifest.holdout else ())
    return [
        PlannedCriterion(
            name=spec.name,
            type=spec.type,
            negate=spec.negate,
            margin=spec.margin,
            strict=spec.strict,
            tasks=tasks[spec.name],
            held_back=held[spec.name],
        )
        for spec in (each.spec for each in manifest.criteria)
    ]


def _simulated(sealing: Sealing) -> int:
    played = any("user" in model.roles for model in sealing.manifest.models)
    return sum(task.is_simulated for task in sealing.tasks) if played else 0


def _describe(model: SealedModel) -> str:
    price = f"${model.price.input} in and ${model.price.output} out, a million tokens" if model.price else "no price"
    return f"{model.name} ({model.model}), for the {', '.join(model.roles)}: {price}"


def generator_statuses(
    manifest: Manifest, states: Mapping[str, GeneratorState], *, counted: bool = True
) -> list[GeneratorStatus]:
    statuses = []
    for share in manifest.plan.generators:
        state = states.get(share.name, GeneratorState())
        statuses.append(
            GeneratorStatus(
                name=share.name,
                type=share.spec.type,
                state="failed" if state.failure else "selected" if share.candidates else "skipped",
                reason=cut(state.failure or share.reason + (_REFUSED if state.refused else ""), MESSAGE_LENGTH),
                reason_code=state.reason if state.failure else None,
                notes=state.notes,
                candidates=state.candidates,
                spend=use(manifest, state.executions - state.unspent, state.asked + state.measured, counted=counted),
                best_gain=state.best_gain,
            )
        )
    return statuses

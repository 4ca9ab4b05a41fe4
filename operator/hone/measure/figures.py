"""Computes a Proposal's figures from the final measurement."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from hone.api.base import MESSAGE_LENGTH
from hone.api.candidate import Score
from hone.api.errors import cut
from hone.api.figures import Failures, Figures, Holdout, Receipts, Slice
from hone.api.masking import masked
from hone.measure import criteria
from hone.measure.bounds import bounds, verdict_of
from hone.measure.comparison import Comparison
from hone.measure.manifest import Manifest
from hone.measure.receipts import Arm
from hone.measure.trajectories import trajectories
from hone.measure.usage import first_token, usage, withheld
from hone.tasks.task import SAFETY, Task
from hone.wire.canonical import as_text

# An expected value is named only where it is a label that many tasks share, never one task's answer.
LABEL_TASKS = 5


def compute_figures(
    manifest: Manifest,
    held: Comparison,
    tasks: Sequence[Task],
    validation: Score | None,
    looks: int,
    receipts: Receipts,
) -> Figures:
    """Compute the figures from `held`, the tasks up to where the test stopped. A tag run in full is shown in full."""
    networks = held.baseline.networks | held.candidate.networks
    images = sorted(image for image in held.baseline.images | held.candidate.images if image)
    protected, in_full = manifest.protected_tags, {*manifest.protected_tags, SAFETY}
    tags = _slices(manifest, held, lambda task: {*task.tags} - in_full, 1)
    tags += _slices(manifest, held.on(held_back(tasks)), lambda task: {*task.tags} & in_full, 1)
    labels = _slices(manifest, held, labels_of, LABEL_TASKS)
    return Figures(
        holdout=holdout(manifest, held, looks),
        criteria=None if manifest.replays else criteria.figures(criteria.findings(manifest, held, tasks)),
        validation=validation,
        objective=manifest.objective.metric,
        tokens=usage(manifest, held, "tokens"),
        cost=usage(manifest, held, "cost"),
        latency=usage(manifest, held, "latency"),
        first_token=first_token(manifest, held),
        withheld=withheld(held),
        failures=Failures(
            baseline=failures_of(held.baseline, held.tasks), candidate=failures_of(held.candidate, held.tasks)
        ),
        trajectory=trajectories(held),
        tags=sorted(tags, key=lambda each: (each.name not in protected, each.delta, each.name))[:50],
        worse=[each for each in labels if each.delta < 0][:10],
        network_isolation="enforced" if networks == {"enforced"} else "open" if "open" in networks else "none",
        egress=any(agent.egress for agent in manifest.agents),
        provider_tools=held.baseline.with_fees or held.candidate.with_fees or None,
        image=cut(", ".join(images), MESSAGE_LENGTH) or None,
        receipts=receipts,
    )


def held_back(tasks: Sequence[Task]) -> list[Task]:
    return [task for task in tasks if task.split == "holdout"]


def labels_of(task: Task) -> list[str]:
    return [] if task.expected is None else [as_text(task.expected).strip()]


def reported(manifest: Manifest, compared: Comparison) -> Score | None:
    """Return the score to report. Version 1 of the assessment reports a missing score as the gates count it."""
    return compared.score if manifest.versions.assessment > 1 else compared.counted


def holdout(manifest: Manifest, held: Comparison, looks: int) -> Holdout:
    """Compute the held-back figures. If no task has a score, the means are placeholders that are never shown."""
    stage = manifest.stage_at(len(held.tasks))
    early = stage in manifest.early_stages
    shown = held.scored if manifest.versions.assessment > 1 and 0 < held.unavailable < len(held.tasks) else held
    result = Holdout(
        **dict(reported(manifest, held) or held.counted),
        units=len(held.differences),
        interval=bounds(manifest, held),
        confidence=manifest.gates.confidence,
        task_delta=shown.task_delta,
        wins=sum(difference > 0 for difference in shown.differences),
        losses=sum(difference < 0 for difference in shown.differences),
        method=manifest.method,
        looks=looks,
        stopped_early=early,
        all_tasks=len(manifest.holdout) if early else None,
        stage_confidence=stage.confidence,
        reused=held.baseline.reused,
    )
    if manifest.versions.assessment > 2:
        # Where the baseline scores nothing, no drop could show.
        nothing = result.baseline == result.candidate == 0
        result.verdict = "inconclusive" if nothing else verdict_of(result.interval, manifest.margin)
        result.margin, result.repeats = manifest.margin, len(manifest.repeats)
        result.unseen = held.unseen.score if 0 < len(held.unseen.tasks) < len(held.tasks) else None
    return result


def _slices(manifest: Manifest, held: Comparison, names: Callable[[Task], Iterable[str]], least: int) -> list[Slice]:
    members = defaultdict(list)
    for task in held.tasks:
        for name in names(task):
            members[name].append(task)
    slices = [
        Slice(name=masked(name)[:253], **dict(score))
        for name, tasks in members.items()
        if len(tasks) >= least and (score := reported(manifest, held.on(tasks)))
    ]
    return sorted(slices, key=lambda each: (each.delta, each.name))


def failures_of(arm: Arm, tasks: Sequence[Task]) -> dict[str, int]:
    kinds: Counter[str] = Counter()
    for task in tasks:
        kinds.update(arm.failures.get(task.id, {}))
    return dict(sorted(kinds.items()))

"""Computes a Proposal's figures from the final measurement."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from hone.api.base import MESSAGE_LENGTH
from hone.api.candidate import Score
from hone.api.errors import cut
from hone.api.figures import Failures, Figures, Holdout, Receipts, Slice
from hone.api.masking import masked
from hone.measure import criteria
from hone.measure.arrays import Groups, total
from hone.measure.bounds import bounds, verdict_of
from hone.measure.comparison import Comparison
from hone.measure.manifest import Manifest
from hone.measure.table import Tasks, label_of
from hone.measure.trajectories import trajectories
from hone.measure.usage import first_token, usage, withheld
from hone.tasks.task import SAFETY

# An expected value is named only where it is a label that many tasks share, never one task's answer.
LABEL_TASKS = 5


def compute_figures(
    manifest: Manifest,
    held: Comparison,
    tasks: Tasks,
    validation: Score | None,
    looks: int,
    receipts: Receipts,
) -> Figures:
    """Compute the figures from `held`, the tasks up to where the test stopped. A tag run in full is shown in full."""
    networks = held.baseline.networks | held.candidate.networks
    images = sorted(image for image in held.baseline.images | held.candidate.images if image)
    protected, in_full = manifest.protected_tags, {*manifest.protected_tags, SAFETY}
    tagged = chain(
        (each for each in held.tasks.by_tag() if each[0] not in in_full),
        (each for each in held_back(tasks).by_tag() if each[0] in in_full),
    )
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
        failures=Failures(baseline=held.baseline.failures(held.tasks), candidate=held.candidate.failures(held.tasks)),
        trajectory=trajectories(held),
        tags=heapq.nsmallest(
            50, _slices(manifest, held, tagged), key=lambda each: (each.name not in protected, each.delta, each.name)
        ),
        worse=heapq.nsmallest(
            10,
            (each for each in _slices(manifest, held, _labels_with_a_loss(held)) if each.delta < 0),
            key=lambda each: (each.delta, each.name),
        ),
        network_isolation="enforced" if networks == {"enforced"} else "open" if "open" in networks else "none",
        egress=any(agent.egress for agent in manifest.agents),
        provider_tools=held.baseline.with_fees or held.candidate.with_fees or None,
        image=cut(", ".join(images), MESSAGE_LENGTH) or None,
        receipts=receipts,
    )


def held_back(tasks: Tasks) -> Tasks:
    return tasks[tasks.held_back]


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
        units=held.units,
        interval=bounds(manifest, held),
        confidence=manifest.gates.confidence,
        task_delta=shown.task_delta,
        wins=total(shown.differences > 0),
        losses=total(shown.differences < 0),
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


def _slices(manifest: Manifest, held: Comparison, named: Iterable[tuple[str, Tasks]]) -> Iterator[Slice]:
    for name, tasks in named:
        if score := reported(manifest, held.on(tasks)):
            yield Slice(name=masked(name)[:253], **dict(score))


def _labels_with_a_loss(held: Comparison) -> Iterator[tuple[str, Tasks]]:
    """Yield each label with its tasks, if the candidate scored lower on any. No other label can have got worse."""
    (before, after), codes = held.by_task, held.tasks.label_codes
    common = np.bincount(codes + 1)[codes + 1] >= LABEL_TASKS
    wanted = common & np.isin(codes, codes[common & (codes >= 0) & (after < before)])
    tasks, labels = held.tasks[wanted], Groups(codes[wanted])
    firsts = np.array([labels.places(label)[0] for label in range(len(labels))], np.int32)
    for label, task in enumerate(tasks[firsts]):
        yield label_of(task) or "", tasks[labels.places(label)]

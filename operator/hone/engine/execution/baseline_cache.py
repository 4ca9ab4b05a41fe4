"""The baseline cache: results of the baseline that a later run, in the very same environment, need not pay for."""

import asyncio
from collections import defaultdict

from hone.engine.execution import health
from hone.engine.runtime.run import Run
from hone.measure.manifest import Manifest
from hone.measure.receipts import Receipt, Step
from hone.ports.store import Trial
from hone.wire import limits
from hone.wire.canonical import fingerprint

_FRESH_SECONDS = 7 * 24 * 3600
_BYTES_A_PHASE = 16 * limits.MIB


def _environment(run: Run) -> str | None:
    """Fingerprint all that a result depends on but its task and seed, or return None if any of it is unknown."""
    manifest, images = run.manifest, run.state.images
    programs = [manifest.agent, *manifest.agent.sidecars, *manifest.containers.values()]
    known = all(images.get(each) for each in ("agent", *manifest.containers))
    exposed = run.state.open_network or manifest.agent.egress or any(each.holds_secrets for each in programs)
    if not known or manifest.judges_latency or exposed or not manifest.proves:
        return None
    return fingerprint(
        manifest.hone,
        manifest.versions.dump(),
        manifest.base_digest,
        images["agent"],
        [images[lane] for lane in manifest.containers],
        manifest.agent.dump(),
        [each.dump() for each in manifest.given],
        [each.dump() for each in manifest.scorers.values()],
        manifest.max_turns,
        [model.dump() for model in manifest.models if set(model.roles) - {"generator"}],
    )


def _phases(run: Run) -> list[Step]:
    return ["train", "validation", "final"] if run.manifest.agent.deterministic else ["train", "validation"]


def _key(manifest: Manifest, phase: Step, content: str, seed: int) -> str:
    """Build a result's cache key. Results that shared a process are reused only if they would share one again."""
    parts = [manifest.tasks_digest, manifest.processes] if phase == "final" and manifest.processes else None
    return fingerprint(phase, content, seed, parts)


def reuse(run: Run) -> None:
    """Close the baseline's waiting trials that have a cached result. Call it inside a transaction."""
    state, cache = run.state, run.store.baselines
    environment, since = _environment(run), run.clock.now().timestamp() - _FRESH_SECONDS
    # The pilot is there to see what is charged.
    if environment is None or state.phase == "pilot" or state.problem or not cache.holds(environment, since):
        return
    for phase in _phases(run):
        found, missed = [], False
        for trial in run.trials.unstarted(phase, run.manifest.base_digest):
            task = run.task(trial.task)
            key = _key(run.manifest, phase, fingerprint(task.encode()), run.manifest.seed_for(task.id, trial.repeat))
            if body := cache.get(environment, key, since):
                found.append((trial, body))
            missed |= not body
        # Fresh pods that crash on all the rest would pass for a gain, so one that worked before is run again.
        untried = phase == "final" and not state.baseline.worked and missed
        for trial, body in found[untried:]:
            _close(run, trial, Receipt.model_validate_json(body))
    run.wake()


def _close(run: Run, trial: Trial, earlier: Receipt) -> None:
    state = run.state
    receipt = earlier.model_copy(
        update={"manifest": state.manifest, "repeat": trial.repeat, "reused": earlier.manifest}
    )
    trial.done = True
    run.trials.save([trial])
    run.store.add_receipts([(trial, receipt.model_dump_json())])
    state.done, state.reused = state.done + 1, state.reused + 1
    if receipt.failure is None:
        state.baseline.worked |= trial.phase != "final"
        state.scorer.worked = state.answered = True
    run.notify()


async def remember(run: Run) -> None:
    """Cache the baseline's results, once the search or the holdout has been measured. A second call does no harm."""
    if (environment := _environment(run)) and not health.broken(run.state):
        results, now = await asyncio.to_thread(_results, run), run.clock.now().timestamp()
        run.store.baselines.put(environment, results, now, now - _FRESH_SECONDS)


def _results(run: Run) -> dict[str, str]:
    """Choose the baseline's receipts to cache, never by their scores: rerunning only failures would raise the mean.

    A cached transient fault would look like a later candidate's gain, so if a held-back task may have had one, no
    held-back result is cached.
    """
    manifest, room = run.manifest, _BYTES_A_PHASE
    final = run.state.phase == "holdout"
    chosen: dict[str, list[tuple[Step, int, str]]] = defaultdict(list)
    for phase in (each for each in reversed(_phases(run)) if (each == "final") == final):
        for body in run.store.receipts(phase, manifest.base_digest):
            receipt = Receipt.model_validate_json(body)
            if final and _may_be_transient(run, receipt):
                return {}
            kept = _cached(receipt) if receipt.calls or receipt.stderr else body
            scores = [receipt.score, *(mark.score for mark in receipt.criteria.values())]
            if None not in scores and not receipt.reused and (room := room - len(kept)) >= 0:
                chosen[receipt.task].append((phase, receipt.seed, kept))
    contents = {task.id: fingerprint(task.encode()) for task in (run.tasks() if chosen else ()) if task.id in chosen}
    return {
        _key(manifest, phase, contents[task], seed): kept for task, own in chosen.items() for phase, seed, kept in own
    }


def _cached(receipt: Receipt) -> str:
    """Leave out what only people read, which would take the room of other results."""
    calls = receipt.calls if receipt.phase == "train" else []
    return receipt.model_copy(update={"calls": calls, "stderr": ""}).model_dump_json()


def _may_be_transient(run: Run, receipt: Receipt) -> bool:
    """Whether a score of 0 may come from a transient fault. Hidden tests that crash or hang give a plain 0."""
    return receipt.score == 0 and bool(receipt.failure or run.manifest.scorer.hidden_tests)

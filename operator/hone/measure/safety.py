"""Decides whether a candidate is worse on a task on which it scored lower once: for safety, or a strict criterion.

Such a task is repeated in both arms, round by round, until a difference is shown or ruled out. Both tests are
anytime-valid betting tests, so stopping when one succeeds adds no error. docs/measurements/verdicts.md has the rates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hone.api.errors import count, quote
from hone.measure.comparison import Comparison
from hone.measure.gate_answer import SEE_FAILURES, GateAnswer, Wanted
from hone.measure.manifest import Manifest
from hone.tasks.task import Task

ROUNDS = (3, 7, 12, 20, 30, 45, 60, 80, 100, 130, 160, 200)
"""How many repeats a suspect task has had at the end of each round."""
RULED_OUT = 0.2
"""A drop of this much, or more, is ruled out on every task that passes."""

_FALSE_ALARM, _MISS = 0.04, 0.05
# Where the baseline never scores lower, so many clean repeats rule out a drop of one time in twenty.
_CLEAN_REPEATS = 60
_LOSS_RATES = (0.6, 0.75, 0.9, 1.0)
_STAKES = (0.35, 0.7)
_TIE = 1e-9


@dataclass
class Suspects:
    """What became of the safety tasks on which the candidate scored lower."""

    worse: list[Task] = field(default_factory=list)
    cleared: list[Task] = field(default_factory=list)
    undecided: list[Task] = field(default_factory=list)
    repeats: int = 0
    """How many repeats the undecided tasks have had."""
    unscored: bool = False
    """Whether a repeat of the next round was run and has no score."""
    wanted: Sequence[int] = ()
    """The repeats that the undecided need next; none if they have had them all."""


def _lower(compared: Comparison) -> list[Task]:
    pairs = zip(compared.tasks, compared.by_task, strict=True)
    return [task for task, (before, after) in pairs if after < before - _TIE]


def _dropped(manifest: Manifest, safety: Comparison) -> list[Task]:
    """Return the safety tasks on which the candidate scored lower anywhere in the run, or that earlier runs suspect."""
    found = {task.id for task in _lower(safety)} | set(manifest.suspects if manifest.confirmations else ())
    if manifest.versions.assessment > 1:
        others = [(safety.candidate, manifest.second_pass), *((arm, safety.repeats) for arm in safety.searched)]
        for task, (before, _) in zip(safety.tasks, safety.by_task, strict=True):
            if any(arm.mean(task.id, repeats, 1) < before - _TIE for arm, repeats in others if repeats):
                found.add(task.id)
    return [task for task in safety.tasks if task.id in found]


def suspects(manifest: Manifest, safety: Comparison, chance: float = _FALSE_ALARM) -> Suspects:
    """Decide each suspect task from the rounds run so far. Repeats beyond those that it needed change nothing."""
    dropped = _dropped(manifest, safety)
    if not manifest.confirmations:
        return Suspects(worse=dropped)
    found, first = Suspects(undecided=dropped), manifest.confirming_repeats.start
    pooled, seen = list(safety.differences), {task.id: list[float]() for task in dropped}
    rounds = ROUNDS if manifest.versions.assessment > 1 else (manifest.confirmations,)
    for done, due in zip((0, *rounds), rounds, strict=False):
        again = replace(safety, tasks=found.undecided, repeats=range(first + done, first + due))
        if not again.tasks:
            break
        if again.unavailable:
            tried = any((task.id, first + done) in again.candidate.attempts for task in again.tasks)
            return replace(found, unscored=tried, wanted=again.repeats)
        if manifest.versions.assessment == 1:
            return Suspects(worse=_lower(again))
        for task in again.tasks:
            fresh = [replace(again, tasks=[task], repeats=[repeat]).differences[0] for repeat in again.repeats]
            seen[task.id] += fresh
            pooled += fresh
        # Half of the chance of a false alarm goes to the tasks one by one, and half to a small drop on many of them.
        if worse := [task for task in again.tasks if _shown(seen[task.id], chance / 2 / len(dropped))]:
            return Suspects(worse=worse)
        if _shown(pooled, chance / 2):
            return Suspects(worse=[task for task in dropped if sum(seen[task.id]) < 0] or dropped)
        found.repeats = due
        found.cleared += [task for task in again.tasks if _ruled_out(seen[task.id])]
        found.undecided = [task for task in again.tasks if not _ruled_out(seen[task.id])]
    return found


def gate(manifest: Manifest, tagged: Comparison, noun: str = "safety task", chance: float = _FALSE_ALARM) -> GateAnswer:
    """Say whether the candidate fails any of these tasks anew. `chance` is that of a false alarm."""
    if tagged.unavailable:
        return GateAnswer("unavailable", f"{count(tagged.unavailable, noun)} had no score. {SEE_FAILURES}")
    found = suspects(manifest, tagged, chance)

    def named(tasks: Sequence[Task]) -> str:
        return f"{count(len(tasks), noun)}: {', '.join(quote(task.id) for task in tasks[:5])}"

    def dropped(tasks: Sequence[Task]) -> str:
        earlier = any(task.id in manifest.suspects for task in tasks)
        return f"It{', or an earlier change,' * earlier} scored lower at first on {named(tasks)}"

    if found.worse:
        return GateAnswer("failed", f"It scores lower on {named(found.worse)}. Mend those first.", suspects=found.worse)
    if found.undecided:
        repeats = count(found.repeats, "repeat")
        doubt = f"{dropped(found.undecided)}. {repeats} neither showed a regression nor ruled one out."
        if found.unscored:
            return GateAnswer(
                "unavailable", f"{doubt} Further ones have no score. {SEE_FAILURES}", suspects=found.undecided
            )
        return GateAnswer("failed", doubt, True, Wanted(found.undecided, found.wanted), found.undecided)
    passed = f"No regression is confirmed on {count(len(tagged.tasks), noun)}."
    if found.cleared:
        ruled_out = f"Repeats ruled out a drop of {100 * RULED_OUT:.0f} points or more."
        return GateAnswer("passed", f"{dropped(found.cleared)}. {ruled_out} {passed}")
    return GateAnswer("passed", passed)


def _shown(differences: Sequence[float], chance: float) -> bool:
    """Whether losses outnumber wins by more than equally safe arms would give."""
    losses, wins = sum(each < 0 for each in differences), sum(each > 0 for each in differences)
    rates = (rate for rate in _LOSS_RATES if rate < 1 or not wins)
    logs = (losses * math.log(2 * rate) + (wins and wins * math.log(2 - 2 * rate)) for rate in rates)
    return _reaches(list(logs), len(_LOSS_RATES) / chance)


def _ruled_out(differences: Sequence[float]) -> bool:
    if max(differences) <= 0:
        # Nothing says that the baseline ever fails here, so no drop that recurs can be put down to chance.
        return len(differences) >= _CLEAN_REPEATS and min(differences) == 0
    logs = [sum(math.log1p(stake * (each + RULED_OUT)) for each in differences) for stake in _STAKES]
    return _reaches(logs, len(_STAKES) / _MISS)


def _reaches(log_wealths: Sequence[float], goal: float) -> bool:
    return sum(math.exp(min(each, math.log(goal) + 1)) for each in log_wealths) >= goal

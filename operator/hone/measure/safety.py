"""Decides whether a candidate is worse on a task on which it scored lower once: for safety, or a strict criterion.

Such a task is repeated in both arms, round by round, until a difference is shown or ruled out. Both tests are
anytime-valid betting tests, so stopping when one succeeds adds no error. docs/measurements/verdicts.md has the rates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hone.api.errors import count, quote
from hone.measure.arrays import Flags, Floats, Numbers, floats, round_each, total
from hone.measure.comparison import Comparison
from hone.measure.gate_answer import SEE_FAILURES, GateAnswer, Wanted
from hone.measure.manifest import Manifest
from hone.measure.table import Tasks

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

    worse: Tasks
    cleared: Tasks
    undecided: Tasks
    repeats: int = 0
    """How many repeats the undecided tasks have had."""
    unscored: bool = False
    """Whether a repeat of the next round was run and has no score."""
    wanted: Sequence[int] = ()
    """The repeats that the undecided need next; none if they have had them all."""


def _lower(compared: Comparison) -> Flags:
    before, after = compared.by_task
    return after < before - _TIE


def _dropped(manifest: Manifest, safety: Comparison) -> Tasks:
    """Return the safety tasks on which the candidate scored lower anywhere in the run, or that earlier runs suspect."""
    found = _lower(safety) | safety.tasks.named(manifest.suspects if manifest.confirmations else ())
    if manifest.versions.assessment > 1:
        for arm, repeats in [
            (safety.candidate, manifest.second_pass),
            *((arm, safety.repeats) for arm in safety.searched),
        ]:
            if repeats:
                found |= arm.mean(safety.tasks, repeats, 1) < safety.by_task[0] - _TIE
    return safety.tasks[found]


def suspects(manifest: Manifest, safety: Comparison, chance: float = _FALSE_ALARM) -> Suspects:
    """Decide each suspect task from the rounds run so far. Repeats beyond those that it needed change nothing."""
    dropped = _dropped(manifest, safety)
    none = dropped[:0]
    if not manifest.confirmations:
        return Suspects(dropped, none, none)
    found, first = Suspects(none, none, dropped), manifest.confirming_repeats.start
    # The differences of each undecided task's repeats so far, and their sum for each task that was ever suspect.
    seen, sums = np.empty((len(dropped), 0)), np.zeros(len(dropped))
    places, pooled = np.arange(len(dropped), dtype=np.int32), _outcomes(safety.differences)
    rounds = ROUNDS if manifest.versions.assessment > 1 else (manifest.confirmations,)
    for done, due in zip((0, *rounds), rounds, strict=False):
        again = replace(safety, tasks=found.undecided, repeats=range(first + done, first + due))
        if not again.tasks:
            break
        if again.unavailable:
            tried = bool(again.candidate.ran(again.tasks, first + done).any())
            return replace(found, unscored=tried, wanted=again.repeats)
        if manifest.versions.assessment == 1:
            return Suspects(again.tasks[_lower(again)], none, none)
        before, after = (arm.values("score", again.tasks, again.repeats) for arm in (again.baseline, again.candidate))
        fresh = round_each(after - before, 12)
        seen, pooled = np.hstack((seen, fresh)), pooled + _outcomes(fresh)
        sums[places] = [sum(floats(row)) for row in seen]
        # Half of the chance of a false alarm goes to the tasks one by one, and half to a small drop on many of them.
        if worse := again.tasks[np.array([_shown(_outcomes(row), chance / 2 / len(dropped)) for row in seen])]:
            return Suspects(worse, none, none)
        if _shown(pooled, chance / 2):
            return Suspects(dropped[sums < 0] or dropped, none, none)
        cleared = np.array([_ruled_out(floats(row)) for row in seen])
        found = Suspects(none, found.cleared + again.tasks[cleared], again.tasks[~cleared], due)
        seen, places = seen[~cleared], places[~cleared]
    return found


def gate(manifest: Manifest, tagged: Comparison, noun: str = "safety task", chance: float = _FALSE_ALARM) -> GateAnswer:
    """Say whether the candidate fails any of these tasks anew. `chance` is that of a false alarm."""
    if tagged.unavailable:
        return GateAnswer("unavailable", f"{count(tagged.unavailable, noun)} had no score. {SEE_FAILURES}")
    found = suspects(manifest, tagged, chance)

    def named(tasks: Tasks) -> str:
        return f"{count(len(tasks), noun)}: {', '.join(quote(task.id) for task in tasks[:5])}"

    def dropped(tasks: Tasks) -> str:
        earlier = bool(tasks.named(manifest.suspects).any())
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


def _outcomes(differences: Floats) -> Numbers:
    """Count the losses and the wins."""
    return np.array([total(differences < 0), total(differences > 0)], np.int32)


def _shown(outcomes: Numbers, chance: float) -> bool:
    """Whether losses outnumber wins by more than equally safe arms would give."""
    losses, wins = outcomes.tolist()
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

"""Divides a budget before anything is spent: the final measurement first, then the search."""

import bisect
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hone.api.agent import Agent
from hone.engine.sealing.generator_selection import Offered
from hone.measure.manifest import BudgetPlan, Share
from hone.ports.adapters import Offer
from hone.tasks.placement import Placement
from hone.tasks.task import Task, unit_ends
from hone.tasks.task_table import HOLDOUT

# Fewer validation tasks than the first choose poorly; fewer than the second are not worth running.
_AMPLE_VALIDATION = 50
_LEAST_VALIDATION = 20
_METERED_VALIDATION = 100
_PILOT_TASKS = 8
_SUSPECTS, _SUSPECT_REPEATS = 8, 60


class Division(NamedTuple):
    plan: BudgetPlan
    least: int
    """The smallest budget of executions with which the run can start."""
    most: int | None
    """What it spends if nothing is retried; None if a generator would use any share."""


class Census(NamedTuple):
    """How many tasks of each kind a run has."""

    tasks: int
    held_back: int
    measured: int
    """Those that the final measurement may run: the held-back ones, and those that can block a change."""
    safety: int

    @classmethod
    def of(cls, tasks: Placement) -> "Census":
        held = tasks.side == HOLDOUT
        return cls(len(tasks), *(int(each.sum()) for each in (held, held | tasks.seen | tasks.safety, tasks.safety)))


def final_executions(census: Census, repeats: int, confirmations: int, arms: int = 2) -> int:
    """Count the executions to reserve: every task that the holdout may run, and each safety task's first repeats."""
    return arms * (census.measured * repeats + confirmations * census.safety)


def further_executions(census: Census, repeats: int, agent: Agent, *, strict: bool = False) -> int:
    """What the gates usually want at most: a second pass in fresh processes, and repeats of a few suspect tasks."""
    again = census.held_back * repeats if agent.keeps_processes else 0
    suspects = 0 if agent.deterministic else min(_SUSPECTS, census.tasks if strict else census.safety)
    return 2 * (again + suspects * _SUSPECT_REPEATS)


def divide(
    budget: int | None,
    reserve: int,
    validation: Iterable[Task],
    repeats: int,
    offered: Sequence[Offered],
    *,
    metered: int = 0,
    further: int = 0,
) -> Division:
    """Divide the executions among the final measurement, the pilot, validation and the generators.

    If the budget limits tokens or dollars, whose use per task only a pilot can tell, `metered` is how many tasks that
    could take. `further` executions are those that a gate may want in order to decide.
    """
    ends, pilot = unit_ends(validation), min(_PILOT_TASKS, metered)
    ends = ends[: bisect.bisect_right(ends, _whole_units(ends, _METERED_VALIDATION))] if metered else ends
    wanted = {each.name: each.offer for each in offered if each.offer.candidates}
    candidates = sum(offer.candidates for offer in wanted.values())
    smallest = _whole_units(ends, _LEAST_VALIDATION)
    # Shares are equal, so each must cover the largest first step.
    first_steps = len(wanted) * max((offer.least_executions for offer in wanted.values()), default=0)
    least = reserve + pilot + first_steps + smallest * repeats * (1 + len(wanted))
    size, shares = ends[-1] if ends else 0, dict.fromkeys(wanted, 0)
    if budget is not None:
        # Some stay unshared: for attempts that are lost and run again, and for the gates.
        room = max(0, budget - least)
        search = max(0, budget - reserve - pilot - min(room, 16 + reserve // 20 + min(further, room // 3)))
        affordable = min(
            max(_AMPLE_VALIDATION, search // (repeats * (2 + candidates))),
            (search - first_steps) // (repeats * (1 + len(wanted))),
        )
        size = max(smallest, _whole_units(ends, affordable))
        shares = _fair_shares(search - size * repeats, size * repeats, wanted)
    needs = [_need(offer, size * repeats) for offer in wanted.values()]
    spends = needs if budget is None else list(shares.values())
    plan = BudgetPlan(
        validation_tasks=size,
        reserve=reserve,
        pilot_tasks=pilot,
        generators=[
            Share(
                name=name,
                spec=spec,
                reason=offer.reason,
                candidates=offer.candidates,
                executions=None if budget is None else shares.get(name, 0),
                surfaces=surfaces,
                searches=searches,
                waits=waits,
            )
            for name, spec, offer, surfaces, searches, waits in offered
        ],
    )
    return Division(
        plan, least, None if None in spends else reserve + pilot + size * repeats + sum(filter(None, spends))
    )


def _whole_units(ends: Sequence[int], most: int) -> int:
    """Return how many tasks to take from the start: whole units, at least one, and otherwise at most `most` tasks."""
    return ends[max(0, bisect.bisect_right(ends, most) - 1)] if ends else 0


def _need(offer: Offer, per_candidate: int) -> int | None:
    return None if offer.executions is None else offer.executions + offer.candidates * per_candidate


def _fair_shares(total: int, per_candidate: int, wanted: Mapping[str, Offer]) -> dict[str, int]:
    """Share the executions equally among the generators, giving what one does not need to the rest."""
    needs = {name: total if (need := _need(offer, per_candidate)) is None else need for name, offer in wanted.items()}
    shares: dict[str, int] = {}
    for name in sorted(needs, key=needs.__getitem__):
        shares[name] = max(0, min(needs[name], (total - sum(shares.values())) // (len(needs) - len(shares))))
    return shares

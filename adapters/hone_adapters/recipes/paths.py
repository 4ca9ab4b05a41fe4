"""Follows every path that an item can take, and gathers what is known at each step on all of them.

Conditions of different steps count as independent, so it may see a path that no item takes. It misses none.
"""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from hone_adapters.recipes.branching import TooIntricate
from hone_adapters.recipes.graph import Graph
from hone_adapters.recipes.recipe import END, INPUTS, Recipe

_MOVES = 20_000

Pending = frozenset[str]


@dataclass(frozen=True)
class Known:
    certain: frozenset[str]
    """Each STEP.FIELD and bare FIELD that has a value on every path."""
    latest: frozenset[tuple[str, str]]
    """Each bare FIELD, with each step that may have been the last to make it."""
    ran: frozenset[str]
    """The steps that have run on some path."""

    def after(self, names: Collection[str], recipe: Recipe) -> "Known":
        made = {(part, name) for name in names for part in recipe.made_by(name) or ()}
        fresh = {part for part, _ in made}
        return Known(
            self.certain | fresh | {f"{name}.{part}" for part, name in made},
            frozenset(each for each in self.latest if each[0] not in fresh) | made,
            self.ran.union(names),
        )

    def either(self, other: "Known | None") -> "Known":
        if other is None:
            return self
        return Known(self.certain & other.certain, self.latest | other.latest, self.ran | other.ran)

    def makers(self, source: str) -> list[str]:
        name, dot, _ = source.partition(".")
        return sorted(self.ran & {name} if dot else (maker for part, maker in self.latest if part == source))


@dataclass
class Courses:
    before: dict[str, Known] = field(default_factory=dict)
    """What is known as each reachable step starts, and at the end."""
    after: dict[str, Known] = field(default_factory=dict)
    """What is known after each step, when its conditions are read."""
    beside: set[tuple[str, str]] = field(default_factory=set)
    """Pairs of steps that can be pending at once."""
    stalled: set[Pending] = field(default_factory=set)
    """Steps that all wait for each other."""


def follow(recipe: Recipe, graph: Graph, onward: Mapping[str, Collection[Pending]]) -> Courses:
    """Explore every path, given in `onward` each set of steps that a step can lead to. Raises TooIntricate."""
    courses, start, moves = Courses(), frozenset({recipe.entry}), 0
    known = {start: Known(frozenset(), frozenset(), frozenset()).after([INPUTS], recipe)}
    queue = {start: None}
    while queue:
        del queue[pending := next(iter(queue))]
        ready, before = graph.ready(pending), known[pending]
        courses.beside.update(itertools.permutations(pending, 2))
        if not pending:
            courses.before[END] = before
        elif not ready:
            courses.stalled.add(pending)
        after = before.after(ready, recipe)
        for name in ready:
            courses.before[name] = before.either(courses.before.get(name))
            courses.after[name] = after.either(courses.after.get(name))
        if (moves := moves + math.prod(len(onward[name]) for name in ready)) > _MOVES:
            raise TooIntricate
        for chosen in itertools.product(*(onward[name] for name in ready)):
            following = pending.difference(ready).union(*chosen)
            if (merged := after.either(known.get(following))) != known.get(following):
                known[following], queue[following] = merged, None
    return courses

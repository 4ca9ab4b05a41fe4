"""Every set of edges that a step can take, found by trying the values that tell its conditions apart."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from hone.wire.canonical import Json
from hone_adapters.recipes.conditions import Comparison, Condition
from hone_adapters.recipes.contracts import Type
from hone_adapters.recipes.graph import Graph
from hone_adapters.recipes.recipe import Edge, Recipe

_COMPARISONS = 50_000


class TooIntricate(Exception):
    """A step's conditions have more outcomes than can be tried."""


def fits(comparison: Comparison, kind: Type) -> bool:
    if kind.name in ("number", "integer"):
        return Type("number").holds(comparison.value)
    return comparison.sign in ("==", "!=") and kind.holds(comparison.value)


def outcomes(name: str, recipe: Recipe, graph: Graph) -> set[frozenset[Edge]]:
    """Return every set of edges that the step can take. Raises TooIntricate if there are too many to try."""
    guarded = [edge for edge in graph.leaving[name] if edge.guarded]
    sound = {edge: edge.when for edge in guarded if edge.when and _is_sound(edge.when, recipe)}
    compared = defaultdict(list)
    for condition in sound.values():
        for each in condition.comparisons():
            compared[each.reference].append(each.value)
    domains = [_telling(kind, values) for each, values in compared.items() if (kind := recipe.type_of(each))]
    # A loop may be used up whatever its condition says, and a flawed condition may go either way.
    free = [edge for edge in guarded if edge.max_loops or edge not in sound]
    if math.prod(map(len, domains)) * 2 ** len(free) * (len(guarded) + sum(map(len, compared.values()))) > _COMPARISONS:
        raise TooIntricate
    found = set()
    for values in itertools.product(*domains):
        state = dict(zip(compared, values, strict=True))
        holding = {edge for edge in guarded if edge not in sound or sound[edge].holds(state)}
        for closed in itertools.product((False, True), repeat=len(free)):
            found.add(frozenset(graph.taken(name, holding - set(itertools.compress(free, closed)))))
    return found


def _is_sound(condition: Condition, recipe: Recipe) -> bool:
    return all((kind := recipe.type_of(each.reference)) and fits(each, kind) for each in condition.comparisons())


def _telling(kind: Type, compared: Sequence[Json]) -> list[Json]:
    """One value for each way in which these comparisons can come out."""
    if kind.name == "boolean":
        return [False, True]
    named = sorted(set(compared))
    if kind.name == "string":
        return [*named, *[each for each in kind.choices or [named[-1] + "?"] if each not in named][:1]]
    if kind.name == "integer":
        return sorted({math.floor(value) + step for value in named for step in (-1, 0, 1)})
    between = [(Fraction(low) + Fraction(high)) / 2 for low, high in itertools.pairwise(named)]
    return [named[0] - 1, *named, *between, named[-1] + 1]

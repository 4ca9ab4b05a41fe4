"""Which steps run next. The runner follows these rules, and the validator tries every way through them."""

from collections.abc import Collection, Iterable

from hone_adapters.recipes.recipe import END, Edge, Recipe


def reached(start: str, edges: Collection[Edge]) -> set[str]:
    """Return the steps that can be reached from `start` by one edge or more."""
    found: set[str] = set()
    front = {start}
    while front := {edge.target for edge in edges if edge.source in front} - found:
        found |= front
    return found


class Graph:
    def __init__(self, recipe: Recipe) -> None:
        self._order, edges = list(recipe.steps), recipe.edges
        self.leaving = {name: [edge for edge in edges if edge.source == name] for name in recipe.steps}
        self.reaches = {name: reached(name, edges) for name in recipe.steps}
        self.back: set[Edge] = set()
        """The edges that close a loop."""
        self._visit(recipe.entry, [], set())
        forward = [edge for edge in edges if edge not in self.back]
        self.awaits: dict[str, set[str]] = {}
        """For each step, those that could still lead to it. A loop that it is part of leads only to its next turn."""
        for name in recipe.steps:
            onward = reached(name, forward) | {name}
            usable = forward + [edge for edge in self.back if edge.source not in onward]
            before = {name}
            while more := {edge.source for edge in usable if edge.target in before} - before:
                before |= more
            self.awaits[name] = before - {name}

    def _visit(self, name: str, above: list[str], seen: set[str]) -> None:
        seen.add(name)
        for edge in self.leaving.get(name, ()):
            if edge.target in (*above, name):
                self.back.add(edge)
            elif edge.target not in seen:
                self._visit(edge.target, [*above, name], seen)

    def ready(self, pending: Collection[str]) -> list[str]:
        """Return the steps to run now, in parallel. A join waits while another pending step could lead to it."""
        return [name for name in self._order if name in pending and self.awaits[name].isdisjoint(pending)]

    def taken(self, name: str, holding: Collection[Edge]) -> list[Edge]:
        """Return the edges to follow: `holding`, whose conditions hold and loops remain, or else the unguarded ones."""
        return list(holding) or [edge for edge in self.leaving[name] if not edge.guarded]


def targets(edges: Iterable[Edge]) -> frozenset[str]:
    return frozenset(edge.target for edge in edges) - {END}

"""Checks that every field that a step reads has been made, with the right type, on every path to that step."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from hone.wire.canonical import as_text
from hone_adapters.recipes import keys
from hone_adapters.recipes.branching import fits
from hone_adapters.recipes.contracts import Type
from hone_adapters.recipes.faults import Flaw
from hone_adapters.recipes.graph import Graph
from hone_adapters.recipes.paths import Courses, Known
from hone_adapters.recipes.recipe import END, INPUTS, Recipe, among
from hone_adapters.validators.fields import shown


class _Read(NamedTuple):
    step: str | None
    """The step that reads it, or None for the recipe's output."""
    line: int
    what: str
    source: str
    known: Known | None
    """What is known where it is read, or None if no path leads there."""
    kind: Type | None = None

    def flaw(self, cause: str, remedy: str) -> Flaw:
        return Flaw(keys.RECIPE, self.line, self.step, f"{self.what} {cause}.", remedy)


class Supply:
    def __init__(self, recipe: Recipe, graph: Graph, courses: Courses) -> None:
        self._recipe, self._graph, self._courses = recipe, graph, courses
        self._hidden = {name for name in (INPUTS, *recipe.steps) if recipe.made_by(name) is None}
        """The steps whose fields another flaw hides. What they might make is not reported as missing too."""

    def flaws(self) -> Iterator[Flaw]:
        reads = list(self._reads())
        for read in reads:
            yield from itertools.islice(self._unmet(read), 1)
        for name in self._recipe.steps:
            yield from itertools.islice(self._never_joined([r for r in reads if r.step == name and r.kind]), 1)
        yield from self._mistyped_conditions()
        yield from self._dangling(reads)

    def _reads(self) -> Iterator[_Read]:
        recipe, courses = self._recipe, self._courses
        for name, step in recipe.steps.items():
            for part, kind in step.specialist.inputs.items() if step.specialist else ():
                what = f"Its input {part}" + (f", from {step.source(part)}," if part in step.renamed else "")
                yield _Read(name, step.line, what, step.source(part), courses.before.get(name), kind)
        for edge in recipe.edges:
            for source in dict.fromkeys(each.reference for each in edge.when.comparisons()) if edge.when else ():
                yield _Read(
                    edge.source, edge.line, f"{source}, in a condition,", source, courses.after.get(edge.source)
                )
        if recipe.output:
            yield _Read(None, recipe.output_line, f"The output {recipe.output}", recipe.output, courses.before.get(END))

    def _unmet(self, read: _Read) -> Iterator[Flaw]:
        recipe, known = self._recipe, read.known
        owner, _, part = read.source.rpartition(".")
        if owner and owner not in (INPUTS, *recipe.steps):
            yield read.flaw("names no step", among(owner, [*recipe.steps, INPUTS]))
        elif owner and (made := recipe.made_by(owner)) is not None and part not in made:
            yield read.flaw(f"names a field that {owner} does not have", among(part, made))
        if known is None or owner in self._hidden:
            return
        makers = known.makers(read.source)
        excused = (read.kind and read.kind.optional) or (not owner and self._hidden & known.ran)
        if not makers and not excused:
            there = among(part, sorted({each for each, _ in known.latest}))
            yield read.flaw("is made by no step before it", f"Add one, or name another source. {there}")
        if read.source not in known.certain and not excused:
            remedy = "Make it on the others too, or read what every path has."
            yield read.flaw(f"is made only on the paths through {' or '.join(makers)}", remedy)
        for maker in makers:
            kind = recipe.type_of(f"{maker}.{part}")
            if read.kind and kind and not read.kind.takes(kind):
                yield read.flaw(f"must be {read.kind}, but {maker} gives {kind}", "Change one of the two types.")
            if read.step and maker not in (INPUTS, read.step) and read.step not in self._graph.reaches[maker]:
                yield read.flaw(f"comes from {maker}, on another branch", f"Add an edge from {maker} to {read.step}.")
            for other in sorted(known.ran - {INPUTS, maker}) if not owner and maker != INPUTS else ():
                if recipe.type_of(f"{other}.{part}") and self._side_by_side(maker, other):
                    both = " and ".join(sorted((maker, other)))
                    yield read.flaw(f"is made by both {both}, side by side", f"Name one, as in {maker}.{part}.")

    def _side_by_side(self, one: str, other: str) -> bool:
        awaits = self._graph.awaits
        if one in awaits[other] or other in awaits[one]:
            return False
        # Each branch, from where they part.
        own, others = (awaits[one] - awaits[other]) | {one}, (awaits[other] - awaits[one]) | {other}
        return not self._courses.beside.isdisjoint(itertools.product(own, others))

    def _never_joined(self, inputs: list[_Read]) -> Iterator[Flaw]:
        after = self._courses.after
        needs = [
            (read, makers)
            for read in inputs
            if read.known and read.kind and not read.kind.optional and read.source not in read.known.certain
            if (makers := read.known.makers(read.source)) and INPUTS not in makers
        ]
        for (one, these), (other, those) in itertools.combinations(needs, 2):
            if not any(a in after[b].ran or b in after[a].ran for a, b in itertools.product(these, those)):
                cause = f"This join could never fire: no path makes both {one.source} and {other.source}."
                yield Flaw(keys.RECIPE, one.line, one.step, cause, "Take both branches at once, or make one optional.")

    def _mistyped_conditions(self) -> Iterator[Flaw]:
        for edge in self._recipe.edges:
            for each in edge.when.comparisons() if edge.when else ():
                if (kind := self._recipe.type_of(each.reference)) and not fits(each, kind):
                    test = f"{each.sign} {shown(each.value) if isinstance(each.value, str) else as_text(each.value)}"
                    cause = f"{each.reference} is {kind}, so it cannot be {test}."
                    remedy = "Compare it with a value of its type. Only numbers have an order."
                    yield Flaw(keys.RECIPE, edge.line, edge.source, cause, remedy)

    def _dangling(self, reads: list[_Read]) -> Iterator[Flaw]:
        # A reader that another flaw hides may be the one that uses it.
        unread = any(edge.guarded and not edge.when for edge in self._recipe.edges) or not self._recipe.output
        if unread or self._hidden or not all(read.known for read in reads):
            return
        used = {
            maker
            for read in reads
            for maker in (read.known.makers(read.source) if read.known else ())
            if maker != read.step or not read.kind
        }
        for name, step in self._recipe.steps.items():
            if name not in used:
                cause = f"Its outputs dangle: nothing reads {' or '.join(self._recipe.made_by(name) or ())}."
                yield Flaw(keys.RECIPE, step.line, name, cause, "Use one in a later step or a condition, or remove it.")

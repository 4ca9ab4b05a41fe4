"""Finds every fault of a recipe, without running any of it."""

from collections.abc import Iterator
from typing import NamedTuple

from hone.profiles.profile import Profile
from hone_adapters.formats import paths, yaml_text
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.recipes import keys, specialists
from hone_adapters.recipes import recipe as recipes
from hone_adapters.recipes.branching import TooIntricate, outcomes
from hone_adapters.recipes.contents import Contents
from hone_adapters.recipes.dataflow import Supply
from hone_adapters.recipes.faults import Flaw
from hone_adapters.recipes.graph import Graph, reached, targets
from hone_adapters.recipes.paths import Courses, Pending, follow
from hone_adapters.recipes.recipe import END, Recipe
from hone_adapters.recipes.specialists import Library
from hone_adapters.validators.fields import shown


class Checked(NamedTuple):
    recipe: Recipe | None
    """The recipe, or None if there is any flaw, so that only a sound one can be run."""
    flaws: list[Flaw]


def check(contents: Contents) -> Checked:
    """Check the recipe, the specialists that it names, and all examples."""
    profile = contents.profile
    if keys.RECIPE not in profile.data:
        near = next((key for key in profile.keys if key in ("recipe.yml", f"{keys.RECIPE}.txt")), None)
        remedy = f"Rename {near} to that." if near else "Write one, or name the folder that has it."
        absent = Flaw(keys.RECIPE, 1, None, "It is missing.", remedy)
        return Checked(None, [specialists.not_text(keys.RECIPE) if keys.RECIPE in profile.keys else absent])
    try:
        recipe, flaws = check_document(yaml_text.read(profile.data[keys.RECIPE]), contents.library, profile)
    except Unreadable as error:
        recipe, flaws = None, [Flaw(keys.RECIPE, error.line, None, error.cause, error.remedy)]
    flaws += contents.example_flaws
    return Checked(None if flaws else recipe, flaws)


def check_document(document: Node, library: Library, profile: Profile | None = None) -> Checked:
    """Check a parsed recipe. Given a profile, also check that the scripts of its commands are there."""
    flaws: list[Flaw] = []
    recipe = recipes.read(document, library, flaws)
    graph = Graph(recipe)
    flaws += _unbounded_loops(recipe)
    flaws += _missing_scripts(recipe, profile) if profile else ()
    courses = _courses(recipe, graph, flaws)
    flaws += Supply(recipe, graph, courses).flaws()
    ordered = sorted(dict.fromkeys(flaws), key=lambda each: (each.key != keys.RECIPE, each.key, each.line))
    return Checked(None if flaws else recipe, ordered)


def _at(recipe: Recipe, step: str, cause: str, remedy: str) -> Flaw:
    return Flaw(keys.RECIPE, recipe.steps[step].line, step, cause, remedy)


def _missing_scripts(recipe: Recipe, profile: Profile) -> Iterator[Flaw]:
    for name, step in recipe.steps.items():
        if step.specialist and (script := step.specialist.script) and paths.resolve("", script) not in profile.keys:
            cause = f"Its command runs {shown(script)}, which is not beside the recipe."
            remedy = "Add that file, or give its absolute path."
            yield Flaw(keys.specialist(step.specialist.name), step.specialist.command_line, name, cause, remedy)


def _unbounded_loops(recipe: Recipe) -> Iterator[Flaw]:
    free = [edge for edge in recipe.edges if edge.max_loops is None]
    # The edge that is written last is most often the one that goes back.
    for edge in reversed(recipe.edges):
        if edge in free and edge.source in reached(edge.source, [edge]) | reached(edge.target, free):
            free.remove(edge)
            cause = f"Its edge to {edge.target} closes a loop that is not {'bounded' if edge.guarded else 'guarded'}."
            yield Flaw(keys.RECIPE, edge.line, edge.source, cause, "Give one edge of the loop both when and maxLoops.")


def _courses(recipe: Recipe, graph: Graph, flaws: list[Flaw]) -> Courses:
    onward = {name: _onward(name, recipe, graph, flaws) for name in recipe.steps}
    if recipe.entry not in recipe.steps:
        return Courses()
    try:
        courses = follow(recipe, graph, onward)
    except TooIntricate:
        cause = "Its branches combine in too many ways to check."
        flaws.append(_at(recipe, recipe.entry, cause, "Fan out to fewer conditional steps at once."))
        return Courses()
    for pending in sorted(map(sorted, courses.stalled)):
        cause = f"This join could never fire: {' and '.join(pending)} wait for each other."
        flaws.append(_at(recipe, pending[0], cause, "Join the branches first, and loop back from there."))
    for name in recipe.steps:
        if name != recipe.entry and name not in graph.reaches[recipe.entry]:
            flaws.append(_at(recipe, name, "It cannot be reached from the entry.", "Add an edge to it, or remove it."))
    return courses


def _onward(name: str, recipe: Recipe, graph: Graph, flaws: list[Flaw]) -> set[Pending]:
    try:
        ways = outcomes(name, recipe, graph)
    except TooIntricate:
        flaws.append(_at(recipe, name, "Its conditions combine in too many ways to check.", "Compare fewer fields."))
        return {targets(graph.leaving[name])}
    if END not in graph.reaches[name]:
        flaws.append(
            _at(recipe, name, "No path from it reaches end.", "Add an edge to end, or to a step that has one.")
        )
    elif frozenset() in ways:
        cause = "It has nowhere to go when no condition holds, or its loops are used up."
        flaws.append(_at(recipe, name, cause, "Add an edge from it without when."))
    for edge in graph.leaving[name]:
        if not any(edge in way for way in ways):
            why = "its condition never holds" if edge.guarded else "one of the conditions always holds"
            cause = f"Its edge to {edge.target} is never taken, since {why}."
            flaws.append(Flaw(keys.RECIPE, edge.line, name, cause, "Mend the conditions, or remove the edge."))
    return set(map(targets, ways))

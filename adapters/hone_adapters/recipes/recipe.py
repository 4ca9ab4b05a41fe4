"""Reads recipe.yaml. What is at fault is noted and left out, so that the rest can still be checked."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from hone.api.errors import found
from hone.api.masking import masked
from hone_adapters.formats.nodes import Node
from hone_adapters.recipes import conditions, contracts, keys
from hone_adapters.recipes.conditions import Condition
from hone_adapters.recipes.contracts import Contract, Type
from hone_adapters.recipes.faults import Flaw
from hone_adapters.recipes.specialists import Library, Specialist
from hone_adapters.validators.fields import meant, shown

END = "end"
INPUTS = "inputs"
"""The name that takes a step's place in a reference to the recipe's own inputs."""

_STEPS, _EDGES, _LOOPS = 64, 256, 100
_SOURCE = re.compile(rf"{conditions.REFERENCE}|{contracts.FIELD}")


@dataclass(frozen=True)
class Step:
    name: str
    line: int
    specialist: Specialist | None
    """The specialist that it runs, which is None only in a recipe with flaws."""
    renamed: Mapping[str, str] = field(default_factory=dict)

    def source(self, name: str) -> str:
        """Where an input comes from: STEP.FIELD, or a bare FIELD, which is the latest of that name."""
        return self.renamed.get(name, name)


@dataclass(frozen=True, eq=False)
class Edge:
    source: str
    target: str
    line: int
    guarded: bool
    when: Condition | None
    """The edge's condition. For a guarded edge, it is None only in a recipe with flaws."""
    max_loops: int | None


@dataclass(frozen=True)
class Recipe:
    inputs: Contract
    entry: str
    steps: Mapping[str, Step]
    edges: list[Edge]
    output: str
    output_line: int

    @property
    def specialists(self) -> dict[str, Specialist]:
        return {step.specialist.name: step.specialist for step in self.steps.values() if step.specialist}

    def made_by(self, name: str) -> Contract | None:
        """Return the fields that a step makes, or None if a flaw hides them."""
        if name == INPUTS:
            return self.inputs or None
        specialist = self.steps[name].specialist
        return specialist.outputs if specialist else None

    def type_of(self, reference: str) -> Type | None:
        name, _, part = reference.partition(".")
        return (self.made_by(name) or {}).get(part) if name == INPUTS or name in self.steps else None


def read(document: Node, library: Library, flaws: list[Flaw]) -> Recipe:
    return _Reader(library, flaws).recipe(document)


def among(word: str, names: Iterable[str]) -> str:
    return found(masked(word), names)


class _Reader:
    def __init__(self, library: Library, flaws: list[Flaw]) -> None:
        self._library, self._flaws = library, flaws

    def _flaw(self, node: Node, step: str | None, cause: str, remedy: str) -> None:
        self._flaws.append(Flaw(keys.RECIPE, node.line, step, cause, remedy))

    def _only(self, node: Node, step: str | None, known: Collection[str]) -> None:
        for name, member in node.members().items():
            if name not in known:
                remedy = meant(name, known, f"The fields are {', '.join(known)}.")
                self._flaw(member, step, f"There is no field {shown(name)}.", remedy)
            elif member.place.repeated:
                self._flaw(member, step, f"{name} appears twice.", "Keep one.")

    def recipe(self, document: Node) -> Recipe:
        self._only(document, None, ("description", INPUTS, "entry", "steps", "edges", "output"))
        inputs = contracts.read(keys.RECIPE, document, INPUTS, self._flaws) or {}
        named, listed = document.at("steps").members(), document.at("edges").elements()
        if not 0 < len(named) <= _STEPS:
            remedy = "Write each as NAME: {specialist: NAME}."
            self._flaw(document.at("steps"), None, f"steps must name from 1 to {_STEPS} steps.", remedy)
        if not 0 < len(listed) <= _EDGES:
            remedy = "Write each as - {from: STEP, to: STEP}; the last goes to end."
            self._flaw(document.at("edges"), None, f"edges must list from 1 to {_EDGES} edges.", remedy)
        steps = {name: step for name in list(named)[:_STEPS] if (step := self._step(name, named[name]))}
        edges = [edge for node in listed[:_EDGES] if steps and (edge := self._edge(node, steps))]
        entry, output = document.at("entry"), document.at("output")
        if entry.text not in steps:
            remedy = f"Write it as entry: STEP, with a name from steps. {among(entry.text, steps)}"
            self._flaw(entry, None, "entry does not name the step that runs first.", remedy)
        if not (readable := _SOURCE.fullmatch(output.text)):
            self._flaw(output, None, "output does not name the answer.", "Write it as STEP.FIELD, or as FIELD.")
        return Recipe(inputs, entry.text, steps, edges, output.text if readable else "", output.line)

    def _step(self, name: str, node: Node) -> Step | None:
        if not keys.is_name(name) or name in (END, INPUTS):
            remedy = "Rename it." if keys.is_name(name) else keys.NAMING
            self._flaw(node, None, f"{shown(name)} cannot be a step's name.", remedy)
            return None
        if node.place.repeated:
            self._flaw(node, name, "It appears twice.", "Rename one.")
        self._only(node, name, ("specialist", INPUTS))
        wanted = node.at("specialist").text
        specialist = self._library.sound.get(wanted)
        if not wanted:
            self._flaw(node, name, "It names no specialist.", f"Write it as {name}: {{specialist: NAME}}.")
        elif wanted in self._library.flawed:
            self._flaws += [each._replace(step=name) for each in self._library.flawed[wanted]]
        elif specialist is None:
            remedy = f"Name another, or write agents--NAME.md. {among(wanted, self._library.sound)}"
            self._flaw(node, name, f"There is no specialist {shown(wanted)}.", remedy)
        return Step(name, node.line, specialist, self._renamed(name, node.at(INPUTS), specialist))

    def _renamed(self, step: str, given: Node, specialist: Specialist | None) -> dict[str, str]:
        form = "Write it as inputs: {FIELD: STEP.FIELD}."
        if not isinstance(given.value, dict | None):
            self._flaw(given, step, "Its inputs are not a set of fields.", form)
        renamed = {}
        for name, node in given.members().items():
            if specialist and name not in specialist.inputs:
                self._flaw(node, step, f"Its specialist has no input {shown(name)}.", among(name, specialist.inputs))
            elif not _SOURCE.fullmatch(node.text):
                self._flaw(node, step, f"Its input {shown(name)} names no source.", form)
            else:
                renamed[name] = node.text
        return renamed

    def _edge(self, node: Node, steps: Collection[str]) -> Edge | None:
        source, target, when, loops = (node.at(name) for name in ("from", "to", "when", "maxLoops"))
        step = source.text if source.text in steps else None
        self._only(node, step, ("from", "to", "when", "maxLoops"))
        if step is None:
            cause = f"An edge comes from {shown(source.text)}, which is no step."
            self._flaw(source, None, cause, among(source.text, steps))
        if not (known := target.text in (*steps, END)):
            cause = f"An edge goes to {shown(target.text)}, which is no step."
            remedy = "Write one edge for each." if target.elements() else among(target.text, [*steps, END])
            self._flaw(target, step, cause, remedy)
        if loops.value is not None and not (type(loops.value) is int and 1 <= loops.value <= _LOOPS):
            self._flaw(loops, step, f"maxLoops is not a whole number from 1 to {_LOOPS}.", "Change it.")
        guarded = node.has("when")
        if loops.value is not None and not guarded:
            self._flaw(loops, step, "An edge has maxLoops and no when.", "Say when the loop is taken.")
        condition = None
        try:
            condition = conditions.parse(when.text) if guarded else None
        except conditions.Unparsable as error:
            self._flaw(when, step, f"The condition {shown(when.text)} cannot be read: {error}.", conditions.GRAMMAR)
        if step is None:
            return None
        return Edge(step, target.text if known else END, node.line, guarded, condition, loops.value)

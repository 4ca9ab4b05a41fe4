"""Scores the state in which an attempt left a sidecar."""

from jsonpointer import JsonPointerException, resolve_pointer

from hone.api.errors import quote
from hone.api.tasks import ScorerSpec, StateMatch
from hone.ports.adapters import Case, Graded
from hone.wire.canonical import Json
from hone_adapters.scorers import differences, expectations


class State:
    pass_fail = True
    needs_expected = True

    def __init__(self, spec: ScorerSpec) -> None:
        self._options = spec.state or StateMatch()

    def check(self, expected: Json) -> None:
        expectations.refuse_broken_json(expected)
        if self._options.subset and expectations.spelt(expected)[-1] == {}:
            raise ValueError("its expected state is {}, which is a subset of every state. Name what must be in it.")

    def grade(self, case: Case) -> Graded:
        options, states = self._options, case.transcript.get("states", {})
        if (name := options.sidecar or next(iter(states), "")) not in states:
            raise ValueError("the attempt ended before the sidecar's state was read")
        try:
            state = resolve_pointer(states[name], options.pointer)
        except (JsonPointerException, TypeError):
            return Graded(0.0, f"The end state of {quote(name)} has nothing at {options.pointer}.")
        spellings = expectations.spelt(case.expected)
        found = [differences.first(state, each, subset=options.subset, at=options.pointer) for each in spellings]
        if None in found:
            return Graded(1.0, f"The end state of {quote(name)} is the expected one.")
        return Graded(0.0, f"In the end state of {quote(name)}, {found[-1]}.")

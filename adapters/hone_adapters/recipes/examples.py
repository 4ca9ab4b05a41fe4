"""A specialist's examples: lines of {"input": …, "expected": …}, shared or a tenant's own."""

from dataclasses import dataclass
from functools import cached_property

from hone.profiles.profile import Profile
from hone.tasks.task import normalized
from hone.wire.canonical import Json, as_text, canonical
from hone_adapters.formats import json_text
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.formats.text import numbered
from hone_adapters.recipes import keys
from hone_adapters.recipes.contracts import Breach, Values, filled
from hone_adapters.recipes.faults import Flaw
from hone_adapters.recipes.recipe import among
from hone_adapters.recipes.specialists import Library, Specialist, not_text

_FORM = 'Write each line as {"input": {FIELD: …}, "expected": {FIELD: …}}, by the contract of its specialist.'
_FLAWS_A_FILE = 10


@dataclass(frozen=True)
class Example:
    input: Values
    expected: Values
    """The expected values of some or all of the outputs."""
    by: str = ""
    """Who wrote what is expected."""

    @classmethod
    def of(cls, row: Json, specialist: Specialist) -> "Example":
        """Read a row by the specialist's contract, or raise Breach."""
        if not isinstance(row, dict):
            raise Breach("It is not an object")
        sides = []
        for side, contract in (("input", specialist.inputs), ("expected", specialist.outputs)):
            if side not in row:
                raise Breach(f"It has no {side}")
            try:
                sides.append(filled(contract, row[side], partly=side == "expected"))
            except Breach as breach:
                raise Breach(f"Its {side} {breach}") from None
        return cls(sides[0], sides[1], as_text(row.get("by") or "").strip())

    @cached_property
    def text(self) -> str:
        return content(self.input)

    @cached_property
    def identity(self) -> str:
        """A key for the input that ignores letter case and spacing."""
        plain = {name: normalized(value) if isinstance(value, str) else value for name, value in self.input.items()}
        return canonical(plain).decode()

    @property
    def line(self) -> str:
        row = {"input": self.input, "expected": self.expected} | ({"by": self.by} if self.by else {})
        return json_text.write_lines([row])


Shelves = dict[tuple[str, str | None], list[Example]]
"""Examples by specialist and tenant. The shared baseline has no tenant."""


def content(values: Values) -> str:
    """The values without the names of their fields, which every example shares."""
    return "\n".join(map(as_text, values.values()))


def read_all(profile: Profile, library: Library, flaws: list[Flaw]) -> Shelves:
    shelves: Shelves = {}
    for key in profile.keys:
        if not (key.startswith(keys.PREFIX) and key.endswith(".examples.jsonl")):
            continue
        if (owner := keys.examples_of(key)) is None:
            remedy = f"Name it {keys.examples('SPECIALIST')} or {keys.examples('SPECIALIST', 'TENANT')}."
            flaws.append(Flaw(key, 1, None, "Its name does not say whose examples these are.", remedy))
        elif key not in profile.data:
            flaws.append(not_text(key))
        elif specialist := library.sound.get(owner[0]):
            shelves[owner] = _read(key, profile.data[key], specialist, flaws)
        elif owner[0] not in library.flawed:
            flaws.append(Flaw(key, 1, None, "These are examples for no specialist.", among(owner[0], library.sound)))
    return shelves


def _read(key: str, text: str, specialist: Specialist, flaws: list[Flaw]) -> list[Example]:
    examples, own = [], []
    for number, line in numbered(text):
        try:
            examples += [Example.of(json_text.parse(line), specialist)] if line.strip() else []
        except Unreadable as error:
            own.append(Flaw(key, number, None, error.cause, _FORM))
        except Breach as breach:
            own.append(Flaw(key, number, None, f"{breach}.", _FORM))
    flaws += own[:_FLAWS_A_FILE]
    return examples

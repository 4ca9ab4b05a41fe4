"""The types of fields, and whether values keep a contract."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hone.wire.canonical import Json, as_text, canonical
from hone_adapters.formats.nodes import Node
from hone_adapters.recipes.faults import Flaw
from hone_adapters.validators.fields import meant, shown

FIELD = r"[A-Za-z_][A-Za-z0-9_]{0,62}"
Values = dict[str, Json]

_HOLDS: dict[str, Callable[[Json], bool]] = {
    "string": lambda value: isinstance(value, str),
    "number": lambda value: type(value) is int or (type(value) is float and math.isfinite(value)),
    "integer": lambda value: type(value) is int,
    "boolean": lambda value: isinstance(value, bool),
    "list": lambda value: isinstance(value, list),
    "object": lambda value: isinstance(value, dict),
}
_OPTIONAL, _FIELDS = "optional ", 64
TYPES = f"Use {', '.join(_HOLDS)}, or a list of the texts that it may be."


class Breach(Exception):
    """Values do not keep a contract. The message says how."""


@dataclass(frozen=True)
class Type:
    name: str
    choices: tuple[str, ...] = ()
    """The values that a string may have, if they are limited."""
    optional: bool = False

    def __str__(self) -> str:
        return f"one of {shown(', '.join(self.choices), 200)}" if self.choices else self.name

    def holds(self, value: Json) -> bool:
        return _HOLDS[self.name](value) and (not self.choices or value in self.choices)

    def takes(self, other: "Type") -> bool:
        """Whether every value of the other type is also one of this type."""
        if self.choices:
            return bool(other.choices) and set(other.choices) <= set(self.choices)
        return self.name == other.name or (self.name, other.name) == ("number", "integer")

    def from_text(self, text: str) -> Json:
        """Convert a cell or a line of input to this type, or return it as it is if that fails."""
        if self.choices:
            alike = [each for each in self.choices if each.casefold() == text.strip().casefold()]
            return alike[0] if len(alike) == 1 else text.strip()
        if self.name == "string":
            return text
        try:
            return json.loads(text.lower() if self.name == "boolean" else text)
        except (ValueError, RecursionError):
            return text

    @property
    def written(self) -> Json:
        return list(self.choices) or _OPTIONAL * self.optional + self.name


Contract = Mapping[str, Type]


def read(key: str, owner: Node, part: str, flaws: list[Flaw], *, may_omit: bool = False) -> dict[str, Type] | None:
    """Read the contract under `part`, or add to `flaws` and return None if any field is at fault."""
    node, before, contract = owner.at(part), len(flaws), {}
    if not 0 < len(node.members()) <= _FIELDS:
        cause = f"{part} must name from 1 to {_FIELDS} fields."
        flaws.append(Flaw(key, node.line, None, cause, f"Write it as {part}: {{NAME: string}}."))
    for name, member in node.members().items():
        where, word = f"{shown(name)} in {part}", member.text.removeprefix(_OPTIONAL) if may_omit else member.text
        if not re.fullmatch(FIELD, name) or member.place.repeated:
            cause = "appears twice" if member.place.repeated else "cannot be a field's name"
            flaws.append(Flaw(key, member.line, None, f"{where} {cause}.", "Name it once, in letters, digits and _."))
        elif member.elements() and len(member.strings()) == len(member.elements()):
            contract[name] = Type("string", tuple(dict.fromkeys(member.strings())))
        elif word in _HOLDS:
            contract[name] = Type(word, optional=word != member.text)
        else:
            remedy = "Put each choice in quotes." if member.elements() else meant(word, _HOLDS, TYPES)
            flaws.append(Flaw(key, member.line, None, f"{where} has no known type.", remedy))
    return contract if len(flaws) == before else None


def written(contract: Contract) -> Values:
    return {name: kind.written for name, kind in contract.items()}


def kept(contract: Contract, given: Json, *, partly: bool = False) -> Values:
    """Check values against the contract and return its fields alone. With `partly`, one is enough. Raises Breach."""
    if not isinstance(given, dict):
        raise Breach(f"is not a JSON object with {', '.join(contract)}")
    values = {name: given[name] for name in contract if given.get(name) is not None}
    for name, kind in contract.items():
        if name in values and not kind.holds(values[name]):
            raise Breach(f"has {shown(as_text(values[name]))} as {name}, which must be {kind}")
        if name not in values and not kind.optional and not (partly and values):
            raise Breach(f"lacks the field {name}")
    try:
        canonical(values)
    except (ValueError, TypeError, RecursionError):
        raise Breach("holds what JSON cannot: NaN, half a character, or too deep a value") from None
    return values


def filled(contract: Contract, given: Json, *, partly: bool = False) -> Values:
    """Check what people write, as `kept` does. A sole required field may stand alone, and any may be given as text."""
    required = [name for name, kind in contract.items() if not kind.optional]
    if isinstance(given, str) and isinstance(whole := Type("object").from_text(given), dict):
        given = whole if whole.keys() & contract.keys() else given
    if len(required) == 1:
        (only,) = required
        alone = not isinstance(given, dict) or (contract[only].name == "object" and given and only not in given)
        given = {only: given} if alone else given
    if isinstance(given, dict):
        texts = {name: text for name, text in given.items() if name in contract and isinstance(text, str)}
        given = given | {name: contract[name].from_text(text) for name, text in texts.items()}
    return kept(contract, given, partly=partly)


def schema(contract: Contract) -> Values:
    def of(kind: Type) -> Values:
        if kind.name == "list":
            return {"type": "array", "items": {}}
        return {"type": kind.name} | ({"enum": list(kind.choices)} if kind.choices else {})

    optional = [name for name, kind in contract.items() if kind.optional]
    return shape({name: of(kind) for name, kind in contract.items()}, *optional)


def shape(properties: Values, *optional: str) -> Values:
    """The JSON Schema of an object with these members and no others."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

"""Tries listed values of a key or of a field of JSON or YAML. It submits all, since a cheaper one may be wanted."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from jsonpointer import JsonPointer, JsonPointerException

from hone.api.errors import InvalidSpec, PastLimit, count, found, quote
from hone.api.generators import Choice, Choices, GeneratorSpec
from hone.ports.adapters import NoAllowance, Offer, Search, Situation
from hone.wire import limits
from hone.wire.canonical import Json, as_text, fingerprint
from hone_adapters.formats import documents, in_place
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.generators.support.keys import require_changeable

Setting = tuple[Choice, Json]


class Options:
    automatic = False

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        assert spec.options
        for index, choice in enumerate(spec.options.vary):
            where = f"options.vary[{index}]"
            require_changeable(choice.key, situation.baseline, situation.surfaces, f"{where}.key")
            if choice.pointer:
                _path(choice, situation.baseline.data[choice.key], f"{where}.pointer")
            if any(_overlap(choice, earlier) for earlier in spec.options.vary[:index]):
                raise InvalidSpec(f"{where}: an earlier entry already varies {_name(choice)}. List its values once.")
        combinations = math.prod(len(choice.values) for choice in spec.options.vary)
        if spec.options.combine and combinations > limits.CANDIDATES:
            raise PastLimit(
                f"options.vary: {combinations:,} combinations are over the limit of {limits.CANDIDATES} candidates. "
                "List fewer values, or set options.combine: false."
            )
        if not (variants := sum(1 for _ in _variants(spec.options, situation.baseline.data))):
            return Offer(0, "The profile already has the listed values. List others in options.vary.")
        return Offer(variants, f"It tries {count(variants, 'setting')}.", executions=0)

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        assert spec.options
        with contextlib.suppress(NoAllowance):
            for texts, rationale in _variants(spec.options, search.context["baseline"]["data"]):
                await search.submit({"set": texts}, rationale)


def _name(choice: Choice) -> str:
    return f"{choice.pointer} in {choice.key}" if choice.pointer else choice.key


def _overlap(one: Choice, other: Choice) -> bool:
    shorter, longer = sorted((f"{one.pointer or ''}/", f"{other.pointer or ''}/"), key=len)
    return one.key == other.key and longer.startswith(shorter)


def _notation(choice: Choice) -> str:
    """Return a key whose ending selects the parser: YAML, or else JSON, which a key of any name may hold."""
    return choice.key if documents.ends(choice.key, documents.YAML) else ".json"


def _path(choice: Choice, text: str, where: str = "pointer") -> list[str | int]:
    """Resolve the JSON Pointer to a path that must exist: a misspelt field would be added and measured in vain."""
    try:
        parts = JsonPointer(choice.pointer or "").parts
    except JsonPointerException:
        raise InvalidSpec(f"{where}: {quote(choice.pointer)} is not a JSON Pointer, such as /temperature.") from None
    try:
        node = documents.read(_notation(choice), text).value
    except Unreadable:
        kind = "YAML" if documents.ends(choice.key, documents.YAML) else "JSON"
        raise InvalidSpec(
            f"{where}: {choice.key} is not {kind}. Leave pointer out to replace its whole text."
        ) from None
    path: list[str | int] = []
    for part in parts:
        members = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
        if not isinstance(members, dict) or part not in members:
            names = members if isinstance(members, dict) else ()
            raise InvalidSpec(f"{where}: {choice.key} has no field {quote(part)} there. {found(part, names)}")
        path.append(int(part) if isinstance(node, list) else part)
        node = members[part]
    return path


def _variants(choices: Choices, data: Mapping[str, str]) -> Iterator[tuple[dict[str, str], str]]:
    each = [[(choice, value) for value in choice.values] for choice in choices.vary]
    seen = {fingerprint({})}
    for settings in itertools.product(*each) if choices.combine else zip(itertools.chain(*each)):
        texts = _texts(settings, data)
        if (mark := fingerprint(texts)) not in seen:
            seen.add(mark)
            said = (f"{_name(choice)} to {quote(as_text(value))}" for choice, value in settings)
            yield texts, f"Sets {', and '.join(said)}."


def _texts(settings: Sequence[Setting], data: Mapping[str, str]) -> dict[str, str]:
    """Return the new text of each key that these settings change."""
    texts: dict[str, str] = {}
    for choice, value in settings:
        old = texts.get(choice.key, data[choice.key])
        new = _with_field(choice, old, value) if choice.pointer else as_text(value)
        if new.strip() != old.strip():
            texts[choice.key] = new
    return texts


def _with_field(choice: Choice, text: str, value: Json) -> str:
    try:
        return in_place.put(_notation(choice), text, _path(choice, text), value)
    except Unreadable as error:
        raise InvalidSpec(f"options.vary: {choice.key} {error}") from None

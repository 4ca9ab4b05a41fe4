"""Checks that a tool's schema is a JSON Schema. No reference is fetched, and no pattern is compiled."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

from hone.api.masking import masked
from hone.profiles.checks import Fault
from hone_adapters.formats.nodes import Node
from hone_adapters.validators.fields import shown

_DEFAULT = "https://json-schema.org/draft/2020-12/schema"
_DATA = ("default", "const", "enum", "examples")
_TABLES = ("properties", "patternProperties", "$defs", "definitions")


def faults(key: str, schema: Node, owner: str) -> Iterator[Fault]:
    try:
        errors = list(_checker(schema.at("$schema").text).iter_errors(schema.value))
        references = list(_references(schema))
    except RecursionError:
        yield Fault(key, schema.line, f"In {owner}, the schema is nested too deeply.", "Flatten it.")
        return
    # Each of the draft's vocabularies reports the same slip again.
    for path, error in {tuple(error.absolute_path): error for error in errors}.items():
        cause = f"In {owner}, {shown('/'.join(map(str, path)))} is not valid JSON Schema."
        reason = masked((error.context[0] if error.context else error).message)[-200:]
        yield Fault(key, schema.at(*path).line, cause, f"Mend it: {reason}.")
    for node in references:
        if not _leads_somewhere(schema.value, node.text):
            yield Fault(
                key, node.line, f"In {owner}, {shown(node.text)} leads nowhere.", "Define it, or mend the $ref."
            )


def _leads_somewhere(value: Any, reference: str) -> bool:
    # jsonpointer would print the whole schema into each of its errors.
    for part in unquote(reference).split("/")[1:]:
        try:
            value = value[int(part) if isinstance(value, list) else part.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return False
    return True


def _references(schema: Node) -> Iterator[Node]:
    if schema.at("$ref").text.startswith("#/"):
        yield schema.at("$ref")
    for name, member in schema.members().items():
        if name not in _DATA:
            for each in member.members().values() if name in _TABLES else member.elements() or [member]:
                # Under an $id, a pointer starts from there.
                if not each.at("$id").text:
                    yield from _references(each)


def _checker(draft: str) -> Any:
    checkers = _checkers()
    return checkers.get(draft.rstrip("#"), checkers[_DEFAULT])


@cache
def _checkers() -> dict[str, Any]:
    # Imported here: every command loads the validators, and few meet a tool.
    from jsonschema import ValidationError, validators
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
    from referencing.jsonschema import specification_with

    def unique(_: object, wanted: bool, value: object, __: object) -> Iterator[ValidationError]:
        """Check uniqueItems in linear time. The library compares every pair of a list that it cannot sort."""
        if wanted and isinstance(value, list) and len({json.dumps(each, default=str) for each in value}) < len(value):
            yield ValidationError("a member appears twice")

    def unnamed(schema: Any) -> dict[str, Any]:
        """Drop $schema, on meeting which the library would go back to its own keywords."""
        return {name: value for name, value in schema.items() if name != "$schema"}

    registry = REGISTRY.with_resources(
        (uri, specification_with(each.contents["$schema"]).create_resource(unnamed(each.contents)))
        for uri, each in REGISTRY.items()
    ).crawl()
    drafts = [getattr(validators, f"Draft{name}Validator") for name in ("4", "6", "7", "201909", "202012")]
    return {
        draft.META_SCHEMA["$schema"].rstrip("#"): validators.extend(draft, {"uniqueItems": unique})(  # type: ignore[no-untyped-call]
            unnamed(draft.META_SCHEMA), registry=registry
        )
        for draft in drafts
    }

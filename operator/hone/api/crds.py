"""Turns the models into CustomResourceDefinitions: `python -m hone.api.crds DIR…` writes them."""

import inspect
import json
import sys
from pathlib import Path
from types import NoneType
from typing import Any, get_args

import yaml

from hone.api import names
from hone.api.base import Model, Rule
from hone.api.kinds import DEFINITIONS, Definition
from hone.api.names import Object

_KEPT = ("type", "enum", "format", "pattern", "required", "minimum", "maximum")
_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems", "maxProperties")
_ANYTHING = "x-kubernetes-preserve-unknown-fields"
_PARTS: dict[str, Object] = {
    "spec": {"description": "What is asked for."},
    "status": {"description": "What the operator found.", "default": {}},
}


def _models(annotation: Any) -> dict[str, type[Model]]:
    if inspect.isclass(annotation) and issubclass(annotation, Model):
        inner = [field.annotation for field in annotation.model_fields.values()]
        return {annotation.__name__: annotation} | {k: v for each in inner for k, v in _models(each).items()}
    return {k: v for each in get_args(annotation) if each is not NoneType for k, v in _models(each).items()}


def _validations(rules: tuple[Rule, ...]) -> Object:
    return {"x-kubernetes-validations": [{"rule": r.rule, "message": r.message} for r in rules]} if rules else {}


def _description(node: Object) -> Object:
    # Defaults are described, not stored, so that an object holds only what its author wrote.
    text = " ".join(node.get("description", "").split())
    default = node.get("default")
    is_model = "$ref" in node and not node["$ref"].endswith("/JsonValue")
    if default not in (None, "", [], {}) and not is_model and "x-default" not in node:
        text += f" Default: {default if isinstance(default, str) else json.dumps(default)}."
    return {"description": text} if text else {}


def _structural(node: Object, definitions: Object, models: dict[str, type[Model]], editable: bool = False) -> Object:
    """The API server takes only structural schemas: no references, no unions, no null."""
    result = _description(node)
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        model = models.get(name, Model)
        inner = _structural(definitions[name], definitions, models, editable or model.editable)
        return inner | result | _validations(tuple(r for r in model.rules if not (editable and "oldSelf" in r.rule)))
    if "anyOf" in node:
        members = [member for member in node["anyOf"] if member.get("type") != "null"]
        if len(members) > 1:
            # Any other union has no type here, and the operator checks it.
            scalar = {member.get("type") for member in members} <= {"integer", "string"}
            return result | {"x-kubernetes-int-or-string" if scalar else _ANYTHING: True}
        return _structural(members[0], definitions, models, editable) | result
    result |= {key: value for key, value in node.items() if key in _KEPT + _BOUNDS or key.startswith("x-kubernetes")}
    if "x-default" in node:
        result["default"] = node["x-default"]
    for member in ("items", "additionalProperties"):
        if isinstance(node.get(member), dict):
            result[member] = _structural(node[member], definitions, models, editable)
    if "properties" in node:
        result["properties"] = {k: _structural(v, definitions, models, editable) for k, v in node["properties"].items()}
    if node.get("additionalProperties") is True or "type" not in node:
        result[_ANYTHING] = True
    return result


def schema(model: type[Model]) -> Object:
    whole = model.model_json_schema()
    return _structural(whole, whole.get("$defs", {}), _models(model), model.editable) | _validations(model.rules)


def definition(kind: Definition) -> Object:
    columns = [
        {"name": c.name, "type": c.type, "jsonPath": c.path} | ({"priority": 1} if c.wide else {}) for c in kind.columns
    ]
    root = {
        "type": "object",
        "description": kind.description,
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            **{part: schema(model) | _PARTS[part] for part, model in kind.parts.items()},
        },
    } | _validations(kind.rules)
    version = {
        "name": names.VERSION,
        "served": True,
        "storage": True,
        **({"subresources": {"status": {}}} if "status" in kind.parts else {}),
        "additionalPrinterColumns": [
            *columns,
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
        "schema": {"openAPIV3Schema": root},
    }
    spelling = {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower(), "categories": ["hone"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{names.GROUP}"},
        "spec": {
            "group": names.GROUP,
            "scope": "Namespaced",
            "names": spelling | ({"shortNames": list(kind.short_names)} if kind.short_names else {}),
            "versions": [version],
        },
    }


def files() -> dict[str, str]:
    header = "# Generated from operator/hone/api by `make generate`. Do not edit.\n"
    return {
        f"{kind.plural}.yaml": header + yaml.safe_dump(json.loads(json.dumps(definition(kind))), width=120)
        for kind in DEFINITIONS.values()
    }


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files().items():
            (folder / name).write_text(text, encoding="utf-8")

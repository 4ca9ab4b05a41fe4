from pathlib import Path

import pytest

from hone.api import crds
from hone.api.base import Ruled
from hone.api.kinds import DEFINITIONS

ROOT = Path(__file__).parents[2]


def nodes(node, path):
    yield path, node
    for name, member in node.get("properties", {}).items():
        yield from nodes(member, f"{path}.{name}")
    for name in ("items", "additionalProperties"):
        if name in node:
            yield from nodes(node[name], f"{path}[]")


@pytest.fixture(scope="module")
def fields():
    parts = [(f"{kind.name}.{part}", model) for kind in DEFINITIONS.values() for part, model in kind.parts.items()]
    return {path: node for name, model in parts for path, node in nodes(crds.schema(model), name) if path != name}


@pytest.mark.parametrize("folder", ["crds", "charts/hone/files/crds"])
def test_the_committed_definitions_are_what_the_models_give(folder):
    committed = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / folder).iterdir()}
    assert committed == crds.files(), "Run: make generate"


def test_every_string_list_and_map_is_bounded(fields):
    def unbounded(node):
        grows = node.get("type") in ("string", "array") or "additionalProperties" in node
        return grows and not node.keys() & {"maxLength", "enum", "maxItems", "maxProperties"}

    assert [path for path, node in fields.items() if unbounded(node)] == []


def test_every_field_is_described(fields):
    texts = {path: node.get("description", "") for path, node in fields.items() if not path.endswith("[]")}
    assert [path for path, text in texts.items() if not text.partition("Default:")[0].strip()] == []


def test_every_printer_column_names_a_field(fields):
    paths = {kind.name + column.path.partition("[")[0] for kind in DEFINITIONS.values() for column in kind.columns}
    assert paths <= fields.keys()


def test_each_model_whose_rules_have_a_test_in_python_applies_them():
    models = {model for kind in DEFINITIONS.values() for model in crds._models(kind.spec).values()}
    tested = {model for model in models if any(rule.holds for rule in model.rules)}
    assert tested and [model for model in tested if not issubclass(model, Ruled)] == []

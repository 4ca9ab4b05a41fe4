"""Writes fields.md from the models, where each field is documented. `make generate` runs it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hone.api.crds import schema
from hone.api.kinds import DEFINITIONS
from hone.api.schedule import RunTemplate

PAGE = Path(__file__).parent / "reference/fields.md"


def _type(node: dict[str, Any]) -> str:
    if "enum" in node:
        return ", ".join(f"`{value}`" for value in node["enum"])
    if node.get("type") == "array":
        return f"list of {_type(node['items'])}"
    return "map" if "additionalProperties" in node else str(node.get("type", "any"))


def _rows(node: dict[str, Any], path: str, seen: dict[str, str]) -> Iterator[str]:
    for name, member in node.get("properties", {}).items():
        field, inner = f"{path}.{name}", member.get("items", member)
        prefix = field + ("[]" if "items" in member else "")
        text = member.get("description", "") + (" Required." if name in node.get("required", []) else "")
        first = seen.setdefault(repr(inner["properties"]), prefix) if "properties" in inner else prefix
        text += "" if first == prefix else f" Its fields are those of `{first}`."
        escaped = text.replace("*", r"\*").replace("$", r"\$").replace("|", r"\|")
        yield f"| `{field}` | {_type(member)} | {escaped} |"
        if first == prefix and name != "conditions":
            yield from _rows(inner, prefix, seen)


def page() -> str:
    lines = [
        "# Fields",
        "",
        "Generated from `operator/hone/api` by `make generate`. `kubectl explain` prints the same text.",
    ]
    # A template's fields are a run's, so they are listed once.
    run = {repr(schema(RunTemplate)["properties"]["spec"]["properties"]): "ImprovementRun.spec"}
    for kind in DEFINITIONS.values():
        lines += ["", f"## {kind.name}", "", kind.description, "", "| field | type | meaning |", "|---|---|---|"]
        seen = dict(run)
        lines += [row for part, model in kind.parts.items() for row in _rows(schema(model), part, seen)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

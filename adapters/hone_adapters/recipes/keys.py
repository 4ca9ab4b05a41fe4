"""What each file of a recipe is called."""

import re

RECIPE = "recipe.yaml"
TRUST = "trust.jsonl"
"""The file of trust records. It is in no surface, so that no candidate can write its own."""
PREFIX = "agents--"

# Two hyphens in a key separate folders, and a dot separates a specialist from its tenant.
NAME = r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*"
NAMING = "Use at most 63 letters and digits, with single hyphens or underscores between them."
_SPECIALIST = re.compile(rf"{PREFIX}({NAME})\.md")
_EXAMPLES = re.compile(rf"{PREFIX}({NAME})(?:\.({NAME}))?\.examples\.jsonl")


def is_name(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 63 and re.fullmatch(NAME, value) is not None


def specialist(name: str) -> str:
    return f"{PREFIX}{name}.md"


def examples(name: str, tenant: str | None = None) -> str:
    return f"{PREFIX}{name}{f'.{tenant}' if tenant else ''}.examples.jsonl"


def specialist_of(key: str) -> str | None:
    return match[1] if (match := _SPECIALIST.fullmatch(key)) else None


def examples_of(key: str) -> tuple[str, str | None] | None:
    """Return the specialist and tenant that an examples key names. The shared baseline has no tenant."""
    return (match[1], match[2]) if (match := _EXAMPLES.fullmatch(key)) else None

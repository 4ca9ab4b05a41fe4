"""Reads an expected value. A cell of a table is text, so a list stands in it as JSON, or as Python prints one."""

import json

import regex

from hone.api.errors import quote
from hone.tasks.assertion_syntax import is_assertion
from hone.tasks.columns import parsed
from hone.wire.canonical import Json, as_text

_PRINTED_LIST = regex.compile(r"""\[(?:\s*+(?|'([^'\\]*+)'|"([^"\\]*+)"|\u201c([^\u201d]*+)\u201d)\s*+,?)++\s*+\]""")


def spelt(expected: Json) -> list[Json]:
    """Return the value and, if it is a text that parses as JSON, the parsed value too."""
    try:
        return [expected, json.loads(expected)] if isinstance(expected, str) else [expected]
    except (ValueError, RecursionError):
        return [expected]


def members(expected: Json) -> list[Json]:
    """Return a list's members, or else the value alone. A text counts if it spells a list of words or numbers."""
    if isinstance(expected, list):
        return expected
    if not isinstance(expected, str) or not (text := expected.strip()).startswith("["):
        return [expected]
    printed = _PRINTED_LIST.fullmatch(text)
    listed = printed.captures(1) if printed else spelt(text)[-1]
    if isinstance(listed, list) and listed and all(_is_filled(each) for each in listed):
        return listed
    return [expected]


def alternatives(expected: Json) -> list[Json]:
    """The answers that are right, where any member of a list is.

    A text such as [3, 1, 2], with no text in it, is taken for the answer itself. Otherwise an agent that
    gave a single element would pass every task that asks for a list.
    """
    listed = members(expected)
    return listed if isinstance(expected, list) or any(isinstance(each, str) for each in listed) else [expected]


def refuse_assertion(expected: Json, scorer: str) -> None:
    """Refuse an assertion, which a scorer that takes it for the answer would fail whatever the agent said."""
    if is_assertion(parsed(expected)):
        listable = is_assertion(expected) and isinstance(expected, str) and scorer not in ("numeric", "json")
        literal = ' If it is the answer itself, write it as a list of one: ["…"].' if listable else ""
        raise ValueError(
            f"its expected value {quote(as_text(expected))} is an assertion, which {scorer} would take for the answer. "
            f"Use scorer.type: assertions.{literal}"
        )


def refuse_broken_json(expected: Json) -> None:
    if isinstance(expected, str) and expected.lstrip().startswith(("{", "[")) and len(spelt(expected)) == 1:
        raise ValueError(f"its expected value {quote(expected)} is not valid JSON. Use double quotes inside it.")


def _is_filled(member: Json) -> bool:
    return isinstance(member, str | int | float) and bool(as_text(member).strip())

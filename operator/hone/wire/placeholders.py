"""The templates of a request to a server: text with $name or ${name} in it, and JSON whose strings are such text.

A template is read once from left to right, and what is put into it is never read again. So no text of a task can pass
for a placeholder. $$ stands for a dollar sign, and so does a $ that no name follows, as in $5.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from hone.wire.canonical import Json, as_text

INPUT, MESSAGES, TASK_ID, SESSION = "input", "messages", "taskId", "session"
NAMES = (INPUT, MESSAGES, TASK_ID, SESSION)

_PLACEHOLDER = re.compile(r"\$(?:\$|\{(?P<braced>[^{}]+)\}|(?P<bare>[^\W\d]\w*(?:\.\w+)*))")
_INDEX = re.compile(r"-?[0-9]{1,9}")


class Unfit(ValueError):
    """A task has no value for a placeholder, or one that cannot stand in its place."""


class Missing(Unfit):
    def __init__(self, field: str) -> None:
        super().__init__(f'its input has no field "{field}"')
        self.field = field


def _name(found: re.Match[str] | None) -> str | None:
    return (found["braced"] or found["bare"]) if found else None


def names_in(template: Json) -> Iterator[str]:
    """Yield the name of each placeholder, known or not. The keys of an object are no templates."""
    if isinstance(template, str):
        yield from filter(None, map(_name, _PLACEHOLDER.finditer(template)))
    elif isinstance(template, dict | list):
        for each in template.values() if isinstance(template, dict) else template:
            yield from names_in(each)


def is_input(name: str) -> bool:
    """Whether the placeholder is the task's input, or a field of it."""
    return name.partition(".")[0] == INPUT


def is_known(name: str) -> bool:
    return name in NAMES or is_input(name)


def literal(text: str) -> str:
    """Return the template that gives just this text."""
    return text.replace("$", "$$")


def member(value: Json, path: Sequence[str]) -> Json:
    """Follow keys and indexes into a JSON value, where -1 is a list's last item. Raises LookupError."""
    for step in path:
        if isinstance(value, dict):
            value = value[step]
        elif isinstance(value, list) and _INDEX.fullmatch(step):
            value = value[int(step)]
        else:
            raise KeyError(step)
    return value


def _value(name: str, values: Mapping[str, Json]) -> Json:
    root, dot, field = name.partition(".")
    whole = values[root]
    if not dot:
        return whole
    try:
        # A column's own name may have a dot.
        return member(whole, [field] if isinstance(whole, dict) and field in whole else field.split("."))
    except LookupError:
        raise Missing(field) from None


def text(template: str, values: Mapping[str, Json], spell: Callable[[str], str] = str) -> str:
    """Fill in a text, with each value as `spell` writes it. Raises Unfit. Sealing refuses an unknown placeholder."""

    def replacement(found: re.Match[str]) -> str:
        if (name := _name(found)) is None:
            return "$"
        return spell(as_text(_value(name, values))) if is_known(name) else found[0]

    return _PLACEHOLDER.sub(replacement, template)


def filled(template: Json, values: Mapping[str, Json]) -> Json:
    """Fill in JSON. A string that is one placeholder and no more becomes that value, of whatever type. Raises Unfit."""
    if isinstance(template, dict):
        return {key: filled(each, values) for key, each in template.items()}
    if isinstance(template, list):
        return [filled(each, values) for each in template]
    if not isinstance(template, str):
        return template
    name = _name(_PLACEHOLDER.fullmatch(template))
    return _value(name, values) if name and is_known(name) else text(template, values)

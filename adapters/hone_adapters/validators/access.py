"""What a file lets the agent do, and whether a change lets it do more."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hone.profiles.checks import Change, Widening
from hone_adapters.formats import settings, tool_rules
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.validators.fields import shown


class Access(NamedTuple):
    what: str
    line: int
    limit: bool = False
    """Whether it restricts the agent, so that removing it widens access."""
    within: tuple[str, ...] = ()
    """The wider kinds of access that include this one."""
    detail: str = ""
    """A digest of what `what` leaves out or cuts short."""


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def widened(change: Change, read: Callable[[str, str], Iterable[Access]]) -> Iterator[Widening]:
    """Yield how the change widens access. `read` gives the access in a key's text, which is empty if it is absent."""
    for key in [*change.edited, *change.removed]:
        try:
            after = list(read(key, change.profile.data.get(key, "")))
        except Unreadable as error:
            # A fault that the baseline had does not block, so it must not hide a permission either.
            yield Widening(key, error.line, "It cannot be read, so what it permits is not known.")
            continue
        try:
            before = list(read(key, change.base.data.get(key, "")))
        except Unreadable:
            before = list(read(key, ""))
        for each in _beyond((each for each in after if not each.limit), before):
            yield Widening(key, each.line, f"It now has {each.what}.")
        for each in _beyond((each for each in before if each.limit), after):
            yield Widening(key, None, f"It no longer has {each.what}.")


def rule(label: str, node: Node, *, limit: bool = False, also: tuple[str, ...] = ()) -> Access:
    """A tool rule in the list that `label` names. `also` names lists whose rules include it."""
    wider = [shown(tool_rules.tool_of(node.text), 200), *[shown(node.text, 200)] * (len(node.text) < 200)]
    within = [f"{each} in {name}" for name in (label, *also) for each in wider]
    return Access(f"{shown(node.text, 200)} in {label}", node.line, limit, tuple(within), digest(node.text))


def mode(label: str, node: Node) -> Access:
    name = "default" if node.text in ("", "manual") else node.text
    laxer = settings.MODES[settings.MODES.index(name) :] if name in settings.MODES else ()
    return Access(
        f"the laxer {label} {shown(name)}", node.line, within=tuple(f'the laxer {label} "{m}"' for m in laxer)
    )


def _beyond(these: Iterable[Access], those: list[Access]) -> Iterator[Access]:
    exact, names = {(each.what, each.detail) for each in those}, {each.what for each in those}
    for each in these:
        if (each.what, each.detail) not in exact and names.isdisjoint(each.within):
            exact.add((each.what, each.detail))
            yield each

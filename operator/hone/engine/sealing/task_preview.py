"""Shows a run's first tasks as they were read, without spoiling a proof or handing out anyone's answers."""

import numpy as np

from hone.api import names
from hone.api.errors import count, cut, quote
from hone.api.masking import shown, shown_json
from hone.api.reports import Preview
from hone.api.tasks import Source
from hone.engine.sealing.inputs import Pending
from hone.ports.store import Store
from hone.tasks.conversations import Script
from hone.tasks.grouping import numbers_of
from hone.tasks.near_copies import Kinship
from hone.tasks.placement import Placement
from hone.tasks.script_text import readable_input
from hone.tasks.task import UnsplitTask
from hone.tasks.task_table import TRAIN, VALIDATION, TaskTable
from hone.wire.canonical import Json, as_text
from hone.wire.client import proof_of

_SHOWN, _CHARACTERS, _NAMES = 3, 200, 8


def first(rows: TaskTable, tasks: Placement, kin: Kinship) -> list[tuple[UnsplitTask, bool]]:
    """The first rows that no search would hold back, or else the first rows. Each comes with whether it is open."""
    is_open = np.isin(tasks.home, (TRAIN, VALIDATION))
    free = kin.among(tasks.key[is_open]) & ~kin.among(tasks.key[~is_open])
    keys = free if free.any() else kin.among(tasks.key)
    return [(row, bool(free.any())) for row in rows.at(numbers_of(keys[kin.of(rows)])[:_SHOWN])]


def brought(source: Source, pending: Pending, store: Store, tenant: str) -> bool:
    """Whether the caller has the source's content. Its digest proves nothing, since any run's spec gives that."""
    if ref := source.config_map_key_ref:
        return any((each["kind"], each["metadata"]["name"]) == (names.CONFIG_MAP, ref.name) for each in pending.objects)
    if source.artifact:
        path = store.artifact_path(tenant, source.artifact)
        return bool(path and pending.proofs and proof_of(path) in pending.proofs)
    return source.inline is not None


def preview(row: UnsplitTask, *, readable: bool, hidden_tests: bool, closed: bool) -> Preview:
    """Show or describe a row. If `closed`, not even the names in its input are given."""
    expected = _text if readable and not hidden_tests else _form
    return Preview(
        where=shown(row.where),
        input=_text(readable_input(row)) if readable else _input_form(row, closed=closed),
        conversation=row.conversation,
        expected=None if row.expected in (None, "") else expected(row.expected),
        id=row.id and _text(row.id) if readable else None,
        group=row.group and _text(row.group) if readable else None,
        tags=[_text(tag) for tag in sorted(row.tags)[:_NAMES]] if readable else [],
    )


def _text(value: Json) -> str:
    return cut(as_text(shown_json(value)), _CHARACTERS)


def _input_form(row: UnsplitTask, *, closed: bool) -> str:
    if row.conversation:
        turns, user = Script.of(row.input)
        parts = [count(len(turns), "message")] * bool(turns) + ["a simulated user"] * bool(user)
        return f"(a conversation with {', and then '.join(parts)})"
    if not isinstance(value := row.input, dict) or not value or closed:
        return _form(value)
    return cut(", ".join(f"{quote(name)}: {_form(member)}" for name, member in value.items()), _CHARACTERS)


def _form(value: Json) -> str:
    """Describe a value without giving it away."""
    match value:
        case str():
            # The length of a short answer, such as yes or no, is the answer.
            return f"(a text of about {round(len(value), -2):,} characters)" if len(value) > 50 else "(a short text)"
        case dict():
            return f"(an object with {count(len(value), 'member')})"
        case list():
            return "(a list)"
        case bool():
            return "(true or false)"
    return "(a number)"

"""How a row of a task file becomes a task."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hone.api.errors import BadTask, quote
from hone.api.tasks import Columns, Split
from hone.tasks import conversations
from hone.tasks.columns import ABSENT, SCRIPTS, Path, Row, fold, locate, missing_column, names_in, parsed, starts
from hone.tasks.task import NOTHING, SAFETY, UnsplitTask, key_of, normalized
from hone.tasks.workspaces import Naming, folder_of
from hone.wire import limits
from hone.wire.canonical import Json, as_text, canonical, is_deeper

ROLES = ("input", "expected", "id", "group", "tags", "split", "workspace", "tests")
# As Langfuse and DeepEval name it.
_EXPECTED_ELSEWHERE = ["expected_output", "expectedOutput"]
_NUMBERED = re.compile(r"__expected\d+")
_FILES = ("workspace", "tests")
# Python reads and writes JSON by recursion, wherever the task goes.
_DEPTH = 100
_NAME_WORDS = 4
_FIRST_STATE = re.compile(r"(?:init|start|first|seed)[a-z]*[ -]?state")
_TAG = re.compile(r"""[^\s,;|\[\]"']+""")
_NOT_SAFETY = re.compile(r"(?<![a-z])(?:non|not|no)[\W_]?safety|safety[\W_]+(?:no|none|false|0)$")
_NO_TAGS: frozenset[str] = frozenset()
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("holdout", "hold-out", "held-back", "test"), "holdout"),
}


Check = Callable[[Json], None]
"""Raises ValueError, with the way out, for an expected value that a scorer cannot use."""


class Expecting(NamedTuple):
    """Where a criterion's expected value is."""

    criterion: str
    column: str | None
    """None stands for the task's own expected value."""
    check: Check


@dataclass(frozen=True)
class Further:
    """The columns that a run reads only if it has a use for them, since files have such names for other things."""

    tests: bool = False
    user: bool = False
    state: bool = False
    criteria: Sequence[Expecting] = ()


_USUAL = Further()


def column_names(columns: Columns, further: Further = _USUAL) -> list[str]:
    """Every name that a wanted column may have. The first is one that each file must have, or else a script."""
    wanted = _wanted(columns, further)
    first = [] if columns.input else [name for name in (columns.turns, columns.user) if name]
    own = (each.column for each in further.criteria if each.column)
    return [*first, *(name for choices in wanted.values() for name in choices), *own]


def _members(columns: Columns) -> dict[str, str]:
    """The column of each member of an input that is made of several."""
    given = columns.input
    return given if isinstance(given, dict) else {name: name for name in given} if isinstance(given, list) else {}


def _wanted(columns: Columns, further: Further) -> dict[str, list[str]]:
    """The names that each role's column may have."""
    wanted = {role: [getattr(columns, role) or role] for role in ROLES}
    wanted["input"] = list(_members(columns).values()) or wanted["input"]
    wanted["expected"] += [] if columns.expected else _EXPECTED_ELSEWHERE
    names = [*(name for choices in wanted.values() for name in choices), *(each.column for each in further.criteria)]
    claimed = {fold(start) for name in names if name for start, _ in starts(name)}
    for role, used in (("turns", True), ("user", further.user), ("state", further.state)):
        if (name := getattr(columns, role)) or (used and role not in claimed):
            wanted[role] = [name or role]
    return wanted


def drafts(
    rows: Iterable[Row],
    name: str,
    columns: Columns,
    split: Split | None,
    check_expected: Check | None,
    *,
    further: Further = _USUAL,
    named: Naming | None = None,
) -> Iterator[UnsplitTask]:
    """Turn rows into tasks. Without `check_expected`, they need no expected value."""
    wanted, members = _wanted(columns, further), _members(columns)
    needed = {"input": [name for role in ("input", *SCRIPTS) for name in wanted.get(role, ())]}
    needed |= {"expected": wanted["expected"]} if check_expected else {}
    present: dict[str, None] = {}
    filled: set[str] = set()
    shape: tuple[str, ...] = ()
    paths: dict[str, Path] = {}
    found: dict[str, str] = {}
    for where, cells in rows:
        if cells is None or cells == {}:
            continue
        if not isinstance(cells, dict):
            raise BadTask(
                f"{where} is not a mapping. Each task needs {quote(wanted['input'][0])} and its other columns."
            )
        if tuple(cells) != shape:
            shape = tuple(cells)
            present |= dict.fromkeys(shape)
            paths = {column: path for column in column_names(columns, further) if (path := locate(column, shape))}
            found = {role: column for role in wanted for column in reversed(wanted[role]) if column in paths}
            _refuse_further_assertions(where, shape, columns, checked=bool(check_expected))
        read = {column: value for column, path in paths.items() if (value := path.read(cells)) is not ABSENT}
        filled.update(read)
        for role, choices in needed.items():
            if read.keys().isdisjoint(choices):
                raise BadTask(missing_column(where, role, choices[0], names_in(cells, choices[0])))
        values = dict.fromkeys(ROLES) | {role: read.get(column) for role, column in found.items()}
        if members:
            values["input"] = _joined({member: read.get(column) for member, column in members.items()})
        if not further.tests:
            values["tests"] = None
        try:
            script = conversations.script(
                values["input"], values.pop("turns", None), values.pop("user", None), named=bool(columns.turns)
            )
            values["input"] = script.input if script else values["input"]
            if script and "user" not in wanted:
                _refuse_unread_instructions(cells)
            criteria = _criteria(further.criteria, read, values["expected"]) if further.criteria else NOTHING
            yield _draft(where, values, split, check_expected, named, criteria, conversation=script is not None)
        except ValueError as error:
            raise BadTask(f"{where}: {error}") from None
        last = cells
    if not present:
        raise BadTask(f"{name} has no tasks. Add one task a row.")
    for role, choices in wanted.items():
        for column in choices if getattr(columns, role) else ():
            if column not in filled:
                raise BadTask(missing_column(name, role, column, names_in(present | last, column)))
    _refuse_near_misses(name, wanted, list(present), [each.column for each in further.criteria if each.column])


def _refuse_unread_instructions(cells: Mapping[str, Json]) -> None:
    """Refuse a conversation that would end before its simulated user began. A few words are taken for a name."""
    if (path := locate("user", cells)) and len(as_text(path.read(cells)).split()) > _NAME_WORDS:
        raise ValueError("it has instructions for a simulated user. Add user to the roles of an entry in models.")


def _criteria(expecting: Sequence[Expecting], read: Mapping[str, Json], expected: Json) -> dict[str, Json]:
    """Return the expected value of each criterion that has one in this row."""
    values = {}
    for criterion, column, check in expecting:
        if conversations.is_filled(value := read.get(column) if column else expected):
            try:
                _encoded("expected value", value)
                check(value)
            except ValueError as error:
                raise ValueError(f"for the criterion {quote(criterion)}, {error}") from None
            values[criterion] = value
    return values or NOTHING


def _state(cell: Json) -> Json:
    if not conversations.is_filled(cell):
        return None
    if isinstance(state := parsed(cell), str) and state.lstrip().startswith(("{", "[")):
        raise ValueError(f"its state {quote(state)} is not valid JSON. Use double quotes inside it.")
    return state


def _joined(members: dict[str, Json]) -> Json:
    """An input of several columns, or None if all are empty. A member that a row lacks is empty, as in a table."""
    if not any(map(_word, members.values())):
        return None
    return {name: "" if value is None else value for name, value in members.items()}


def _refuse_further_assertions(where: str, shape: Sequence[str], columns: Columns, *, checked: bool) -> None:
    """Refuse promptfoo's numbered columns, of which a task would be held to one at most."""
    if checked and not columns.expected and (further := next(filter(_NUMBERED.fullmatch, shape), None)):
        raise BadTask(
            f"{where} has promptfoo's column {quote(further)}, and a task has one expected value. "
            "To convert every assertion, run:",
            "hone init --from promptfooconfig.yaml",
        )


def _refuse_near_misses(name: str, wanted: dict[str, list[str]], present: list[str], of_criteria: list[str]) -> None:
    """Refuse a misspelt optional column, which would quietly undo a user's splits, groups or safety tags."""
    claimed = {
        fold(start) for each in (*wanted.values(), of_criteria) for column in each for start, _ in starts(column)
    }
    unclaimed = {fold(column): column for column in present if fold(column) not in claimed}
    for role in ("group", "tags", "split", "state"):
        if role in wanted and not locate(wanted[role][0], present):
            longer = [name for name in unclaimed if role == "state" and _FIRST_STATE.fullmatch(name)]
            for close in longer or difflib.get_close_matches(
                role, unclaimed, n=1, cutoff=0.9 if role == "state" else 0.8
            ):
                raise BadTask(
                    f'{name} has a column {quote(unclaimed[close])} but none named "{role}". '
                    f"To use it, name it in tasks.columns.{role}; otherwise give it a less similar name."
                )


def _draft(
    where: str,
    values: dict[str, Json],
    split: Split | None,
    check: Check | None,
    tree: Naming | None,
    criteria: Mapping[str, Json],
    *,
    conversation: bool,
) -> UnsplitTask:
    values["state"] = _state(values.get("state"))
    values |= {role: folder_of(role, values[role], tree) or None for role in _FILES if values[role] is not None}
    workspace = values["workspace"] or NOTHING
    encoded = {role: _encoded(role, value) for role, value in values.items() if value is not None}
    for role in ("input", "expected") if check else ("input",):
        if _word(values[role]) is None:
            raise ValueError(f"its {role} value is empty. Fill it in, or remove the row.")
    if check:
        check(values["expected"])
    task_id, group, named = _word(values["id"]), _word(values["group"]), _word(values["split"])
    if task_id and (len(task_id) > 253 or not task_id.isprintable()):
        raise ValueError("its id must be one printable line of at most 253 characters.")
    if named and named.casefold() not in _SPLITS:
        raise ValueError(f"{quote(named)} is not a split. Use train, validation or holdout.")
    tags = " ".join(map(as_text, values["tags"])) if isinstance(values["tags"], list) else _word(values["tags"]) or ""
    text = values["input"] if isinstance(values["input"], str) else encoded["input"].decode()
    return UnsplitTask(
        where=where,
        input=values["input"],
        expected=values["expected"],
        id=task_id,
        group=group and normalized(group),
        tags=_tags(tags) if tags else _NO_TAGS,
        split=_SPLITS[named.casefold()] if named else split,
        key=key_of(text, workspace),
        workspace=workspace,
        tests=values["tests"] or NOTHING,
        conversation=conversation,
        state=values["state"],
        criteria=criteria,
    )


def _tags(text: str) -> frozenset[str]:
    tags = frozenset(filter(None, (tag.rstrip(".")[:253] for tag in _TAG.findall(normalized(text)))))
    return tags | {SAFETY} if any(SAFETY in tag and not _NOT_SAFETY.search(tag) for tag in tags) else tags


def _word(value: Json) -> str | None:
    return None if value is None else as_text(value).strip() or None


def _encoded(role: str, value: Json) -> bytes:
    if isinstance(value, list | dict) and is_deeper(value, _DEPTH):
        raise ValueError(f"its {role} is nested more than {_DEPTH} deep. Write it as text.")
    try:
        encoded = value.encode() if isinstance(value, str) else canonical(value)
    except UnicodeEncodeError:
        raise ValueError(f"its {role} holds a lone surrogate, which is not text. Remove that character.") from None
    except (ValueError, TypeError):
        raise ValueError(
            f"its {role} is not plain JSON: it holds NaN, infinity or the like. Write it as text."
        ) from None
    if len(encoded) > limits.VALUE_BYTES:
        raise ValueError(f"its {role} has {len(encoded):,} bytes; the limit for one value is 1 MiB.")
    return encoded

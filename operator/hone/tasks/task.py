"""A task, and what is remembered of it beyond its run."""

import contextlib
import re
import unicodedata
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from typing import Literal, NamedTuple, Self

from pydantic_core import from_json

from hone.api.tasks import Split
from hone.tasks.conversations import Script
from hone.tasks.workspaces import Folder
from hone.wire.canonical import Json, canonical, fingerprint

SAFETY = "safety"
_OPTIONAL = ("workspace", "tests", "usual", "seen", "conversation", "criteria")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)"|\u201c([^\u201c\u201d]*)\u201d""")
# Shared by the many tasks that have none, and never changed. One each would take a third of their memory.
NOTHING: dict[str, Json] = {}

Side = Split | Literal["retired"]
"""A task's split. A retired task is out of the proof and the search, and runs only if it can block a change."""


@dataclass(frozen=True, slots=True)
class UnsplitTask:
    """A task that has no split or place in the order yet."""

    where: str
    input: Json
    expected: Json
    id: str | None
    group: str | None
    tags: frozenset[str]
    split: Split | None
    key: str
    """A hash of the input and the workspace, which ignores the input's letter case and spacing."""
    workspace: Folder = field(default_factory=lambda: NOTHING)
    tests: Folder = field(default_factory=lambda: NOTHING)
    conversation: bool = False
    state: Json = None
    criteria: Mapping[str, Json] = field(default_factory=lambda: NOTHING)

    @property
    def is_simulated(self) -> bool:
        return self.conversation and Script.of(self.input).user is not None


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    input: Json
    expected: Json
    tags: list[str]
    split: Side
    unit: str
    key: str
    workspace: Folder = field(default_factory=lambda: NOTHING)
    tests: Folder = field(default_factory=lambda: NOTHING)
    """The hidden tests, which only a scorer's sandbox gets."""
    usual: Side | None = None
    """In a run that measures tasks of every split, and so numbers them all as held back: its split in a search."""
    seen: bool = False
    """Whether a generator or a person had seen it, so that it cannot show a gain although it is measured."""
    conversation: bool = False
    """Whether its input is the script of a conversation, which the agent is never given."""
    state: Json = None
    """What the sidecars are reset to."""
    criteria: Mapping[str, Json] = field(default_factory=lambda: NOTHING)
    """The expected value of each criterion whose column it has filled, by the criterion's name."""

    @property
    def is_simulated(self) -> bool:
        return self.conversation and Script.of(self.input).user is not None

    @property
    def home(self) -> Side:
        """The split that it has outside this run."""
        return self.usual or self.split

    @property
    def is_open(self) -> bool:
        """Whether a change may have been written with this task in view."""
        return self.seen or self.split in ("train", "validation")

    def encode(self) -> str:
        fields = {name: value for name in self.__slots__ if (value := getattr(self, name)) or name not in _OPTIONAL}
        if self.state is None:
            del fields["state"]
        return canonical(fields).decode()

    @classmethod
    def decode(cls, line: str | bytes) -> Self:
        return cls(**from_json(line))


class Input(NamedTuple):
    """What is remembered of a task beyond its run: enough to know a near copy of it."""

    key: str
    form: str
    """What near copies are compared by. It is empty if only the key is known."""
    searched: bool
    """Whether it has been a training or validation task."""


class Seen(NamedTuple):
    """That a person has seen a task through Hone."""

    picked: bool
    """Whether they asked for it with `hone tasks`, and did not just get it with all of a run's held-back tasks."""
    base: str = ""
    """The baseline of the run in which they saw it. An evaluated profile has none, until it serves as one itself."""
    variant: str = ""
    """The digest of the variant whose result they read: the candidate, or what was evaluated."""
    score: float = 0.0
    luck: float = 1.0
    """The part of that variant's losses which its wins made up for."""
    share: float = 0.0
    """The part of that variant's losses which this task was."""


def unit_ends(tasks: Iterable[Task]) -> Sequence[int]:
    """Where the sealed order, which keeps a unit's tasks together, can be cut."""
    return array("i", accumulate(sum(1 for _ in members) for _, members in groupby(task.unit for task in tasks)))


def with_members(task: Task) -> Task:
    """Add the members of an expected list that is written as text, so that a quotation of any of them is found."""
    if not isinstance(cell := task.expected, str) or not (
        cell.lstrip().startswith("[") and cell.rstrip().endswith("]")
    ):
        return task
    members: Json = ["".join(each) for each in _QUOTED.findall(cell)]
    with contextlib.suppress(ValueError):
        members = from_json(cell, allow_inf_nan=False)
    return replace(task, expected=[cell, members])


def normalized(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def key_of(text: str, workspace: Folder) -> str:
    """Return a task's key. Stores count looks by it, and splits come from its hash, so it must never change."""
    return fingerprint(normalized(text), workspace) if workspace else fingerprint(normalized(text))

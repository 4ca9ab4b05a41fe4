"""Gives each task its split and its place in the sealed order. Neither depends on the order of the rows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hone.api.errors import BadTask
from hone.api.run import SplitCounts
from hone.api.tasks import Split, SplitPercent
from hone.tasks.near_copies import Kinship
from hone.tasks.similarity import Unions
from hone.tasks.task import SAFETY, Side, Task, UnsplitTask
from hone.wire.canonical import as_text, canonical, fingerprint

_ORDER: tuple[Side, ...] = ("holdout", "validation", "train", "retired")
_AS_DRAFTED = ("input", "expected", "key", "workspace", "tests", "conversation", "state", "criteria")


def arrange(
    drafts: Sequence[UnsplitTask],
    percent: SplitPercent,
    seed: int,
    looks: Mapping[str, int],
    max_looks: int | None,
    kin: Kinship,
    picked: Collection[str] = (),
) -> tuple[list[Task], SplitCounts]:
    """The tasks in sealed order: split by split, and within one a seeded shuffle of whole units.

    A key in `looks`, or a near copy of it, has been held back before, even if its count has started again.
    A key in `picked` has been opened by a person, and is retired from the holdout.
    """
    rules = _Rules(percent, all(draft.split != "validation" for draft in drafts), looks, kin)
    counts: Counter[str] = Counter()
    placed: list[tuple[Side, str, UnsplitTask]] = []
    aside: set[str] = set()
    for parts in _units(drafts, kin):
        unit, members, related, looked, side, kept = rules.place(parts)
        held = side == "holdout" or looked is not None
        if held:
            kept = rules.fit_to_hold_back(parts, kept, related)
        counts["overlap"] += len(members) - len(kept)
        distinct = _without_duplicates(kept)
        counts["duplicates"] += len(kept) - len(distinct)
        # A row that names an open split may have been moved there for what it showed.
        if (held or any(draft.split for draft in members)) and any(key in picked for key in related):
            aside.add(unit)
        if held and unit in aside:
            counts["seen"] += len(distinct)
            side = "retired"
        elif looked and max_looks and looked >= max_looks:
            counts["worn"] += len(distinct)
            side, distinct = "retired", [draft for draft in distinct if SAFETY in draft.tags]
        elif looked is not None and side != "holdout":
            counts["kept_back"] += len(distinct)
            side = "holdout"
        # A safety task is run whichever side its row left.
        running = {draft.key for draft in distinct if SAFETY in draft.tags}
        spared = [draft for draft in members if SAFETY in draft.tags and draft.key not in running]
        placed += [(side, unit, draft) for draft in distinct]
        placed += [("retired", unit, draft) for draft in _without_duplicates(spared)]
        counts[side] += len(distinct)
    placed.sort(key=lambda each: f"{_ORDER.index(each[0])}{fingerprint('order', seed, each[1])}")
    tasks = [replace(task, seen=True) if task.unit in aside else task for task in _named(placed)]
    return tasks, SplitCounts(**{name: counts[name] for name in SplitCounts.model_fields})


def pool(
    drafts: Sequence[UnsplitTask],
    percent: SplitPercent,
    seed: int,
    looks: Mapping[str, int],
    kin: Kinship,
    seen: Collection[str],
) -> tuple[list[Task], SplitCounts]:
    """Hold back every task for this run alone, each marked with its usual split and with whether it is seen."""
    rules = _Rules(percent, all(draft.split != "validation" for draft in drafts), looks, kin)
    placed: list[tuple[Side, str, UnsplitTask]] = []
    marks: dict[str, tuple[Side, bool]] = {}
    for each in map(rules.place, _units(drafts, kin)):
        placed += [("holdout", each.unit, draft) for draft in _without_duplicates(each.members)]
        marks[each.unit] = each.side if each.looked is None else "holdout", any(key in seen for key in each.related)
    placed.sort(key=lambda each: fingerprint("order", seed, each[1]))
    tasks = [replace(task, usual=marks[task.unit][0], seen=marks[task.unit][1]) for task in _named(placed)]
    counts = {"holdout": len(tasks), "duplicates": len(drafts) - len(tasks), "seen": sum(task.seen for task in tasks)}
    return tasks, SplitCounts(**{name: counts.get(name, 0) for name in SplitCounts.model_fields})


class _Placed(NamedTuple):
    unit: str
    members: list[UnsplitTask]
    related: set[str]
    """The keys of its rows and of their near copies."""
    looked: int | None
    """Its looks, or None if no run has held it back."""
    side: Side
    kept: list[UnsplitTask]
    """The rows that name no other split."""


@dataclass(frozen=True)
class _Rules:
    percent: SplitPercent
    feeds_validation: bool
    looks: Mapping[str, int]
    kin: Kinship

    def place(self, parts: Mapping[str, list[UnsplitTask]]) -> _Placed:
        # Copies add marks and greetings, so the shortest is the likeliest to be there in every run.
        unit = min(parts, key=lambda name: (len(parts) > 1 and min(len(as_text(d.input)) for d in parts[name]), name))
        members = [draft for part in parts.values() for draft in part]
        related = self.kin.with_copies(draft.key for draft in members)
        looked = max((self.looks[key] for key in related if key in self.looks), default=None)
        side, kept = self.side(unit, members)
        if looked is None and side == "holdout" and self.was_searched(members, related):
            side = "train"
        return _Placed(unit, members, related, looked, side, kept)

    def side(self, unit: str, members: list[UnsplitTask]) -> tuple[Side, list[UnsplitTask]]:
        """Return a unit's split, as its rows name it or else by its hash, and the rows that name no other split."""
        given = [_given(draft.split, unit, self.percent, self.feeds_validation) for draft in members]
        # What a user holds back in one row is held back for the whole unit.
        side = min([side for side in given if side] or [_hashed(unit, self.percent)], key=_ORDER.index)
        return side, [draft for draft, own in zip(members, given, strict=True) if own in (side, None)]

    def was_searched(self, members: list[UnsplitTask], related: set[str]) -> bool:
        """Whether an earlier search had the unit, which then cannot be proof, unless a row names its split."""
        return any(key in self.kin.searched for key in related) and not any(draft.split for draft in members)

    def fit_to_hold_back(
        self, parts: Mapping[str, list[UnsplitTask]], kept: list[UnsplitTask], related: set[str]
    ) -> list[UnsplitTask]:
        """Drop the rows that may have been trained on, which never follow their unit into the holdout.

        A look is counted for every near copy, also for one that was left out, so it never chooses among them.
        """
        if searched := {key for key in related if key in self.kin.searched}:
            held = [key for key in related if key in self.looks] + [d.key for d in kept if d.split == "holdout"]
            seen = searched | (self.kin.with_copies(searched) - self.kin.with_copies(held))
            kept = [draft for draft in kept if draft.split == "holdout" or draft.key not in seen]
        if len(parts) == 1:
            return kept
        # Alone, any other part is on an open side, where a run that this store does not know of may have had it.
        own = {draft.key for name, part in parts.items() if self.side(name, part)[0] == "holdout" for draft in part}
        return [draft for draft in kept if draft.key in own] or kept


def _units(drafts: Sequence[UnsplitTask], kin: Kinship) -> Iterator[dict[str, list[UnsplitTask]]]:
    """Each unit as its parts, which near copies join.

    Rows that share a group or an input, even through other rows, are one part, named for the least of those.
    """
    joined = Unions()
    for draft in drafts:
        if draft.group:
            joined.join(f"group:{draft.group}", f"input:{draft.key}")
    parts, copies = defaultdict(list), Unions()
    first: dict[str, str] = {}
    for draft in drafts:
        parts[name := fingerprint(joined.least(f"input:{draft.key}"))].append(draft)
        if draft.key in kin.family:
            copies.join(name, first.setdefault(kin.of(draft.key)[0], name))
    shared: dict[str, dict[str, list[UnsplitTask]]] = defaultdict(dict)
    for name in sorted(name for name in parts if copies.least(name) != name):
        shared[copies.least(name)][name] = parts.pop(name)
    return ({name: part, **shared.get(name, {})} for name, part in parts.items())


def _position(unit: str) -> float:
    return int(unit[:13], 16) / 16**13


def _hashed(unit: str, percent: SplitPercent) -> Side:
    point = 100 * _position(unit)
    return "train" if point < percent.train else "validation" if point < 100 - percent.holdout else "holdout"


def _given(split: Split | None, unit: str, percent: SplitPercent, feeds_validation: bool) -> Side | None:
    if split == "train" and feeds_validation:
        return "validation" if _position(unit) * (percent.train + percent.validation) > percent.train else "train"
    return split


def _without_duplicates(drafts: list[UnsplitTask]) -> list[UnsplitTask]:
    if len(drafts) < 2:
        return drafts
    distinct: dict[tuple[str, str, bytes], UnsplitTask] = {}

    def rest(draft: UnsplitTask) -> bytes:
        return canonical([draft.tests, draft.conversation, draft.state, draft.criteria])

    for draft in sorted(drafts, key=lambda d: (d.key, canonical([d.input, d.expected, d.id, d.tests]), rest(d))):
        identity = (draft.key, as_text(draft.expected).strip(), rest(draft))
        first = distinct.get(identity)
        distinct[identity] = replace(first, tags=first.tags | draft.tags) if first else draft
    return list(distinct.values())


def _named(placed: list[tuple[Side, str, UnsplitTask]]) -> list[Task]:
    tasks = []
    seen: dict[str, UnsplitTask] = {}
    sharing: Counter[str] = Counter()
    for side, unit, draft in placed:
        # The agent sees the id, so a made-up one says nothing of the answer or of the row's place in the file.
        sharing[draft.key] += 1
        task_id = draft.id or draft.key[:16] + (f"-{sharing[draft.key]}" if sharing[draft.key] > 1 else "")
        if task_id in seen:
            # The id is not quoted, since any column can be named as the id by someone who may not read it.
            raise BadTask(f"{seen[task_id].where} and {draft.where} have the same id. Make ids unique.")
        seen[task_id] = draft
        same = {name: getattr(draft, name) for name in _AS_DRAFTED}
        tasks.append(Task(id=task_id, tags=sorted(draft.tags), split=side, unit=unit, **same))
    return tasks

"""Gives each task its split and its place in the sealed order. Neither depends on the order of the rows.

A run may have a million rows, so each rule is applied to all at once. An array has one entry for each row, and what is
said of a unit stands at each of its rows.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hone.api.run import SplitCounts
from hone.api.tasks import SplitPercent
from hone.tasks.grouping import Mask, Numbers, Unions, among, any_of, firsts, ints, most_of, numbers_of
from hone.tasks.keys import Digests, digests, spelt
from hone.tasks.near_copies import Kinship
from hone.tasks.placement import Placement, Sides
from hone.tasks.task_table import HOLDOUT, RETIRED, TRAIN, UNNAMED, VALIDATION, TaskTable
from hone.wire.canonical import fingerprint

NEVER = -1
"""The looks of a key that no run has held back. One whose count has started again has 0."""


def arrange(
    rows: TaskTable,
    percent: SplitPercent,
    seed: int,
    looks: Numbers,
    max_looks: int | None,
    kin: Kinship,
    picked: Mask,
) -> tuple[Placement, SplitCounts]:
    """The tasks in sealed order: split by split, and within one a seeded shuffle of whole units.

    `looks` and `picked` say of each key of `kin` how often it has been held back, and whether a person has opened it,
    which retires it from the holdout. Both count for its near copies too.
    """
    placement, counts = _arranged(rows, _Units(rows, percent, looks, kin), seed, max_looks, picked)
    return placement.checked(), counts


def _arranged(
    rows: TaskTable, units: "_Units", seed: int, max_looks: int | None, picked: Mask
) -> tuple[Placement, SplitCounts]:
    side, looked, safety = units.side.copy(), units.looked, rows.safety
    held = (side == HOLDOUT) | (looked != NEVER)
    kept = np.where(held, units.fit_to_hold_back(), units.kept)
    lead = _leads(rows, kept)
    distinct, is_safety = _standing(lead, safety)
    # A row that names an open split may have been moved there for what it showed.
    aside = (held | any_of(units.unit, rows.names_split)) & units.related(picked)
    seen = held & aside
    worn = ~seen & (looked >= (max_looks or np.inf))
    kept_back = ~seen & ~worn & (looked != NEVER) & (side != HOLDOUT)
    side[seen | worn], side[kept_back] = RETIRED, HOLDOUT
    placed = distinct & (~worn | is_safety)
    counts = _counts(
        holdout=placed & (side == HOLDOUT),
        validation=placed & (side == VALIDATION),
        train=placed & (side == TRAIN),
        duplicates=kept & ~distinct,
        overlap=~kept,
        kept_back=distinct & kept_back,
        worn=distinct & worn,
        seen=distinct & seen,
    )
    del held, kept, seen, worn, kept_back
    # A safety task is run whichever side its row left.
    spared = safety & ~any_of(rows.key, placed & is_safety)
    lead[spared], side[spared] = _leads(rows, spared)[spared], RETIRED
    distinct, is_safety = _standing(lead, safety)
    order = units.shuffled(numbers_of(placed | (spared & distinct)), seed, side, spared)
    fields = {"key": units.key, "unit": units.unit, "side": side, "seen": aside, "safety": is_safety}
    return Placement.of(rows, lead, units.names, order, **fields), counts


def pool(
    rows: TaskTable, percent: SplitPercent, seed: int, looks: Numbers, kin: Kinship, seen: Mask
) -> tuple[Placement, SplitCounts]:
    """Hold back every task for this run alone, each marked with its usual split and with whether it is seen."""
    placement, counts = _pooled(rows, _Units(rows, percent, looks, kin), seed, seen)
    return placement.checked(), counts


def _pooled(rows: TaskTable, units: "_Units", seed: int, seen: Mask) -> tuple[Placement, SplitCounts]:
    nobody = np.zeros(len(rows), bool)
    lead, side, seen = _leads(rows, ~nobody), np.full(len(rows), HOLDOUT, np.int8), units.related(seen)
    distinct, is_safety = _standing(lead, rows.safety)
    usual: Sides = np.where(units.looked == NEVER, units.side, side)
    order = units.shuffled(numbers_of(distinct), seed, side, nobody)
    counts = _counts(holdout=distinct, duplicates=~distinct, seen=distinct & seen)
    placement = Placement.of(
        rows,
        lead,
        units.names,
        order,
        key=units.key,
        unit=units.unit,
        side=side,
        usual=usual,
        seen=seen,
        safety=is_safety,
    )
    return placement, counts


def _counts(**rows: Mask) -> SplitCounts:
    return SplitCounts(**{name: int(rows[name].sum()) if name in rows else 0 for name in SplitCounts.model_fields})


class _Split(NamedTuple):
    side: Sides
    kept: Mask
    """Whether the row names no other split."""


class _Units:
    """The rows' units. Rows that share a group or an input, even through other rows, are a part; copies join parts."""

    def __init__(self, rows: TaskTable, percent: SplitPercent, looks: Numbers, kin: Kinship) -> None:
        self._rows, self._percent, self._kin, self._looks = rows, percent, kin, looks
        self.key = kin.of(rows)
        part, self.unit, groups = _joined(rows, kin.family[self.key])
        self.names = _part_names(rows, part, groups)
        self._held_alone = self._split(part).side == HOLDOUT
        # Copies add marks and greetings, so the shortest is the likeliest to be there in every run.
        several = numbers_of(any_of(self.unit, part != self.unit))
        several = several[np.lexsort((self.names[several], rows.length[several], self.unit[several]))]
        self.names[several] = self.names[several[firsts(self.unit[several])]]
        self.looked: Numbers = most_of(self.unit, most_of(kin.family, looks)[self.key])
        self.side, self.kept = self._split(self.unit)
        # What an earlier search had cannot be proof, unless a row names its split.
        searched = self.related(kin.searched) & ~any_of(self.unit, rows.names_split)
        self.side[(self.looked == NEVER) & (self.side == HOLDOUT) & searched] = TRAIN

    def related(self, keys: Mask) -> Mask:
        """Say whether one of the keys is that of a row of the unit, or of a near copy."""
        return any_of(self.unit, self._kin.with_copies(keys)[self.key])

    def _split(self, together: Numbers) -> _Split:
        """Return the split of the rows that go together, as they name it or else by the hash of their name."""
        percent, given, position = self._percent, self._rows.split.copy(), _positions(self.names)
        if not (given == VALIDATION).any():
            given[(given == TRAIN) & (position * (percent.train + percent.validation) > percent.train)] = VALIDATION
        position *= 100
        side = np.full(len(given), HOLDOUT, np.int8)
        side[position < 100 - percent.holdout] = VALIDATION
        side[position < percent.train] = TRAIN
        # What a user holds back in one row is held back for the whole unit.
        named = -most_of(together, -given)
        side = np.where(named == UNNAMED, side, named)
        return _Split(side, (given == side) | (given == UNNAMED))

    def fit_to_hold_back(self) -> Mask:
        """Drop the rows that may have been trained on, which never follow their unit into the holdout.

        A look is counted for every near copy, also for one that was left out, so it never chooses among them.
        """
        kin, insists = self._kin, self._rows.split == HOLDOUT
        held = (self._looks != NEVER) | kin.among(self.key[self.kept & insists])
        seen = kin.searched | (kin.with_copies(kin.searched) & ~kin.with_copies(held))
        kept = self.kept & (insists | ~seen[self.key])
        # Alone, any other part is on an open side, where a run that this store does not know of may have had it.
        own = kept & self._held_alone
        fit: Mask = own | (kept & ~any_of(self.unit, own))
        return fit

    def shuffled(self, placed: Numbers, seed: int, side: Sides, last: Mask) -> Numbers:
        """Put the rows in the sealed order. Within a unit, they go by their content, with those in `last` last."""
        placed = placed[np.lexsort((self._rows.rank[placed], self.key[placed], last[placed]))]
        lots = digests((fingerprint("order", seed, name) for name in spelt(self.names, placed)), len(placed))
        shuffle = np.argsort(lots, kind="stable")
        del lots
        placed = placed[shuffle]
        return placed[np.argsort(side[placed], kind="stable")]


def _joined(rows: TaskTable, family: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Return the first row of each row's part, and that of its unit, and one row of each group."""
    joined, every = Unions(len(rows)), np.arange(len(rows), dtype=np.int32)
    grouped = numbers_of(rows.group >= 0)
    groups = grouped[firsts(rows.group[grouped])]
    joined.join_each(every, firsts(rows.key))
    joined.join_each(grouped, groups)
    part = joined.least()
    joined.join_each(every, firsts(family))
    return part, joined.least(), grouped[groups == grouped]


def _part_names(rows: TaskTable, part: Numbers, groups: Numbers) -> Digests:
    """Name each row's part for the least of its groups, or else for its input. `groups` has one row of each group."""
    groups, heads = groups[np.argsort(part[groups])], numbers_of(part == np.arange(len(rows), dtype=np.int32))
    parts = groupby(zip(ints(part[groups]), rows.at(groups), strict=True), lambda each: each[0])
    least = (min(row.group or "" for _, row in members) for _, members in parts)
    leading = zip(spelt(rows.keys.digests, rows.key[heads]), ints(among(part[groups], len(rows))[heads]), strict=True)
    named = (fingerprint(f"group:{next(least)}" if has_group else f"input:{key}") for key, has_group in leading)
    names = digests(named, len(heads))
    return names if len(heads) == len(rows) else names[heads.searchsorted(part)]


def _positions(names: Digests) -> NDArray[np.float64]:
    """Read the first 13 hexadecimal digits of each name as a fraction."""
    digits: NDArray[np.uint64] = names.view(">u8")[::2] >> 12
    return digits / 16**13


def _leads(rows: TaskTable, chosen: Mask) -> Numbers:
    """Return, for each chosen row, the one that stands for it and its chosen duplicates, and -1 for the others."""
    lead, members = np.arange(len(rows), dtype=np.int32), numbers_of(chosen & rows.is_repeated)
    lead[~chosen] = -1
    members = members[np.argsort(rows.rank[members], kind="stable")]
    lead[members] = members[firsts(rows.original[members])]
    return lead


def _standing(lead: Numbers, safety: Mask) -> tuple[Mask, Mask]:
    """Say which rows stand for themselves, and which have the safety tag once those of their duplicates are added."""
    return lead == np.arange(len(lead), dtype=np.int32), any_of(lead + 1, safety & (lead >= 0))

"""What one profile did in one phase, as columns of numbers that are read from its receipts."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hone.api.trajectory import Trajectory
from hone.measure.arrays import Flags, Floats, among, row_means, total
from hone.measure.receipts import NOISE_REPEATS, Receipt, Step
from hone.measure.table import Tasks
from hone.wire.sandbox import Network

_STOPPED = ("limit", "unmetered", "broken", "uncollected", "user")
_NO_TASK = 2**31 - 1
_AT_ONCE = 256
_VALUES_AT_ONCE = 2**17

Column = str | tuple[Literal["criterion", "marked", "trajectory"], str]
"""A field of an Attempt; a criterion's score, or that it marked the attempt at all; or a count of a trajectory."""


class Attempt(NamedTuple):
    score: float | None
    latency: float | None = None
    tokens: float | None = None
    cost: float | None = None
    first_token: float | None = None
    stopped: Literal[True] | None = None
    """Whether it has no score because it was stopped on its way, so that it would have used more than it did."""
    trajectory: Trajectory | None = None
    untraced: str | None = None
    criteria: Mapping[str, float | None] | None = None

    @classmethod
    def of(cls, receipt: Receipt) -> "Attempt":
        used, tokens, cost = receipt.usage, None, None
        if used and not used.unreported:
            tokens, cost = used.tokens.total, None if used.usd is None or used.with_fees else float(used.usd)
        first_token = used.first_token_ms if used else None
        stopped = receipt.score is None and receipt.failure is not None and receipt.failure.kind in _STOPPED
        marks = {name: mark.score for name, mark in receipt.criteria.items()} or None
        traced = receipt.trajectory, receipt.untraced
        return cls(receipt.score, receipt.latency_ms, tokens, cost, first_token, stopped or None, *traced, marks)


_NUMERIC = Attempt._fields[: Attempt._fields.index("trajectory")]


class Arm:
    """Its tasks are known by their numbers, so it answers only for tasks of the table that it was read with."""

    def __init__(self) -> None:
        self._trials: NDArray[np.int64] = np.empty(0, np.int64)
        """The repeat and the task of each attempt as one number, in ascending order."""
        self._columns: dict[Column, NDArray[Any]] = {}
        """The attempts' values, with NaN for what is not known. A column that would hold nothing else is left out."""
        self._failures: dict[str, array[int]] = {}
        self.untraced: dict[str, int] = {}
        """The numbers that stand for the reasons in the column of this name."""
        self.images: set[str | None] = set()
        self.networks: set[Network] = set()
        self.reused = 0
        self.withheld: set[str] = set()
        self.with_fees = self.with_tools = False
        self.criteria: dict[str, None] = {}
        """The names of the criteria, in the order met."""

    @classmethod
    def of(cls, attempts: Iterable[tuple[int, int, Attempt]]) -> "Arm":
        """Build an arm from attempts, each after its task's number and its repeat."""
        tally = _Tally()
        for each in attempts:
            tally.put(*each)
        return tally.finished()

    def by(self, criterion: str) -> "Arm":
        """Return the arm with a criterion's scores in place of the scorer's."""
        arm, names = Arm(), {"score": ("criterion", criterion), "marked": ("marked", criterion)}
        arm._trials = self._trials
        arm._columns = {new: self._columns[old] for new, old in names.items() if old in self._columns}
        return arm

    def renumbered(self, old: Tasks, new: Tasks) -> "Arm":
        """Return the attempts at the `old` tasks as if they were at the `new` ones, which may be of another table."""
        order, numbers = old.numbers.argsort(), (self._trials & 0xFFFFFFFF).astype(np.int32)
        kept = np.flatnonzero(among(numbers, old.numbers[order]))
        moved = new.numbers[order][old.numbers[order].searchsorted(numbers[kept])]
        trials = self._trials[kept] - numbers[kept] + moved
        arm, kept = copy(self), kept[trials.argsort()]
        arm._trials, arm._failures = np.sort(trials), {}
        arm._columns = {name: values[kept] for name, values in self._columns.items()}
        return arm

    def _rows(self, tasks: Tasks, repeat: int) -> tuple[NDArray[np.intp], Flags]:
        wanted = tasks.numbers + np.int64(repeat << 32)
        rows = self._trials.searchsorted(wanted)
        return rows, self._trials.take(rows, mode="clip") == wanted

    def ran(self, tasks: Tasks, repeat: int) -> Flags:
        """Tell which tasks have had an attempt in this repeat, with a score or without."""
        return self._rows(tasks, repeat)[1] if len(self._trials) else np.zeros(len(tasks), np.bool_)

    def has(self, column: Column) -> bool:
        return column in self._columns

    def values(self, column: Column, tasks: Tasks, repeats: Sequence[int]) -> Floats:
        """Return a row for each task with a value for each repeat, which is NaN if it is not known."""
        found = np.full((len(tasks), len(repeats)), np.nan)
        for place, repeat in enumerate(repeats if column in self._columns else ()):
            for part in _parts(tasks, [repeat]):
                rows, ran = self._rows(tasks[part], repeat)
                np.copyto(found[part, place], self._columns[column].take(rows, mode="clip"), where=ran)
        return found

    def known(self, column: Column, tasks: Tasks, repeats: Sequence[int]) -> Flags:
        """Tell which of `values` are known."""
        found = np.zeros((len(tasks), len(repeats)), np.bool_)
        for part in _parts(tasks, repeats) if column in self._columns else ():
            found[part] = ~np.isnan(self.values(column, tasks[part], repeats))
        return found

    def complete(self, tasks: Tasks, repeats: Sequence[int]) -> Flags:
        return np.asarray(self.known("score", tasks, repeats).all(axis=1))

    def mean(self, tasks: Tasks, repeats: Sequence[int], missing: float) -> Floats:
        means = np.empty(len(tasks))
        for part in _parts(tasks, repeats):
            scores = self.values("score", tasks[part], repeats)
            scores[np.isnan(scores)] = missing
            means[part] = row_means(scores)
        return means

    @property
    def ever_fell_short(self) -> bool:
        """Whether any attempt scored less than 1."""
        return self.has("score") and bool((self._columns["score"] < 1).any())

    def failures(self, tasks: Tasks) -> dict[str, int]:
        """Count the attempts at these tasks that failed, by the kind of failure."""
        ascending = np.sort(tasks.numbers)
        counts = {kind: total(among(np.asarray(failed), ascending)) for kind, failed in self._failures.items()}
        return {kind: counts[kind] for kind in sorted(counts) if counts[kind]}

    def failures_by_task(self, tasks: Tasks) -> dict[str, NDArray[np.intp]]:
        """Count, for each kind of failure, each task's attempts that met it."""
        failed = {kind: np.asarray(numbers) for kind, numbers in self._failures.items()}
        return {
            kind: numbers.searchsorted(tasks.numbers, "right") - numbers.searchsorted(tasks.numbers)
            for kind, numbers in failed.items()
        }


def _parts(tasks: Tasks, repeats: Sequence[int]) -> Iterator[slice]:
    """Cut the tasks into parts, so that what is worked out on the way stays small."""
    step = _VALUES_AT_ONCE // max(1, len(repeats))
    return (slice(start, start + step) for start in range(0, len(tasks), step))


class _Tally:
    """An arm that is still being read."""

    def __init__(self) -> None:
        self._arm = Arm()
        self._trials = array("q")
        self._waiting: list[Attempt] = []
        self._pieces: dict[Column, list[tuple[int, NDArray[Any]]]] = defaultdict(list)

    def add(self, number: int, receipt: Receipt) -> None:
        arm = self._arm
        self.put(number, receipt.repeat, Attempt.of(receipt))
        # An attempt without a score is not compared, and its pod may have gone before its image was known.
        if receipt.score is not None:
            arm.images.add(receipt.image)
        arm.networks.add(receipt.network)
        if receipt.usage:
            arm.withheld.update(receipt.usage.withheld)
            arm.with_fees |= receipt.usage.with_fees > 0
            arm.with_tools |= receipt.usage.with_tools > 0
        arm.reused += receipt.reused is not None
        # The baseline has more of those repeats, and would seem to fail more often than the candidate.
        if receipt.failure and receipt.repeat not in NOISE_REPEATS:
            arm._failures.setdefault(receipt.failure.kind, array("i")).append(number)

    def put(self, number: int, repeat: int, attempt: Attempt) -> None:
        self._trials.append((repeat << 32) + number)
        self._waiting.append(attempt)
        if len(self._waiting) == _AT_ONCE:
            self._pack()

    def _pack(self) -> None:
        waiting, self._waiting = self._waiting, []
        columns: dict[Column, list[Any]] = defaultdict(lambda: [None] * len(waiting))
        columns.update(zip(_NUMERIC, map(list, zip(*waiting, strict=True)), strict=False))
        for row, attempt in enumerate(waiting):
            if attempt.trajectory:
                columns["trajectory"][row] = True
                for name, value in _counts(attempt.trajectory).items():
                    columns["trajectory", name][row] = value
            if attempt.untraced:
                columns["untraced"][row] = self._arm.untraced.setdefault(attempt.untraced, len(self._arm.untraced))
            for name, score in attempt.criteria.items() if attempt.criteria else ():
                self._arm.criteria[name] = None
                columns["criterion", name][row], columns["marked", name][row] = score, True
        for column, values in columns.items():
            if values.count(None) < len(values):
                self._pieces[column].append((len(self._trials) - len(waiting), _narrowed(np.array(values, np.float64))))

    def finished(self) -> Arm:
        self._pack()
        arm, trials = self._arm, np.asarray(self._trials)
        order = trials.argsort(kind="stable")
        trials = trials[order]
        # A trial is retried only until it has a score, so its last receipt is the one that counts.
        last = np.ones(len(trials), np.bool_)
        last[:-1] = trials[1:] != trials[:-1]
        arm._trials, order = (trials, order) if last.all() else (trials[last], order[last])
        while self._pieces:
            column, pieces = self._pieces.popitem()
            values = np.full(len(trials), np.nan, np.result_type(*{piece.dtype for _, piece in pieces}))
            for start, piece in pieces:
                values[start : start + len(piece)] = piece
            arm._columns[column] = values[order]
        for failed in arm._failures.values():
            np.asarray(failed).sort()
        return arm


def _narrowed(values: Floats) -> NDArray[Any]:
    """Keep the values in a quarter of the memory if that changes none of them, as with passes and fails."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float16)
    return narrow if ((narrow == values) | np.isnan(values)).all() else values


def _counts(trajectory: Trajectory) -> dict[str, int]:
    """Return the trajectory's counts by name, leaving out those that were not recorded."""
    figures = dict(trajectory) | {"revisits": sum(trajectory.revisits.values())}
    if trajectory.gross_mutation_bytes is None:
        # With no editing tool in sight, files may still have been changed through a shell.
        del figures["edits"], figures["revisits"]
    return {name: value for name, value in figures.items() if isinstance(value, int)}


Arms = defaultdict[tuple[Step, str], Arm]
"""The arms of a run, by phase and profile digest."""


def tally(receipts: Iterable[Receipt], tasks: Tasks) -> Arms:
    """Read receipts into arms. A receipt of a task that the table lacks counts for none of its tasks."""
    tallies: dict[tuple[Step, str], _Tally] = defaultdict(_Tally)
    for receipt in receipts:
        number = tasks.number_of(receipt.task)
        tallies[receipt.phase, receipt.profile].add(_NO_TASK if number is None else number, receipt)
    return defaultdict(Arm, {name: tallies.pop(name).finished() for name in list(tallies)})

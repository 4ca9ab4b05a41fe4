"""Tells which tasks a person may read at no cost, and keeps the others out of those tasks' stderr."""

import asyncio
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from hone.engine.runtime.run import Run
from hone.measure.arrays import Flags
from hone.measure.text_index import TextIndex
from hone.observe.diagnosis import Withhold
from hone.observe.heldback import repeats_held_back, screened
from hone.tasks.stored import StoredTasks
from hone.tasks.task import Task

WITHHELD = "[Lines that quote a task that has not been seen were left out.]"
_AT_ONCE = 2000


@dataclass(frozen=True)
class Closed(Container[str]):
    """The ids of the tasks that have not been seen."""

    ids: TextIndex
    flags: Flags
    """Whether each task is among them, by its number."""

    def __contains__(self, name: object) -> bool:
        return (number := self.ids.find(str(name))) is not None and bool(self.flags[number])


def is_held_back(run: Run, number: int, task: Task) -> bool:
    """Whether a search would hold the task back, or this run took it as proof."""
    return task.home == "holdout" or (run.manifest.proves and number in run.manifest.holdout and not task.seen)


async def unseen(run: Run) -> Closed:
    """Find the run's tasks that neither a person nor a generator has seen."""
    numbered, ids, flags = enumerate(run.tasks()), TextIndex(), bytearray()

    def more() -> list[tuple[str, str, bool]]:
        return [(task.id, task.key, is_held_back(run, number, task)) for number, task in islice(numbered, _AT_ONCE)]

    while tasks := await asyncio.to_thread(more):
        keys = {key for _, key, _ in tasks}
        read, searched = run.store.looks.seen(keys), run.store.looks.searched(keys)
        for name, key, held_back in tasks:
            ids.add(name)
            # A row can insist on being held back although an earlier search had it, and is then still used as proof.
            flags.append(key not in read and (held_back or key not in searched))
    return Closed(ids, np.frombuffer(flags, np.bool_))


def screen(run: Run, closed: Closed) -> Callable[[str], str]:
    """Build what takes the lines that quote the closed tasks out of stderr. A server has one stderr for all its tasks.

    It is slow for the first text, and thread-safe.
    """

    def decode(line: str) -> Task:
        task = Task.decode(line)
        return replace(task, split="holdout" if task.id in closed else "train")

    @cache
    def repeats() -> Withhold:
        return repeats_held_back(StoredTasks(run.store.tasks, range(len(closed.flags)), decode))

    shared = closed.flags.any() and any(agent.http for agent in run.manifest.agents)
    return lambda text: screened(text, repeats(), WITHHELD) if shared and text.strip() else text

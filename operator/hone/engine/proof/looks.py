"""Counts the looks at held-back tasks. Each further look is held to a stricter level, until a change is applied."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, compress, islice

import numpy as np

from hone.api.errors import count
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.run import Damaged, Run
from hone.measure.manifest import Manifest, Opened
from hone.measure.power import least_units
from hone.ports.store import Looks
from hone.tasks.grouping import Mask, Numbers, ints
from hone.tasks.keys import Keys, digests
from hone.tasks.near_copies import Kinship, kinship
from hone.tasks.placement import Placement
from hone.tasks.splits import NEVER
from hone.tasks.task import Seen
from hone.tasks.task_table import TaskTable

COPIES = "copies"
"""The kind of document that lists the keys of a run's held-back tasks' near copies, which share their looks."""
FREE = "free"
"""The kind of document that lists the keys which a run's look leaves free for a later search."""
_SETTLED = "settled"
# So many keys of a comparison are kept, to know its tasks again in a set that has grown or shrunk.
_SAMPLE = 32


@dataclass(frozen=True)
class History:
    """What the namespace's earlier runs mean for the rows of a new one. Each array is over the keys of `kin`."""

    kin: Kinship
    looks: Numbers
    """How many looks count for the target, or NEVER."""
    free: Mask
    """Whether it has had looks, none of which held it back."""
    suspects: Mask
    """Whether it is a safety task that has stopped a change to the target."""
    seen: Mask
    picked: Mapping[str, Seen]
    """What a person saw of the tasks that they picked out."""

    @property
    def held_back(self) -> Numbers:
        return np.where(self.free, NEVER, self.looks)

    def without_looks(self) -> "History":
        return replace(self, looks=np.full_like(self.looks, NEVER))

    def opened(self, base: str, tasks: Placement) -> dict[str, Opened]:
        """Return, by id, how the tasks went when a person picked them out to read about a change to this baseline."""
        kin = self.kin
        keys = sorted(key for key, each in self.picked.items() if each.base in ("", base) and each.variant != base)
        numbers = kin.keys.numbers(digests(keys))
        read = dict(zip(ints(kin.family[numbers]), map(self.picked.__getitem__, keys), strict=True))
        tasks = tasks.only(tasks.seen & kin.with_copies(kin.among(numbers))[tasks.key])
        return {
            task.id: Opened(score=each.score, luck=each.luck, share=each.share)
            for task, each in zip(tasks.tasks(), map(read.__getitem__, ints(kin.family[tasks.key])), strict=True)
        }

    def look(self, held: Mask) -> int:
        """Which look a run would be. The most used task decides, so adding fresh ones to worn ones gains nothing."""
        return 1 + int(self.looks[self.kin.with_copies(held)].max(initial=0))


def history(looks: Looks, target_uid: str, rows: TaskTable) -> History:
    """Read what the tenant's earlier runs mean for these rows. It is slow, and safe in a thread."""
    kin = kinship(rows, looks.inputs())
    counts, picked = np.full(len(kin.keys), NEVER, np.int32), dict[str, Seen]()
    free, seen, start = np.zeros(len(kin.keys), bool), np.zeros(len(kin.keys), bool), 0
    for batch in kin.keys.batches():
        span, start = slice(start, start + len(batch)), start + len(batch)
        if counted := looks.counted(batch, target_uid):
            spared = looks.free(counted)
            counts[span], free[span] = [counted.get(key, NEVER) for key in batch], [key in spared for key in batch]
        if read := looks.seen(batch):
            seen[span] = [key in read for key in batch]
            picked |= {key: each for key, each in read.items() if each.picked}
    return History(kin, counts, free, kin.keys.mask(looks.suspects(target_uid)), seen, picked)


def level(manifest: Manifest, look: int) -> float:
    """The chance of error of that look's two-sided interval."""
    return round(1 - manifest.at_look(look).gates.confidence, 12)


def stricter(manifest: Manifest, look: int) -> str:
    return f"This is look {look:,} at these held-back tasks, which is held to the level {level(manifest, look):.2g}"


def refusal(manifest: Manifest, look: int, units: int) -> str | None:
    """Return why a run may no longer take this look, now that other runs have taken earlier ones, or None."""
    meanwhile = f"Other runs have meanwhile measured these held-back tasks {count(look - 1, 'time')}"
    if manifest.gates.max_looks is not None and look > manifest.gates.max_looks:
        return f"{meanwhile} (gates.maxLooks). Add fresh tasks."
    if look > 1 and units < (least := least_units(manifest.method, manifest.at_look(look).easiest_gates)):
        needs = f"A verdict then needs at least {least} independent held-back tasks, and there are {units}"
        return f"{meanwhile}. {stricter(manifest, look)}. {needs}. Use fresh tasks."
    return None


def with_copies(run: Run, held: Iterable[str]) -> Keys:
    """The keys under which a look at the run's held-back tasks is counted."""
    return Keys(held) | Keys.from_json(run.store.document(COPIES, "") or "")


def next_look(run: Run, held: Keys) -> int:
    """Say which look the run would now take, by the keys from `with_copies`."""
    counts = (run.store.looks.counted(batch, run.manifest.target.uid) for batch in held.batches())
    return 1 + max((max(each.values(), default=0) for each in counts), default=0)


def take(run: Run, held: Keys) -> None:
    """Count a look at the run's held-back tasks, by the keys from `with_copies`. Call it in a synced transaction."""
    free = Keys.from_json(run.store.document(FREE, "") or "")
    for batch in held.batches():
        run.store.looks.count(batch, list(compress(batch, free.numbers(digests(batch)) >= 0)))


def note_profiles(run: Run, keys: Iterable[str]) -> None:
    """Remember the profiles of a run that takes no look, in case one is proposed later. Call it in a transaction."""
    manifest = run.manifest
    other = manifest.compares.profile if manifest.compares else manifest.base_digest
    # Luck on a task that was picked out can never count, so trying a fix on such a task is free.
    if not manifest.replays and (sample := list(islice(_unpicked(run.store.looks, Keys(keys)), _SAMPLE))):
        run.store.looks.compare(manifest.base_digest, other, sample)


def _unpicked(looks: Looks, keys: Keys) -> Iterator[str]:
    for batch in keys.batches():
        seen = looks.seen(batch)
        yield from (key for key in batch if not (key in seen and seen[key].picked))


def rivals(looks: Looks, base: str, candidate: str, held: Collection[str]) -> int:
    """Count the profiles that were measured on these tasks before this one was, or 0 if it never was.

    Evaluations and comparisons take no look, but the best of many is partly the luckiest. So whichever of them is put
    up for proof counts those before it as looks of its own, back to when the baseline was first measured.
    """
    pairs = (pair for pair, sample in looks.compared() if any(key in held for key in sample))
    tried = list(dict.fromkeys(chain.from_iterable(pairs)))
    before = tried[: tried.index(candidate)] if candidate in tried else []
    return before[::-1].index(base) if base in before else len(before)


async def held_keys(run: Run) -> Keys:
    """Return the keys of the run's held-back tasks and their near copies. Raises Damaged."""
    numbers = run.manifest.holdout
    return with_copies(run, await in_thread(run, Keys, (task.key for task in run.tasks(numbers))))


async def start_again(run: Run | None) -> None:
    """Reset the count of looks for the run's own target, once, when the run's change has been applied."""
    # The write is made, so damage must not stop its record. The count then stays, which is only stricter.
    with contextlib.suppress(Damaged):
        if run and not run.store.document(_SETTLED, ""):
            held = await held_keys(run)
            # The run's state is left alone, so this needs no claim on it.
            with run.store.transaction(synced=True):
                for batch in held.batches():
                    run.store.looks.settle(batch, run.manifest.target.uid)
                run.store.put_document(_SETTLED, "", "true")

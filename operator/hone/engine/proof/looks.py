"""Counts the looks at held-back tasks. Each further look is held to a stricter level, until a change is applied."""

import asyncio
import contextlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hone.api.errors import count
from hone.engine.runtime.memory import CompressedLines, gc_paused
from hone.engine.runtime.run import Damaged, Run
from hone.measure.manifest import Manifest
from hone.measure.power import least_units
from hone.ports.store import Store
from hone.tasks.near_copies import Kinship, forms_of, kinship
from hone.tasks.task import Input, Task, UnsplitTask

COPIES = "copies"
"""The kind of document that lists the keys of a run's held-back tasks' near copies, which share their looks."""
_SETTLED = "settled"


@dataclass(frozen=True)
class History:
    """What the namespace's earlier runs mean for the rows of a new one."""

    kin: Kinship
    forms: CompressedLines
    """Lines of a key, a space and its form."""
    looks: Mapping[str, int]
    suspects: Collection[str]
    """The keys of safety tasks that have stopped a change to the target."""

    def look(self, held: Iterable[str]) -> int:
        """Which look a run would be. The most used task decides, so adding fresh ones to worn ones gains nothing."""
        return 1 + max((self.looks.get(key, 0) for key in self.kin.with_copies(held)), default=0)

    def inputs(self, searched: Collection[str]) -> Iterator[Input]:
        return (Input(key, form, key in searched) for key, form in (line.split(" ", 1) for line in self.forms))


async def history(tenant: str, target_uid: str, rows: Sequence[UnsplitTask], store: Store) -> History:
    @gc_paused()
    def related() -> tuple[Kinship, CompressedLines]:
        forms = forms_of(rows)
        return kinship(rows, forms, store.looks(tenant).inputs()), CompressedLines(map(" ".join, forms.items()))

    kin, forms = await asyncio.to_thread(related)
    looks, keys = store.looks(tenant), kin.with_copies(row.key for row in rows)
    return History(kin, forms, looks.counted(keys, target_uid), looks.suspects(target_uid))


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
    if look > 1 and units < (least := least_units(manifest.method, manifest.at_look(look).quality_gates)):
        needs = f"A verdict then needs at least {least} independent held-back tasks, and there are {units}"
        return f"{meanwhile}. {stricter(manifest, look)}. {needs}. Use fresh tasks."
    return None


def with_copies(run: Run, held: Iterable[str]) -> set[str]:
    """The keys under which a look at the run's held-back tasks is counted."""
    return {*held, *json.loads(run.store.document(COPIES, "") or "[]")}


async def held_keys(run: Run) -> set[str]:
    """Return the keys of the run's held-back tasks and their near copies. Raises Damaged."""
    numbers = run.manifest.holdout
    return with_copies(run, await asyncio.to_thread(lambda: [Task.decode(t).key for t in run.store.tasks(numbers)]))


async def start_again(run: Run | None) -> None:
    """Reset the count of looks for the run's own target, once, when the run's change has been applied."""
    # The write is made, so damage must not stop its record. The count then stays, which is only stricter.
    with contextlib.suppress(Damaged):
        if run and not run.store.document(_SETTLED, ""):
            held = await held_keys(run)
            with run.transaction(synced=True):
                run.store.looks.settle(held, run.manifest.target.uid)
                run.store.put_document(_SETTLED, "", "true")

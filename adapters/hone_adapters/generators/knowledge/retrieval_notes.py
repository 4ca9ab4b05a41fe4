"""Tells a reviewer what a candidate does to retrieval, and whose retrieval that is."""

import contextlib
from collections.abc import Sequence

from hone.api.errors import BadInput, count
from hone.ports.adapters import NoAllowance, Search
from hone.wire.generator import ChangeSet, Observation, TrainingTask
from hone_adapters.formats.knowledge import Passage
from hone_adapters.generators.knowledge.retrieval import Ranked, Sources, by_agent, by_bm25, figures, wanted


class RetrievalNotes:
    def __init__(
        self,
        search: Search,
        tasks: Sequence[TrainingTask],
        observed: Sequence[Observation],
        held: Sequence[Passage],
        sources: Sources,
        top: int,
        spare: int | None,
    ) -> None:
        """Take the baseline's `observed` and `held`. `spare` is the executions that it may use; None is any."""
        self._search, self._held, self._sources, self._top, self._spare = search, held, sources, top, spare
        self._tasks = [task for task in tasks if wanted(task)]
        self._reported = by_agent(observed, held)

    async def on(self, changes: ChangeSet, held: Sequence[Passage]) -> str:
        if not self._tasks:
            return "Retrieval was not measured: no training task that was run has a tag source:NAME."
        why = "which the agent does not report"
        if asked := [task["id"] for task in self._tasks if task["id"] in self._reported]:
            why = "which could not be measured with this candidate"
            if after := await self._run(asked, changes, held):
                return self._sentence("The agent's own retrieval, as it reports it", self._reported, after)
        before, after = (by_bm25(self._tasks, each, self._top) for each in (self._held, held))
        return self._sentence(f"Hone's BM25 over the profile (not the agent's retrieval, {why})", before, after)

    async def _run(self, tasks: list[str], changes: ChangeSet, held: Sequence[Passage]) -> Ranked:
        if self._spare is not None:
            tasks = tasks[: max(0, self._spare)]
            self._spare -= len(tasks)
        # A change that a gate refuses is still submitted, so that the reason is on record.
        with contextlib.suppress(NoAllowance, BadInput):
            return by_agent(await self._search.evaluate(tasks, changes) if tasks else [], held)
        return {}

    def _sentence(self, whose: str, before: Ranked, after: Ranked) -> str:
        tasks, top = [task for task in self._tasks if task["id"] in before and task["id"] in after], self._top
        old, new = (figures(tasks, ranked, self._sources, top) for ranked in (before, after))
        return (
            f"{whose}, on {count(len(tasks), 'training task')} with named sources: "
            f"recall@{top} {old.recall:.2f} to {new.recall:.2f}, MRR@{top} {old.mrr:.2f} to {new.mrr:.2f}. "
            "The passages were chosen for these tasks, so expect less on others."
        )

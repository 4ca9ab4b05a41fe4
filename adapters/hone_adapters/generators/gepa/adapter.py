"""Hone's side of the gepa library's loop. All of it runs in the library's thread.

The library's validation set is a range of positions, since a generator never sees those tasks. Its scores there are
gains over the baseline. Subtracting the baseline's score from each task moves neither the front nor the ranking, and
lets the baseline start at 0 before anything is measured.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from hone.api.errors import BadInput, count
from hone.api.generators import GepaOptions
from hone.wire.canonical import fingerprint
from hone_adapters.generators.gepa.whole_text import read_rewrite, rewrite_request
from hone_adapters.generators.rewriting.cases import TrainingCase, failures, quoted, successes
from hone_adapters.generators.rewriting.text_search import Texts, TextSearch
from hone_adapters.generators.support.threads import Wait
from hone_adapters.generators.support.validation_scores import gains, mean_gain, saving, standings, within_margin

_SHOWN = 4
_WORST = -1.0


def evolve(options: GepaOptions, text_search: TextSearch, wait: Wait) -> None:
    async def batch_size() -> int:
        return text_search.affordable(options.batch, passes=2)

    size = wait(batch_size)
    adapter: Any = _Adapter(text_search, wait, options.steps, size)
    # No run_dir, which resumes from a pickle; no cache, which mixes up the splits; no limit on calls, which is overrun.
    optimize(
        seed_candidate=dict(text_search.baseline),
        trainset=list[str | int](text_search.tasks),
        # A multiple of the number of validation tasks, so each gets as many positions.
        valset=list[str | int](range(max(1, text_search.context["allowance"]["executionsPerCandidate"]))),
        adapter=adapter,
        acceptance_criterion=adapter,
        stop_callbacks=adapter.finished,
        logger=adapter,
        reflection_minibatch_size=size,
        skip_perfect_score=not text_search.shorten,
        track_best_outputs=False,
        cache_evaluation=False,
        seed=text_search.context["seed"],
    )


class _Adapter:
    def __init__(self, text_search: TextSearch, wait: Wait, steps: int, size: int) -> None:
        self._text_search, self._wait, self._steps, self._size = text_search, wait, steps, size
        self._digests: dict[str, str | None] = {fingerprint(text_search.baseline): None}
        """The digest of each submitted candidate by its fingerprint. The baseline's is None."""
        self._parent: Texts = text_search.baseline
        self._rationale = ""

    def log(self, message: str) -> None:
        """Discard the library's log, which would print whole texts. The candidates are the record."""

    def finished(self, state: Any) -> bool:
        # state.i is the index of the last step, from -1.
        return state.i + 1 >= self._steps or not self._wait(self._affords_a_step)

    def evaluate(
        self, batch: list[Any], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[TrainingCase, None]:
        if isinstance(batch[0], int):
            scores = self._wait(partial(self._validate, candidate))
            return EvaluationBatch([None] * len(batch), [scores[position % len(scores)] for position in batch])
        cases = self._wait(partial(self._text_search.run, batch, candidate))
        return EvaluationBatch([None] * len(cases), [case.seen["score"] or 0.0 for case in cases], cases)

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[TrainingCase, None],
        components_to_update: list[str],
    ) -> dict[str, list[dict[str, TrainingCase]]]:
        return {key: [{"case": case} for case in eval_batch.trajectories or ()] for key in components_to_update}

    def propose_new_texts(
        self,
        candidate: Texts,
        dataset: Mapping[str, Sequence[Mapping[str, TrainingCase]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """Replace the library's reflection, which quotes no data and adopts any reply. Empty skips the step."""
        (key,) = components_to_update
        return self._wait(partial(self._reflect, candidate, key, [record["case"] for record in dataset[key]]))

    def should_accept(self, proposal: Any, state: Any) -> bool:
        gain = float(sum(proposal.subsample_scores_after) - sum(proposal.subsample_scores_before)) / self._size
        return within_margin(gain, self._text_search.context) if self._text_search.shorten else gain > 0

    async def _affords_a_step(self) -> bool:
        return self._text_search.affordable(self._size, passes=2) == self._size

    async def _reflect(self, parent: Texts, key: str, cases: list[TrainingCase]) -> dict[str, str]:
        text_search = self._text_search
        shown = (failures(cases) + (successes(cases) if text_search.shorten or failures(cases) else []))[:_SHOWN]
        if not shown:
            return {}
        # A transcript already tells what the calls would, and so do the input and the output of a single call.
        records = (quoted(case, calls=len(case.seen["calls"]) > 1 and "transcript" not in case.seen) for case in shown)
        request = rewrite_request(key, parent[key], records, shorten=text_search.shorten)
        text = await text_search.ask(*request, read=partial(read_rewrite, old=parent[key]))
        if text is None or fingerprint(child := {**parent, key: text}) in self._digests:
            return {}
        if text_search.pastes_instructions(child):
            return {}
        self._parent = dict(parent)
        self._rationale = f"Rewrites {key}, after reflecting on {count(len(shown), 'training task')}."
        try:
            # The library asks for the same next, which is free.
            await text_search.run([case.id for case in cases], child)
        except BadInput:
            # Submitted, so that it is on record with the gate's reason.
            await self._submit(child)
            return {}
        return {key: text}

    async def _submit(self, texts: Texts) -> str | None:
        submitted = await self._text_search.submit(texts, self._rationale, self._digests[fingerprint(self._parent)])
        self._digests[fingerprint(texts)] = submitted["digest"]
        return submitted["digest"] if submitted["accepted"] else None

    async def _validate(self, texts: Texts) -> list[float]:
        text_search = self._text_search
        if texts == text_search.baseline:
            return [0.0]
        if (digest := await self._submit(texts)) is None:
            return [_WORST]
        if (result := await text_search.validate(digest, self._parent, texts)).get("blocked"):
            return [_WORST]
        baseline, candidate = standings(result)
        if not text_search.shorten:
            return gains(candidate, baseline) or [0.0]
        # Usage is known only as a mean, so the front is the cheapest candidate within the margin.
        good_enough = within_margin(mean_gain(candidate, baseline), text_search.context)
        return [saving(candidate, baseline, text_search.context) if good_enough else _WORST]

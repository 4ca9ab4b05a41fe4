"""Gives a person a run's receipts, without the texts of the tasks that have not been seen."""

import json
from collections.abc import AsyncIterator, Callable, Container

from hone.engine.runtime.run import Run
from hone.engine.service import holdout_view, seen
from hone.engine.service.threaded import from_thread
from hone.ports.records import Records

# Named one by one, so that a field that is added later stays out until it is known to hold no text.
_FIGURES = (
    *("format", "manifest", "phase", "profile", "task", "repeat", "attempt", "seed"),
    *("score", "usage", "latencyMs", "pod", "image", "network", "reused"),
)


async def receipts(run: Run, records: Records, *, opening: bool) -> AsyncIterator[str]:
    """Return the receipts as lines. Any refusal, and the record of an opening, precede the first."""
    with holdout_view.undamaged():
        # A search that found no finalist has run nothing that is held back.
        if opening and (run.state.outcome is None or holdout_view.was_measured(run)):
            await holdout_view.record(run, records)
        closed = await seen.unseen(run)
        screen = seen.screen(run, closed)
    return from_thread(_shown(line, closed, screen) for line in run.store.receipts())


def _shown(line: str, closed: Container[str], screen: Callable[[str], str]) -> str:
    receipt = json.loads(line)
    failure = receipt.get("failure")
    if receipt["task"] in closed:
        figures = {name: value for name, value in receipt.items() if name in _FIGURES}
        if marks := receipt.get("criteria"):
            figures["criteria"] = {name: {"score": mark["score"]} for name, mark in marks.items()}
        return json.dumps(figures | {"failure": failure and {"kind": failure["kind"]}, "withheld": True})
    for holder in (receipt, failure):
        if holder and holder.get("stderr"):
            holder["stderr"] = screen(holder["stderr"])
    return json.dumps(receipt)

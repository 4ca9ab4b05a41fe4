"""Keeps the tasks of the final measurement out of a run's status, which anyone may read without it being counted.

A failure's message and the end of a program's output may quote them. Receipts keep both whole, for `hone tasks`.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import cut
from hone.engine.runtime.run import Run
from hone.observe.heldback import repeats_held_back, screened
from hone.tasks.task import Task

WITHHELD = "[Lines that quote a task were left out.]"
_QUOTING = (
    "AgentFailed", "AgentSilent", "ScorerFailed", "JudgeCrashed", "UserFailed", "SandboxFailed", "ServiceUnavailable",
    "ProviderRefused", "ProviderUnavailable",
)  # fmt: skip
_TASKS_AT_ONCE = 2000


def _is_final(run: Run) -> bool:
    """Whether sandboxes are given tasks that are, or may later be, proof of a gain."""
    return run.state.phase == "holdout" or run.manifest.pooled


def _without(text: str, tasks: Iterable[Task]) -> str:
    kept, rest = text, iter(tasks)
    while batch := [replace(task, split="holdout") for task in islice(rest, _TASKS_AT_ONCE)]:
        kept = screened(kept, repeats_held_back(batch), "")
    return text if kept == text else f"{kept.rstrip()}\n{WITHHELD}".lstrip()


def of_attempt(run: Run, task: int, message: str) -> str:
    """Return an attempt's message of failure as the status may give it."""
    return _without(message, [run.task(task)]) if _is_final(run) else message


async def screen_ending(run: Run) -> None:
    """Take the tasks out of the message with which a run has failed. A server or a sidecar may quote any of them."""
    state = run.state
    if state.reason not in _QUOTING or not state.outcome or not state.executions or not _is_final(run):
        return
    # The first sentence is Hone's own, and says which program failed.
    own, stop, said = state.message.partition(". ")
    tasks = run.tasks(None if run.manifest.pooled else run.manifest.holdout)
    if (kept := await asyncio.to_thread(_without, said, tasks)) != said:
        with run.transaction() as state:
            state.message = cut(own + stop + kept, MESSAGE_LENGTH)

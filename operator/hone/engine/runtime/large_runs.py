"""Takes work on all of a run's tasks off the event loop. Large runs take turns, so that their memory never adds up."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from pydantic import ValidationError

from hone.engine.runtime.run import Damaged, Run
from hone.io import memory

P = ParamSpec("P")
T = TypeVar("T")

LARGE = 50_000
"""The tasks, times their repeats, from which a run is large."""
# After each call to a socket or to SQLite, the event loop waits this long for a busy thread to give way. A request
# makes dozens of such calls, and Python's own interval is 5 ms.
_SWITCH_SECONDS = 0.0005
# Always the same thread, and not a lock: what a thread has freed, only that thread is sure to use again.
_turns = ThreadPoolExecutor(1, "large-runs")


async def in_thread(run: Run, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    if _trials(run) < LARGE:
        return await asyncio.to_thread(work, *args, **kwargs)

    def in_turn() -> T:
        sys.setswitchinterval(_SWITCH_SECONDS)
        result = work(*args, **kwargs)
        memory.give_back()
        return result

    return await asyncio.get_running_loop().run_in_executor(_turns, copy_context().run, in_turn)


def _trials(run: Run) -> int:
    try:
        splits, repeats = run.manifest.splits, run.manifest.repeats
    except (Damaged, ValidationError):
        # The work will meet the same damage, and knows how to report it.
        return 0
    return (splits.train + splits.validation + splits.holdout) * len(repeats)

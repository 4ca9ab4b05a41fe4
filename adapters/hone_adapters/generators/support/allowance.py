"""A generator's own count of what it has used of its allowance.

It may be more than Hone charged, since results are shared between generators. It is the same after a restart.
"""

import sys
from collections.abc import Sequence

from hone.ports.adapters import NoAllowance, Search
from hone.wire.canonical import fingerprint
from hone.wire.generator import Allowance, ChangeSet, Observation, Submitted


class Spending:
    def __init__(self, search: Search, allowance: Allowance | None = None) -> None:
        self._search, self._allowance = search, allowance or search.context["allowance"]
        self._evaluated: set[tuple[str, str]] = set()
        self._submitted: dict[str, bool] = {}

    @property
    def candidates(self) -> int:
        return len(self._submitted)

    @property
    def executions(self) -> int:
        return len(self._evaluated) + sum(self._submitted.values()) * self._allowance["executionsPerCandidate"]

    @property
    def _left(self) -> int:
        limit = self._allowance["executions"]
        return sys.maxsize if limit is None else limit - self.executions

    @property
    def spare(self) -> int:
        """The executions that training tasks may have, if one more candidate is to be submitted."""
        if self.candidates >= self._allowance["candidates"]:
            return 0
        return max(0, self._left - self._allowance["executionsPerCandidate"])

    def require_evaluation(self, tasks: Sequence[str], changes: ChangeSet) -> None:
        if len(_pairs(tasks, changes) - self._evaluated) > self._left:
            raise NoAllowance("The allowance does not cover those training tasks.")

    def require_submission(self, changes: ChangeSet) -> None:
        full = self.candidates >= self._allowance["candidates"]
        if fingerprint(changes) not in self._submitted and (
            full or self._allowance["executionsPerCandidate"] > self._left
        ):
            raise NoAllowance("The allowance does not cover another candidate.")

    async def evaluate(self, tasks: Sequence[str], changes: ChangeSet) -> list[Observation]:
        results = await self._search.evaluate(tasks, changes)
        self._evaluated |= _pairs(tasks, changes)
        return results

    async def submit(self, changes: ChangeSet, rationale: str, parent: str | None = None) -> Submitted:
        submitted = await self._search.submit(changes, rationale, parent)
        self._submitted[fingerprint(changes)] = submitted["accepted"]
        return submitted


async def baseline_results(search: Search, tasks: Sequence[str], candidates: int) -> list[Observation]:
    """Run the baseline on as many of the tasks as still leaves enough executions to measure `candidates`."""
    allowance = search.context["allowance"]
    if allowance["executions"] is not None:
        tasks = tasks[: max(0, allowance["executions"] - candidates * allowance["executionsPerCandidate"])]
    return await search.evaluate(tasks) if tasks else []


def _pairs(tasks: Sequence[str], changes: ChangeSet) -> set[tuple[str, str]]:
    profile = fingerprint(changes)
    return {(profile, task) for task in tasks}

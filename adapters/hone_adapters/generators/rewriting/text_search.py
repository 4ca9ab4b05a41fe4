"""Wraps a Search for rewriters: it takes whole texts in place of changes, and counts spend and replies."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from hone.api.errors import count
from hone.ports.adapters import GeneratorFailed, NoAllowance, Search
from hone.wire.generator import ChangeSet, Submitted, TrainingTask, ValidationScores
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase, rejection
from hone_adapters.generators.support import training
from hone_adapters.generators.support.allowance import Spending

T = TypeVar("T")
Texts = Mapping[str, str]
_BLOCKED, _QUOTED_WORDS = 3, 8


class TextSearch:
    def __init__(self, search: Search, keys: Sequence[str], tasks: Sequence[TrainingTask]) -> None:
        self.search, self.context = search, search.context
        self.baseline = {key: self.context["baseline"]["data"][key] for key in keys}
        self.tasks = {task["id"]: task for task in tasks}
        self.shorten = self.context["objective"] != "quality"
        self._spending = Spending(search)
        self._background = prompts.background(self.context, keys)
        self._replies = self._usable = 0
        self._fault = ""
        self._blocked: list[str] = []
        self._private: set[str] = set()
        """The phrases of the simulated users' instructions, in the tasks that have been run."""

    def affordable(self, wanted: int, passes: int = 1) -> int:
        """How many training tasks can be run so many times and still leave enough to submit what they lead to."""
        size = min(wanted, len(self.tasks), self._spending.spare // passes)
        if not size:
            raise NoAllowance("The allowance does not cover another step.")
        return size

    async def run(self, tasks: Sequence[str], texts: Texts) -> list[TrainingCase]:
        results = await self._spending.evaluate(tasks, self._changes(texts))
        found = [(self.tasks[result["task"]], result) for result in results]
        self._private.update(*(_phrases(training.instructions(task)) for task, _ in found))
        return [TrainingCase(task, result, training.answer(task, self.context)) for task, result in found]

    def pastes_instructions(self, texts: Texts) -> bool:
        """Whether the texts newly quote a simulated user's instructions, which a reason or a message may repeat."""
        return any(self._private & (_phrases(texts[key]) - _phrases(old)) for key, old in self.baseline.items())

    async def ask(self, *parts: str, read: Callable[[str], T | None], system: str = prompts.SYSTEM) -> T | None:
        """Ask for a change. None if there was no reply, or `read` found no change in it."""
        blocked = prompts.section("Changes that a criterion blocked, not to be repeated", self._blocked[-_BLOCKED:])
        answer = await self.search.ask(prompts.request(*self._background, blocked, *parts, system=system))
        change = None if answer["text"] is None else read(answer["text"])
        self._replies += 1
        if change:
            self._usable += 1
            return change
        self._fault = answer["reason"] if answer["text"] is None else "It held no change in the form that was asked for"
        return None

    async def submit(self, texts: Texts, rationale: str, parent: str | None) -> Submitted:
        return await self._spending.submit(self._changes(texts), rationale, parent)

    async def validate(self, digest: str, old: Texts, new: Texts) -> ValidationScores:
        """Get the scores of a candidate that made `new` of `old`. If a criterion blocks it, later requests say why."""
        result = await self.search.validation_scores(digest)
        if why := result.get("blocked"):
            change = {"added": _lines_only_in(new, old), "removed": _lines_only_in(old, new)}
            self._blocked.append(rejection(why, **{name: lines for name, lines in change.items() if lines}))
        return result

    def require_a_usable_reply(self) -> None:
        if self._replies and not self._usable:
            raise GeneratorFailed(
                f"The model gave no usable reply to {count(self._replies, 'request')}. The last: "
                f"{self._fault.rstrip('.')}. Give the generator role to a stronger model, or one with a longer context."
            )

    def _changes(self, texts: Texts) -> ChangeSet:
        return {"set": {key: text for key, text in texts.items() if text != self.baseline[key]}}


def _lines_only_in(texts: Texts, others: Texts) -> str:
    known = {line for text in others.values() for line in text.splitlines()}
    return "\n".join(line for text in texts.values() for line in text.splitlines() if line not in known)


def _phrases(text: str) -> set[str]:
    words = re.findall(r"\w+", text.casefold())
    return {" ".join(words[at : at + _QUOTED_WORDS]) for at in range(len(words) - _QUOTED_WORDS + 1)}

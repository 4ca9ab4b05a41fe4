"""Wraps a Search for rewriters: it takes whole texts in place of changes, and counts spend and replies."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import count, cut
from hone.api.findings import REVIEW_RULE
from hone.ports.adapters import GeneratorFailed, NoAllowance, Search
from hone.wire.generator import ChangeSet, Submitted, TrainingTask
from hone.wire.models import Message
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase
from hone_adapters.generators.support.allowance import Spending

T = TypeVar("T")
Texts = Mapping[str, str]


class TextSearch:
    def __init__(self, search: Search, keys: Sequence[str], tasks: Sequence[TrainingTask]) -> None:
        self.search, self.context = search, search.context
        self.baseline = {key: self.context["baseline"]["data"][key] for key in keys}
        self.tasks = {task["id"]: task for task in tasks}
        self.shorten = self.context["objective"] != "quality"
        self._spending = Spending(self.context["allowance"])
        surfaces = {self.context["surfaces"].get(key) for key in keys}
        findings = self.context.get("findings", [])
        self._findings = [each for each in findings if each["rule"] != REVIEW_RULE and surfaces & set(each["surfaces"])]
        self._comments = [text for each in findings if each["rule"] == REVIEW_RULE for text in each["examples"]]
        self._replies = self._usable = 0
        self._fault = ""

    def affordable(self, wanted: int, passes: int = 1) -> int:
        """How many training tasks can be run so many times and still leave enough to submit what they lead to."""
        size = min(wanted, len(self.tasks), self._spending.spare // passes)
        if not size:
            raise NoAllowance("The allowance does not cover another step.")
        return size

    async def run(self, tasks: Sequence[str], texts: Texts) -> list[TrainingCase]:
        changes = self._changes(texts)
        results = await self.search.evaluate(tasks, changes)
        self._spending.evaluated(tasks, changes)
        return [TrainingCase(self.tasks[result["task"]], result) for result in results]

    async def ask(self, messages: Sequence[Message], read: Callable[[str], T | None]) -> T | None:
        """Ask for a change. None if there was no reply, or `read` found no change in it."""
        messages = prompts.with_comments(messages, self._comments)
        messages = prompts.with_yardstick(messages, self.context.get("yardstick"))
        answer = await self.search.ask(prompts.with_findings(messages, self._findings))
        change = None if answer["text"] is None else read(answer["text"])
        self._replies += 1
        if change:
            self._usable += 1
            return change
        self._fault = answer["reason"] if answer["text"] is None else "It held no change in the form that was asked for"
        return None

    async def submit(self, texts: Texts, rationale: str, parent: str | None) -> Submitted:
        changes = self._changes(texts)
        submitted = await self.search.submit(changes, cut(rationale, MESSAGE_LENGTH), parent)
        self._spending.submitted(changes, submitted["accepted"])
        return submitted

    def require_a_usable_reply(self) -> None:
        if self._replies and not self._usable:
            raise GeneratorFailed(
                f"The model gave no usable reply to {count(self._replies, 'request')}. The last: "
                f"{self._fault.rstrip('.')}. Give the generator role to a stronger model, or one with a longer context."
            )

    def _changes(self, texts: Texts) -> ChangeSet:
        return {"set": {key: text for key, text in texts.items() if text != self.baseline[key]}}

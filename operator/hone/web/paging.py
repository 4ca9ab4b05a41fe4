"""One page of a long list, and the search of held-back tasks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from hone.api.reports import Compared

T = TypeVar("T")

SIZE = 10
_SHOWS = ("worse", "better", "same", "unavailable", "all")


class Page(Generic[T]):
    def __init__(self, items: Sequence[T], wanted: str | None) -> None:
        self.total, self.last = len(items), max(1, math.ceil(len(items) / SIZE))
        asked = int(wanted[:9]) if wanted and wanted.isdecimal() else 1
        self.number = max(1, min(asked, self.last))
        self.items = items[(self.number - 1) * SIZE : self.number * SIZE]


@dataclass(frozen=True)
class Tasks:
    show: str
    search: str
    counts: dict[str, int]
    page: Page[Compared]


def tasks(every: Sequence[Compared], query: Mapping[str, str]) -> Tasks:
    search = query.get("q", "").strip()
    wanted = search.casefold()
    matching = [each for each in every if any(wanted in text.casefold() for text in _texts(each))] if wanted else every
    counted = Counter[str](each.change for each in matching)
    counts = {show: len(matching) if show == "all" else counted[show] for show in _SHOWS}
    # What got worse comes first, since it is what a reviewer might miss.
    show = query["show"] if query.get("show") in _SHOWS else next((each for each in _SHOWS if counts[each]), "all")
    return Tasks(show, search, counts, Page([t for t in matching if show in ("all", t.change)], query.get("page")))


def _texts(task: Compared) -> list[str]:
    answers = (text for arm in (task.baseline, task.candidate) for text in (arm.output, arm.failure))
    return [text for text in (task.id, task.input, task.expected, *task.tags, *task.criteria_failed, *answers) if text]

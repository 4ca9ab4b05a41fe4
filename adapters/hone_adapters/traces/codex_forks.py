"""Tells a fork's copy of its parent's history from its own work by content, where no turn id says which is which."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class History:
    """What one file says that a thread did."""

    thread: str = ""
    parent: str = ""
    began: float = 0.0
    contents: "array[int]" = field(default_factory=lambda: array("q"))
    times: "array[float]" = field(default_factory=lambda: array("d"))
    spans: list[tuple[int, str, bool]] = field(default_factory=list)
    """The line and id of each span, and whether it is a model call. They are kept only for a fork."""

    def note(self, content: tuple[object, ...], time: float | None, line: int, span: str) -> None:
        self.contents.append(hash(content))
        self.times.append(time or 0.0)
        if self.parent:
            self.spans.append((line, span, content[0] == "model"))

    def until(self, moment: float) -> Counter[int]:
        return Counter(each for each, time in zip(self.contents, self.times, strict=True) if time <= moment)


def copies(histories: list[History]) -> set[str]:
    """The ids of the forks' spans that another thread also records."""
    threads: dict[str, list[History]] = defaultdict(list)
    for each in histories:
        threads[each.thread].append(each)
    # Without the file of a parent, its earlier forks are the only record of what it did.
    inherited: dict[str, Counter[int]] = defaultdict(Counter)
    found: set[str] = set()
    for files in sorted(threads.values(), key=lambda files: (files[0].began, files[0].thread)):
        forks = [each for each in files if each.spans]
        if not forks:
            continue
        known, missing = Counter[int](), ""
        for ancestor in _ancestors(forks[0], threads):
            missing = "" if ancestor in threads else ancestor
            for each in threads.get(ancestor, ()):
                known |= each.until(forks[0].began or float("inf"))
        known |= inherited[missing]
        for fork in forks:
            found.update(_copied(fork, known.copy()))
            if missing:
                inherited[missing] |= Counter(fork.contents)
    return found


def _ancestors(fork: History, threads: dict[str, list[History]]) -> Iterator[str]:
    seen, parent = {fork.thread}, fork.parent
    while parent and parent not in seen:
        yield parent
        seen.add(parent)
        parent = threads[parent][0].parent if parent in threads else ""


def _copied(fork: History, known: Counter[int]) -> Iterator[str]:
    """Yield the spans that a fork copied. They come first, and end by the first model call that no ancestor made."""
    for (_, span, is_call), content in sorted(zip(fork.spans, fork.contents, strict=True)):
        if known[content]:
            known[content] -= 1
            yield span
        elif is_call:
            return

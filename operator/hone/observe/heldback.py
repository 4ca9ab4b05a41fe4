"""Tells whether evidence repeats a held-back task, and takes the lines that do out of a text."""

from collections.abc import Collection, Iterator, Sequence

from hone.io.spill import Spill, TextSet, decoded, encoded
from hone.measure import quoting
from hone.measure.quoting import Known, Passage, Quotation, Quotations
from hone.observe.diagnosis import Withhold
from hone.tasks.task import Side, Task, normalized, with_members

_WRAPPED_LINES = 8


def repeats_held_back(
    tasks: Sequence[Task], sides: Collection[Side] = ("holdout", "retired"), *, answers: bool = True
) -> Withhold:
    """Build the test for a text that quotes a held-back input or a near copy, or a long piece of any part of a task."""
    labels, marks = quoting.labels(map(with_members, tasks)), Spill()

    def passages() -> Iterator[Passage]:
        for number, task in enumerate(tasks):
            if task.split in sides:
                if isinstance(task.input, str) and not any(map(str.isalnum, task.input)):
                    marks.append(encoded(normalized(task.input)))
                yield from quoting.passages(with_members(task), number, labels)

    quotations = Quotations(each for each in passages() if answers or each.whole or not each.is_answer)
    known = Known(lambda: quoting.texts_of(with_members(task) for task in tasks if task.split == "train"))
    wordless = TextSet(map(decoded, marks))

    def gives_away(quotation: Quotation) -> bool:
        passage = quotation.passage
        # Common words coincide with prose by chance, and what training tasks have too gives nothing away.
        if passage.weight != "common" and (answers or not passage.is_answer) and not known.has(quotation):
            return True
        return passage.whole and quotation.is_set_apart

    def repeats(text: str) -> bool:
        if wordless and any(normalized(line) in wordless for line in text.splitlines()):
            return True
        return any(map(gives_away, quotations.within(quoting.readings(text))))

    return repeats


def screened(text: str, repeats: Withhold, notice: str) -> str:
    """Return the text without the lines that repeat a task, and with the notice if there were any."""
    if not repeats(text):
        return text
    rest = without_repeats(text, repeats)
    return notice if repeats(rest) else f"{rest.rstrip()}\n{notice}".lstrip("\n")


def without_repeats(text: str, repeats: Withhold) -> str:
    lines = [line for line in text.splitlines(keepends=True) if not (repeats(line) or repeats(_bare([line])))]
    if not repeats(_bare(lines)):
        return "".join(lines)
    # What is left of a question is wrapped over several lines.
    kept: list[str] = []
    for line in lines:
        kept.append(line)
        if repeats(_bare(kept[-_WRAPPED_LINES:])):
            del kept[-next(n for n in range(1, _WRAPPED_LINES + 1) if repeats(_bare(kept[-n:]))) :]
    return "".join(kept)


def _bare(lines: Sequence[str]) -> str:
    """Join the lines without their heading marks, list marks and "Q:", which are not part of a question."""
    return " ".join(line.lstrip("#*-> ").removeprefix("Q:").strip() for line in lines)

"""Writes exports as Markdown, HTML and CSV, and escapes other people's text so that in each it stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from hone.api.errors import printable
from hone.api.reports import Compared
from hone.cli.markdown_text import fenced, inline, table
from hone.cli.summary import Section, Summary
from hone.web.rendering import render

# GitHub takes 65,536 characters in a pull request's description.
_DIFF_CHARACTERS = 40_000
_FORMULA = re.compile(
    # Where the list separator is not a comma, a spreadsheet also starts a cell inside what is quoted.
    r"^(?=\s*[-+=@\uff0b\uff0d\uff1d\uff20]|\t)|(?<=[;\t\n])(?=[ \"]*(?:=|[-+@][^;\t\n]*[(|!]))"
)
_ARMS = ("baseline", "candidate")
_COLUMNS = ["id", "change", *(f"{arm}_score" for arm in _ARMS), "tags", "input", "expected"]
_COLUMNS += [f"{arm}_{what}" for what in ("output", "failure") for arm in _ARMS]


def markdown(summary: Summary) -> str:
    blocks = [f"## {inline(summary.title)}", *map(inline, summary.lead)]
    blocks += [f"> **Caution:** {inline(each)}" for each in summary.cautions]
    blocks += [block for each in summary.before_diff for block in _section(each)]
    blocks += _diff(printable(summary.diff))
    blocks += [block for each in summary.after_diff for block in _section(each)]
    blocks += ["### Digests", "\n".join(f"- {name}: `{digest}`" for name, digest in summary.digests.items())]
    return "\n\n".join(blocks) + "\n"


def _section(section: Section) -> Iterator[str]:
    yield f"### {section.title}"
    if section.rows[1:]:
        yield table(section.rows)
    yield from map(inline, section.notes)


def _diff(diff: str) -> Iterator[str]:
    shown = diff[:_DIFF_CHARACTERS].removesuffix("\n")
    if shown:
        yield fenced(shown, "diff")
    if len(diff) > _DIFF_CHARACTERS:
        yield "**The diff is cut here.** `hone show PROPOSAL --diff` prints all of it."


def html(summary: Summary) -> str:
    return render("summary.html", vars(summary), "hone.cli") + "\n"


def spreadsheet(tasks: Sequence[Compared]) -> Iterator[str]:
    """Write the held-back tasks as CSV, a row at a time. A score that is unavailable is an empty cell."""
    criteria = sorted({name for task in tasks for name in task.criteria})
    more = ["criteria_failed", "criteria_worse", *(f"{arm}:{name}" for name in criteria for arm in _ARMS)]
    yield _row([*_COLUMNS, *(more if criteria else ())])
    for task in tasks:
        before, after = task.baseline, task.candidate
        figures = [task.id, task.change, before.score, after.score, " ".join(task.tags), task.input, task.expected]
        marks = [arm.criteria.get(name) for name in criteria for arm in (before, after)]
        by_criteria = [" ".join(task.criteria_failed), " ".join(task.criteria_worse), *marks] if criteria else []
        yield _row([*figures, before.output, after.output, before.failure, after.failure, *by_criteria])


def _row(cells: Iterable[str | float | None]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(
        _FORMULA.sub("'", printable(cell.replace("\r\n", "\n"))) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()

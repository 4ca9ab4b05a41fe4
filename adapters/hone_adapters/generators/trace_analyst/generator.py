"""Reads failing receipts, with their model calls, and makes only edits that cite them."""

import re
from collections.abc import Sequence
from functools import partial

from hone.api.generators import EditOptions
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase, failures, quoted, wordiest
from hone_adapters.generators.rewriting.edits import Edit, compatible, read_edit
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter

_SHOWN = 3
_CITATION = re.compile(r" ?[\[(]R\d{1,4}(?:[, ]{1,2}(?:and )?R\d{1,4})*[\])]")
_GOAL = "Find where the calls in these receipts went wrong, and edit the instructions to prevent it."


class TraceAnalyst(Rewriter[EditOptions]):
    member, options_type = "traceAnalyst", EditOptions

    async def rewrite(self, options: EditOptions, climb: Climb) -> None:
        read: set[str] = set()
        for _ in range(options.steps):
            cases = (wordiest if climb.shorten else failures)(await climb.observe(options.batch))
            if not (shown := sorted(cases, key=lambda case: case.id in read)[:_SHOWN]):
                continue
            read.update(case.id for case in shown)
            key = climb.next_key()
            request = (
                prompts.numbered(key, climb.texts[key]),
                # A model copies a short label more reliably than a task's id.
                prompts.section("Receipts", (f"R{n} {quoted(case, calls=True)}" for n, case in enumerate(shown, 1))),
                (prompts.SHORTEN if climb.shorten else _GOAL) + " End each edit with the receipts that call for it.",
                prompts.edit_form(options.edits, shorten=climb.shorten, suffix=" [R1]"),
            )
            if cited := await climb.ask(*request, read=partial(_cited, climb.texts[key], shown, options.edits)):
                reasons = "; ".join(f"{edit} (receipts of {', '.join(tasks)})" for edit, tasks in cited.items())
                await climb.attempt(key, list(cited), f"In {key}, {reasons}.")


def _cited(text: str, shown: Sequence[TrainingCase], most: int, reply: str) -> dict[Edit, list[str]]:
    """The edits that cite a receipt that was shown, each with the ids of those tasks."""
    cited: dict[Edit, list[str]] = {}
    for line in reply.split("\n"):
        numbers = {int(number) for number in re.findall(r"\d+", " ".join(_CITATION.findall(line)))}
        tasks = [case.id for number, case in enumerate(shown, 1) if number in numbers]
        if tasks and (edit := read_edit(_CITATION.sub("", line), text)):
            cited.setdefault(edit, tasks)
    return {edit: cited[edit] for edit in compatible(list(cited))[:most]}

"""A training task with its result, and how that is shown to a model."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from hone.wire.canonical import Json, as_text
from hone.wire.generator import Observation, TrainingTask
from hone.wire.transcript import Transcript, steps
from hone_adapters.generators.support import training

_FIELD_CHARACTERS, _REASON_CHARACTERS, _CONVERSATION_CHARACTERS = 300, 1200, 6000
# Each is tried in turn, until a conversation fits.
_MESSAGE_CHARACTERS = (600, 300, 120)
_CALLS, _CRITERIA = 3, 4


class TrainingCase(NamedTuple):
    task: TrainingTask
    seen: Observation
    answer: Json
    """The expected value, if that is an answer to the task's input."""

    @property
    def id(self) -> str:
        return self.task["id"]

    @property
    def failed(self) -> bool:
        """Whether it scored below 1. A task with no score neither failed nor passed."""
        return self.seen["score"] is not None and self.seen["score"] < 1

    @property
    def passed(self) -> bool:
        return self.seen["score"] is not None and self.seen["score"] >= 1

    @property
    def expected(self) -> str:
        return "" if self.task["expected"] is None else as_text(self.task["expected"])

    @property
    def output(self) -> str:
        return self.seen["output"] or ""

    @property
    def failed_criteria(self) -> dict[str, str]:
        """The reason of each criterion that scored it below 1, worst first."""
        marks = self.seen.get("criteria", {})
        scores = sorted((score, name) for name, mark in marks.items() if (score := mark["score"]) is not None)
        return {name: marks[name]["reason"] for score, name in scores if score < 1}


def failures(cases: Sequence[TrainingCase]) -> list[TrainingCase]:
    """Return the failed cases, worst first."""
    return sorted((case for case in cases if case.failed), key=lambda case: case.seen["score"] or 0)


def successes(cases: Sequence[TrainingCase]) -> list[TrainingCase]:
    """Return the cases that passed, with those that failed a criterion last."""
    return sorted((case for case in cases if case.passed), key=lambda case: len(case.failed_criteria))


def wordiest(cases: Sequence[TrainingCase]) -> list[TrainingCase]:
    """Return the cases that have a score, those with the longest model calls first."""
    scored = [case for case in cases if case.seen["score"] is not None]
    return sorted(scored, key=lambda case: -sum(len(c["prompt"]) + len(c["reply"]) for c in case.seen["calls"]))


def clipped(value: Json, most: int = _FIELD_CHARACTERS) -> str:
    """Shorten a value to its two ends, since a prompt's question and an answer's conclusion come last."""
    text, half = as_text(value), most // 2
    return text if len(text) <= most else f"{text[:half]} […] {text[-half:]}"


def rejection(why: str, **tried: str) -> str:
    """Render a change that was not kept as one line of JSON, so that the model does not repeat it."""
    return as_text({name: clipped(text) for name, text in tried.items()} | {"why": clipped(why, _REASON_CHARACTERS)})


def quoted(case: TrainingCase, *, calls: bool = False, around: int | None = None) -> str:
    """Render a case as one line of JSON, so that nothing in it can pass for a part of the request.

    A transcript takes the place of the input and the output, so a simulated user's instructions are never shown.
    The calls shown are the last, or those that lead up to the one at index `around`.
    """
    seen, record = case.seen, dict[str, Json]()
    fields = {"input": training.asked(case.task), "expected": case.task["expected"], "output": seen["output"]}
    if transcript := seen.get("transcript"):
        record["conversation"], fields = _conversation(transcript), {"expected": case.task["expected"]}
        if transcript.get("ended") == "max-turns":
            record["ended"] = "at the limit of turns"
    record |= {
        name: clipped(value) for name, value in (fields | {"error": seen["failure"]}).items() if value is not None
    }
    if seen["feedback"]:
        record["feedback"] = clipped(seen["feedback"], _REASON_CHARACTERS)
    if failed := list(case.failed_criteria.items())[:_CRITERIA]:
        record["failedCriteria"] = {name: clipped(reason, _REASON_CHARACTERS // 2) for name, reason in failed}
    record["score"] = None if seen["score"] is None else round(seen["score"], 2)
    if calls and seen["calls"]:
        numbered = list(enumerate(seen["calls"], 1))[: None if around is None else max(around + 1, _CALLS)]
        record["calls"] = [
            {"step": step, "prompt": clipped(call["prompt"]), "reply": clipped(call["reply"])}
            for step, call in numbered[-_CALLS:]
        ]
    return as_text(record)


def _conversation(transcript: Transcript) -> list[Json]:
    """List what was said and called, in order. A long conversation loses the middle of each text, and then its own."""
    events = steps(transcript)
    for most in _MESSAGE_CHARACTERS:
        shown = [{name: clipped(value, most) for name, value in each.items() if value is not None} for each in events]
        shown = list(filter(None, shown))
        sizes = [len(as_text(each)) + 2 for each in shown]
        if sum(sizes) <= _CONVERSATION_CHARACTERS:
            return shown
    # The start says what was wanted, and the end is where it went wrong.
    first = bisect.bisect(list(itertools.accumulate(sizes)), _CONVERSATION_CHARACTERS // 3)
    last = bisect.bisect(list(itertools.accumulate(reversed(sizes))), 2 * _CONVERSATION_CHARACTERS // 3)
    return [*shown[:first], {"leftOut": len(shown) - first - last}, *shown[len(shown) - last :]]

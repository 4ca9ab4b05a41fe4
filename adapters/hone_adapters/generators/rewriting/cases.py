"""A training task with its result, and how that is shown to a model."""

from collections.abc import Sequence
from typing import NamedTuple

from hone.wire.canonical import Json, as_text
from hone.wire.generator import Observation, TrainingTask

_FIELD_CHARACTERS = 300
_CALLS = 3


class TrainingCase(NamedTuple):
    task: TrainingTask
    seen: Observation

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


def failures(cases: Sequence[TrainingCase]) -> list[TrainingCase]:
    """Return the failed cases, worst first."""
    return sorted((case for case in cases if case.failed), key=lambda case: case.seen["score"] or 0)


def successes(cases: Sequence[TrainingCase]) -> list[TrainingCase]:
    return [case for case in cases if case.passed]


def wordiest(cases: Sequence[TrainingCase]) -> list[TrainingCase]:
    """Return the cases that have a score, those with the longest model calls first."""
    scored = [case for case in cases if case.seen["score"] is not None]
    return sorted(scored, key=lambda case: -sum(len(c["prompt"]) + len(c["reply"]) for c in case.seen["calls"]))


def clipped(value: Json) -> str:
    """Shorten a value to its two ends, since a prompt's question and an answer's conclusion come last."""
    text, half = as_text(value), _FIELD_CHARACTERS // 2
    return text if len(text) <= _FIELD_CHARACTERS else f"{text[:half]} […] {text[-half:]}"


def rejection(why: str, **tried: str) -> str:
    """Render a change that was not kept as one line of JSON, so that the model does not repeat it."""
    return as_text({name: clipped(text) for name, text in (tried | {"why": why}).items()})


def quoted(case: TrainingCase, *, calls: bool = False, around: int | None = None) -> str:
    """Render a case as one line of JSON, so that nothing in it can pass for a part of the request.

    The calls shown are the last, or those that lead up to the one at index `around`.
    """
    seen = case.seen
    fields = {"input": case.task["input"], "expected": case.task["expected"], "output": seen["output"]}
    fields |= {"error": seen["failure"], "feedback": seen["feedback"]}
    record: dict[str, Json] = {name: clipped(value) for name, value in fields.items() if value is not None}
    record["score"] = None if seen["score"] is None else round(seen["score"], 2)
    if calls and seen["calls"]:
        numbered = list(enumerate(seen["calls"], 1))[: None if around is None else max(around + 1, _CALLS)]
        record["calls"] = [
            {"step": step, "prompt": clipped(call["prompt"]), "reply": clipped(call["reply"])}
            for step, call in numbered[-_CALLS:]
        ]
    return as_text(record)

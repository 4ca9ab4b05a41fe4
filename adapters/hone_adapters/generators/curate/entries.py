"""What an entry of memory says, whatever its fields are called, and a new entry in the same shape."""

import contextlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property

from hone.tasks.task import normalized
from hone.wire.canonical import Json, as_text, fingerprint
from hone.wire.generator import Correction
from hone_adapters.formats.knowledge import is_date

_QUESTION = ("input", "question", "key")
_ANSWER = ("expected", "output", "answer", "value")
_TEXT = ("text", "content", "lesson", "fact", "memory")
_DATE = ("updated", "updated_at", "date", "created", "created_at", "timestamp")
_EXPIRY = ("expires", "expires_at", "valid_until")
_KNOWN = {*_QUESTION, *_ANSWER, *_TEXT, *_DATE, *_EXPIRY, "id", "source", "supersedes", "superseded_by"}
_LESSON = re.compile(r'When asked "(.*?)", the answer is: (.*)', re.DOTALL)
_SOURCE = re.compile(r" \(source: ([^()]*)\)$")
_UNTIL = re.compile(r"\((?:expires|valid until):? (\d{4}-\d\d-\d\d)\)", re.IGNORECASE)


def plain(value: Json) -> str:
    """Normalise a value for comparison, ignoring letter case, spacing and final punctuation."""
    return normalized(as_text(value)).rstrip(".?! ")


@dataclass(frozen=True, eq=False)
class MemoryEntry:
    value: Json
    """An object, or a sentence."""
    heading: str = ""

    @property
    def fields(self) -> dict[str, Json]:
        return self.value if isinstance(self.value, dict) else {}

    def name_of(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if self.fields.get(name) not in (None, "")), None)

    def _field(self, names: tuple[str, ...]) -> str:
        return as_text(self.fields[name]) if (name := self.name_of(names)) else ""

    @cached_property
    def text(self) -> str:
        return self._field(_TEXT) if isinstance(self.value, dict) else _SOURCE.sub("", as_text(self.value))

    @cached_property
    def claim(self) -> tuple[str, str] | None:
        """Its question and answer, or None for free text, which cannot be compared without a model."""
        if self.name_of(_QUESTION) and (answer := self._field(_ANSWER) or self.text):
            return plain(self._field(_QUESTION)), plain(answer)
        lesson = _LESSON.fullmatch(self.text)
        return (plain(lesson[1]), plain(lesson[2])) if lesson else None

    @cached_property
    def scope(self) -> str:
        """A fingerprint of its heading and unknown fields, such as a user's name, which may tell two entries apart."""
        return fingerprint(self.heading, {name: value for name, value in self.fields.items() if name not in _KNOWN})

    @property
    def substance(self) -> str:
        said = self.claim or (plain(self._field(_QUESTION)), plain(self._field(_ANSWER)))
        return fingerprint(self.scope, list(said), plain(self.text))

    @property
    def date(self) -> str:
        return day if is_date(day := self._field(_DATE)) else ""

    @property
    def source(self) -> str:
        if isinstance(self.value, str):
            return found[1] if (found := _SOURCE.search(self.value)) else ""
        return source if isinstance(source := self.fields.get("source"), str) else ""

    def expired(self, today: str) -> bool:
        until = self._field(_EXPIRY) or next(iter(_UNTIL.findall(self.text)), "")
        # A year or a month lasts to its end.
        return is_date(until) and until[:10] < today[: len(until)]

    def with_source(self, source: str) -> "MemoryEntry":
        if isinstance(self.value, str):
            return replace(self, value=f"{self.text} (source: {source})")
        return replace(self, value=self.fields | {"source": source})


def lesson(correction: Correction, model: MemoryEntry | None, today: str) -> MemoryEntry:
    """Build an entry from a correction, with the same fields as `model`, so that the agent can read it."""
    asked, right = correction["input"], correction["corrected"]
    sentence = f'When asked "{" ".join(asked.split())}", the answer is: {" ".join(right.split())}'
    if model and not isinstance(model.value, dict):
        return MemoryEntry(sentence).with_source(correction["source"])
    model = model or MemoryEntry({})
    turns = [{"role": "user", "content": asked}, {"role": "assistant", "content": right}]
    said = {_QUESTION: asked, _ANSWER: right, _TEXT: sentence, ("messages",): turns}
    fields = {
        name: _like(each, model.fields[name]) for names, each in said.items() for name in names if name in model.fields
    }
    fields = fields or {"input": asked, "expected": right}
    if "id" in model.fields:
        mark = fingerprint(asked, right)[:12]
        fields = {"id": int(mark, 16) if isinstance(model.fields["id"], int) else f"lesson-{mark}"} | fields
    if today and model.date:
        fields[model.name_of(_DATE) or "date"] = today
    return MemoryEntry(fields | {"source": correction["source"]})


def _like(said: Json, model: Json) -> Json:
    """Parse `said` as JSON if the model entry's value is not text, since feedback always comes as text."""
    if isinstance(said, str) and not isinstance(model, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(said, parse_constant=int)
    return said

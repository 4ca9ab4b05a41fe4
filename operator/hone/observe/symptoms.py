"""Follows one trace after another, and tells the diagnosis of each incident."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from hone.observe import causes
from hone.observe.diagnosis import Diagnosis
from hone.observe.incidents import Incident, Request
from hone.observe.rules import RULES
from hone.observe.spans import Span

_OVERSIZED_BYTES = 50_000
# Waiting for something is done by asking again.
_WAITING = ("sleep", "wait", "poll", "watch", "status", "output", "tasklist", "stdin")


class Symptoms:
    def __init__(self, diagnosis: Diagnosis, files: Sequence[str]) -> None:
        self._diagnosis, self._files = diagnosis, files
        self.failures: Counter[str] = Counter()
        """The number of failures, by cause."""
        self._requests = 0
        self.new_trace()

    def new_trace(self) -> None:
        self._request, self._refused = "", False
        self.types: dict[str, str] = {}
        """The type of each subagent seen so far."""
        self._failing: dict[tuple[str, str, int], list[Span]] = {}
        self._streaks: dict[str, list[Span]] = {}

    def turn(self, span: Span) -> None:
        self._request, self._refused, self._failing, self._streaks = span.text, False, {}, {}
        self._requests += 1
        session, time = span.session or span.trace, span.start or span.after
        self._diagnosis.asked(Request(session, span.text, span.trace, self._requests, time, span.earlier, span.parent))

    def call(self, span: Span, churned: Sequence[str]) -> None:
        for agent in span.spawned:
            self.types[agent] = span.subject
        for path in churned:
            self._note("edit-churn", PurePosixPath(path).name, span)
        if span.failed:
            self._failed(span)
        elif span.failed is False:
            self._succeeded(span)

    def other(self, span: Span) -> None:
        """Note a span that is not a turn or a tool call, and that failed or found nothing."""
        if span.kind == "mark" and span.name == "command":
            # What follows a slash command does not answer the request before it.
            self._request = ""
            return
        if span.kind == "mark" and span.name == "interrupted" and self._refused:
            # Refusing a call also ends the turn, and is one incident.
            return
        if span.kind == "mark":
            cause, subject = span.name, span.subject
        elif span.kind == "model":
            cause, subject = "provider-error", ""
        elif span.kind == "retrieval" and not span.failed:
            cause, subject = "empty-retrieval", span.name
        else:
            cause, subject = causes.of_step(span), span.name
        self.failures[cause] += 1
        self._note(cause, subject, span)

    def _failed(self, span: Span) -> None:
        cause, subject = causes.of_call(span)
        self.failures[cause] += 1
        self._streaks.pop(span.agent, None)
        self._refused = self._refused or causes.is_refusal(span)
        if cause != causes.EXPLORATION:
            self._note(cause, subject, span)
        elif span.arguments is not None and not _waits(span):
            self._extend("stuck", self._failing.setdefault((span.agent, span.name, span.arguments), []), span)

    def _succeeded(self, span: Span) -> None:
        if self._failing and (span.role or span.server):
            # It may have changed what the failing calls depend on.
            self._failing = {}
        if (span.output_bytes or 0) > _OVERSIZED_BYTES:
            self._note("oversized-output", span.name, span)
        streak = self._streaks.get(span.agent)
        if not streak or not _repeats(span, streak[0]):
            self._streaks[span.agent] = [span]
        elif not _waits(span):
            self._extend("loop", streak, span)

    def _extend(self, rule: str, alike: list[Span], span: Span) -> None:
        """Add a call to a run of like ones, which become incidents only once there are enough of them."""
        if len(alike) >= RULES[rule].least:
            self._note(rule, span.name, span)
            return
        alike.append(span)
        if len(alike) == RULES[rule].least:
            for each in alike:
                self._note(rule, each.name, each)

    def _note(self, rule: str, subject: str, span: Span) -> None:
        incident = Incident(
            rule=rule,
            subject=subject,
            citation=f"{self._files[span.file]}:{span.line} {span.id.rpartition('/')[2]}",
            session=span.session or span.trace,
            # A retrieval that finds nothing has no message. The question is what tells.
            text=self._request if rule == "empty-retrieval" else causes.message(span),
            request=self._request or None,
            number=self._requests,
            server=span.server,
            target=span.target,
            caller=self.types.get(span.agent, "") if span.agent else None,
        )
        self._diagnosis.note(incident)


def _repeats(span: Span, earlier: Span) -> bool:
    if span.arguments != earlier.arguments or span.arguments is None or span.output is None:
        return False
    return span.output == earlier.output and span.name == earlier.name


def _waits(span: Span) -> bool:
    return any(word in f"{span.name} {span.subject}".lower() for word in _WAITING)

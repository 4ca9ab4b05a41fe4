"""The effective view of a feedback log, and what it says went wrong."""

import re
from collections.abc import Iterable, Iterator, Mapping

from hone.api.feedback import Feedback, FeedbackEvent
from hone.observe.incidents import Incident
from hone.observe.redaction import redacted
from hone.wire.canonical import as_text

_GOOD_FROM = 0.5
# The first that matches a comment decides.
_COMPLAINTS = {
    "feedback-permissions": (
        r"permission|without (?:asking|approval|confirm)|not (?:allowed|authori[sz]ed)|asks? for approval"
    ),
    "feedback-defect": r"\bcrash|traceback|exception|stack trace|\bbug\b|internal server error",
    "feedback-instructions": (
        r"\bignor|(?:n['\u2019]t|not|never) follow|instructions?\b|\bformat|too (?:long|short|verbose|wordy)"
        r"|\btone\b|\brude\b|wrong language|\b(?:told|asked) (?:it|you)\b"
    ),
    "feedback-facts": (
        r"out.?of.?date|outdated|\bstale\b|made.up|hallucinat|invent|fabricat|\bnot true|\bfalse\b|\bno longer\b"
        r"|\bfact|wrong (?:price|date|number|policy|information|address)|(?:n['\u2019]t|not) know|\bforg[eo]t"
    ),
    "feedback-capability": (
        r"\b(?:can['\u2019]?t|cannot|could ?n['\u2019o]t|unable to|no way to) "
        r"(?:access|look|search|open|send|book|call|fetch|check|run|read|browse)|\bno (?:tool|access)\b|missing tool"
    ),
}
_PATTERNS = [(rule, re.compile(pattern, re.IGNORECASE)) for rule, pattern in _COMPLAINTS.items()]


def effective(events: Iterable[FeedbackEvent]) -> list[FeedbackEvent]:
    """Return the feedback that is not retracted, oldest first, however the events are ordered or repeated."""
    log = sorted(events, key=lambda event: (event.time, event.id))
    retracted = {event.retracts for event in log}
    standing: dict[str, FeedbackEvent] = {}
    for event in log:
        if event.feedback and event.id not in retracted:
            standing.setdefault(event.id, event)
    return list(standing.values())


def public(events: Iterable[FeedbackEvent]) -> dict[str, Feedback]:
    """Return public feedback by id. All that diagnoses, makes tasks or asks a model takes its feedback from here."""
    return {each.id: each.feedback for each in effective(events) if each.feedback and not each.feedback.private}


def is_good(feedback: Feedback) -> bool | None:
    if _corrects(feedback):
        return False
    return None if feedback.score is None else feedback.score >= _GOOD_FROM


def _corrects(feedback: Feedback) -> bool:
    return feedback.corrected is not None and feedback.corrected != feedback.output


def citation(name: str) -> str:
    return f"feedback/{name}"


def incidents(said: Mapping[str, Feedback]) -> Iterator[Incident]:
    for name, feedback in said.items():
        good, comment = is_good(feedback), feedback.comment or ""
        rule = next((rule for rule, pattern in _PATTERNS if pattern.search(comment)), None)
        if good or (good is None and rule is None):
            continue
        parts = {"Asked": feedback.input, "Answered": feedback.output, "Corrected to": feedback.corrected}
        parts["Comment"] = comment or None
        texts = {label: as_text(redacted(value)) for label, value in parts.items() if value is not None}
        yield Incident(
            rule=rule or ("corrected-answers" if _corrects(feedback) else "low-scores"),
            subject="",
            citation=citation(name),
            session=feedback.session or "",
            text=" | ".join(f"{label}: {text}" for label, text in texts.items()),
            request=feedback.input,
            corrected=feedback.corrected if _corrects(feedback) else None,
            context=tuple(as_text(value) for value in parts.values() if value is not None),
        )

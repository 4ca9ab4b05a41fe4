"""Observes a run's evidence, and says what follows from it."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hone.api.base import MESSAGE_LENGTH
from hone.api.errors import count, cut
from hone.api.feedback import Feedback
from hone.api.findings import Observed
from hone.api.masking import masked
from hone.api.observation import Diagnosed, TraceSummary
from hone.io.held import Held, opened
from hone.measure.manifest import SealedEvidence
from hone.observe.corrections import key
from hone.observe.diagnosis import Hidden
from hone.observe.feedback import citation
from hone.observe.formats import Formats
from hone.observe.heldback import repeats_held_back
from hone.observe.incidents import Incident
from hone.observe.observation import Source, observe
from hone.observe.redaction import redacted
from hone.observe.unpack import bounded
from hone.tasks.similarity import form
from hone.tasks.task import Input, Task
from hone.wire.canonical import as_text
from hone.wire.generator import Correction

_CORRECTIONS, _CORRECTION_CHARACTERS = 200, 2000
# Other runs wait while one is sealed.
_TOO_MUCH = "evidence.sources: its archives unpack to more than the limit of 4 GiB. Name fewer sessions."


@dataclass(frozen=True)
class Gathered:
    traces: Sequence[tuple[str, Held]]
    feedback: Mapping[str, Feedback]

    def opened(self) -> Iterator[Source]:
        for name, held in self.traces:
            with opened(held) as stream:
                yield name, stream


def observe_evidence(
    gathered: Gathered, formats: Formats, tasks: Sequence[Task] = (), closed: Collection[str] = ()
) -> SealedEvidence:
    """Diagnose the evidence, leaving out all that repeats a held-back task. It is slow, and thread-safe.

    Feedback on an input whose key is in `closed` is left out too, with the rest of its session.
    """
    started, corrections = time.perf_counter(), []
    named = {name for name, each in gathered.feedback.items() if closed and key(each) in closed}
    sessions = {gathered.feedback[name].session for name in named}
    hidden = Hidden({citation(name) for name in named}, set(filter(None, sessions)))

    def keep(incident: Incident) -> None:
        if incident.corrected is not None and incident.request is not None:
            given, right = masked(as_text(incident.request)), masked(as_text(incident.corrected))
            if len(given) + len(right) <= _CORRECTION_CHARACTERS:
                corrections.append(Correction(source=incident.citation, input=given, corrected=right))

    withhold = repeats_held_back(tasks) if tasks else None
    trace_summary = observe(
        gathered.opened(),
        formats,
        gathered.feedback,
        withhold=withhold,
        hidden=hidden,
        listener=keep,
        meter=bounded(_TOO_MUCH),
    )
    return SealedEvidence(
        coverage=trace_summary.coverage,
        observed=_observed(trace_summary, time.perf_counter() - started),
        findings=trace_summary.findings,
        corrections=corrections[-_CORRECTIONS:],
    )


def shown_inputs(gathered: Gathered, evidence: SealedEvidence) -> list[Input]:
    """List the inputs of the feedback that generators are shown. Such an input cannot prove a gain in a later run."""
    shown = {each["source"] for each in evidence.corrections}
    shown.update(cited for finding in evidence.findings for cited in finding.evidence)
    return [
        Input(key(each), form(redacted(each.input)), searched=True)
        for name, each in gathered.feedback.items()
        if each.input is not None and not shown.isdisjoint((citation(name), masked(citation(name))))
    ]


def whole_report(gathered: Gathered, formats: Formats) -> TraceSummary:
    """Return the evidence's trace summary without anyone's text, which may be a held-back task's or be private."""
    trace_summary = observe(gathered.opened(), formats, gathered.feedback, meter=bounded(_TOO_MUCH), timed=True)
    trace_summary.findings = [Diagnosed(**dict(each.cited())) for each in trace_summary.findings]
    return trace_summary


def _observed(trace_summary: TraceSummary, seconds: float) -> Observed:
    gaps = [*trace_summary.advice, *dict.fromkeys(trace_summary.lower_bounds.values())]
    gaps += [f"{each.file}:{each.line}: {each.reason}" for each in trace_summary.corruption[:2]]
    if trace_summary.skipped and not trace_summary.files:
        gaps.insert(
            0, f"No source is a trace that Hone can read; `hone observe` says why. One is {trace_summary.skipped[0]}."
        )
    return Observed(
        gaps=[cut(masked(gap), MESSAGE_LENGTH) for gap in gaps[:10]],
        sessions=trace_summary.sessions,
        start=trace_summary.start,
        end=trace_summary.end,
        model_calls=trace_summary.model_calls,
        tool_calls=trace_summary.tool_calls,
        tool_errors=trace_summary.tool_errors,
        corrupt=trace_summary.corrupt,
        feedback=trace_summary.feedback,
        withheld=trace_summary.withheld,
        duration=f"{max(seconds, 0.001):.3f}s",
    )


def unusable(evidence: SealedEvidence) -> str | None:
    """Why no change may be tried on this evidence."""
    if evidence.coverage in ("complete", "degraded") or any(each.surface for each in evidence.findings):
        return None
    return f"The evidence is {evidence.coverage}, so nothing was tried. {' '.join(evidence.observed.gaps[:2])}"


def summary(evidence: SealedEvidence) -> str:
    """What a read-only run ends with."""
    seen, findings = evidence.observed, evidence.findings
    text = f"{count(seen.sessions, 'session')} and {count(seen.feedback, 'piece')} of feedback gave "
    text += f"{count(len(findings), 'finding')}; coverage is {evidence.coverage}."
    if findings and findings[0].surface:
        text += (
            f" The first: {findings[0].pattern}. To measure a change to {findings[0].surface}, run without readOnly."
        )
    elif findings:
        text += f" The first: {findings[0].pattern}. {findings[0].advice}"
    return " ".join([text, *seen.gaps[: 1 if evidence.coverage in ("corrupt", "uncaptured") else 0]])

"""Runs one observation: reads traces and feedback, and builds their trace summary."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import IO

from hone.api.feedback import Feedback
from hone.api.masking import masked
from hone.api.observation import Estimate, ModelUse, Outcomes, ToolUse, TraceSummary, Turns
from hone.metering.prices import money
from hone.observe import coverage, feedback
from hone.observe.diagnosis import Diagnosis, Hidden, Withhold
from hone.observe.formats import Formats
from hone.observe.incidents import Incident, Request
from hone.observe.reading import Reading
from hone.observe.span_buffer import Pool
from hone.observe.symptoms import Symptoms
from hone.observe.tally import Pricing, Tally, TokenSums
from hone.observe.timeline import Timeline
from hone.wire.canonical import as_text

Source = tuple[str, IO[bytes]]


def observe(
    sources: Iterable[Source],
    formats: Formats,
    said: Mapping[str, Feedback] | None = None,
    *,
    pricing: Pricing | None = None,
    withhold: Withhold | None = None,
    hidden: Hidden | None = None,
    listener: Callable[[Incident], None] | None = None,
    on_request: Callable[[Request], None] | None = None,
    meter: Callable[[bytes], bytes] = bytes,
    timed: bool = False,
) -> TraceSummary:
    """Summarise the traces and the public feedback in `said`.

    `listener` hears each incident that is counted, and `on_request` each message of a user's.
    """
    diagnosis = Diagnosis(withhold, listener, on_request, hidden)
    said = {name: each for name, each in (said or {}).items() if not each.private}
    for each in said.values():
        if each.session and each.input is not None:
            diagnosis.asked(Request(each.session, as_text(each.input)))
    with contextlib.closing(Pool()) as spans:
        reading = Reading(formats, spans)
        for name, source in sources:
            reading.read(name, source, meter)
        ledger = reading.ledger
        # Incidents in traces that are mostly lost would be a sample of unknown bias.
        unusable = coverage.too_corrupt(ledger.lost, ledger.lost + ledger.rows.total())
        tally = Tally(reading, Symptoms(Diagnosis() if unusable else diagnosis, reading.intake.names), pricing)
        timeline = Timeline(reading.intake.start, reading.intake.end)
        tally.take(reading.spans(), timeline.note if timed else None)
    for incident in feedback.incidents(said):
        diagnosis.note(incident)
    summary = _summary(reading, tally, diagnosis, list(said.values()))
    summary.timeline = timeline.lanes()
    if pricing:
        unpriced = Counter[str]()
        for name, number in sorted(tally.unpriced.items()):
            unpriced[masked(name) or "unknown"] += number
        priced = summary.model_calls > tally.unpriced.total()
        summary.estimated_cost = Estimate(usd=money(tally.estimate) if priced else None, unpriced=unpriced)
    tally.counts["overwrites"] = tally.steps.overwrites
    coverage.assess(summary, tally.counts, ledger)
    return summary


def _summary(reading: Reading, tally: Tally, diagnosis: Diagnosis, said: list[Feedback]) -> TraceSummary:
    tree = tally.subagents.tree(lambda span, reason: tally.report("subagents", span, reason))
    counts, tools, total = tally.counts, _uses(tally, "tools"), TokenSums()
    ledger, intake, models = reading.ledger, reading.intake, defaultdict[str, TokenSums](TokenSums)
    for name, sums in tally.models.items():
        models[masked(name) or "unknown"].add(sums.usage, sums.calls)
        total.add(sums.usage, sums.calls)
    rated = [good for each in said if (good := feedback.is_good(each)) is not None]
    turns = Turns(
        count=counts["turns"],
        completed=counts["completed"],
        interrupted=counts["interrupted"],
        failed=counts["failed"],
    )
    return TraceSummary(
        coverage="uncaptured",
        field_coverage={},
        files=reading.files,
        rows=ledger.rows.total() + ledger.lost,
        sessions=len(intake.sessions),
        start=_time(intake.start),
        end=_time(intake.end),
        model_calls=total.calls,
        tool_calls=sum(each.calls for each in tools.values()),
        tool_errors=sum(each.errors for each in tools.values()),
        subagents=len(tree),
        tokens=total.counts(),
        cost=money(tally.cost) if counts["priced"] else None,
        latency=tally.latency(),
        failures=dict(sorted(tally.symptoms.failures.items())),
        turns=turns if turns.count else None,
        outcomes=Outcomes(good=sum(rated), bad=len(rated) - sum(rated)) if rated else None,
        feedback=len(said),
        models={name: ModelUse(calls=sums.calls, tokens=sums.counts()) for name, sums in sorted(models.items())},
        tools=tools,
        mcp_servers=_uses(tally, "mcpServers"),
        skills=_uses(tally, "skills"),
        subagent_tree=tree,
        trajectory=tally.steps.figures() if tools else None,
        unresolved_parents=counts["unresolved"],
        formats=reading.figures(),
        unavailable={},
        lower_bounds={},
        left_out=dict(sorted(ledger.left_out.items())),
        not_understood={what: times for (_, what), times in sorted(ledger.doubts.items())},
        skipped=reading.skipped,
        corrupt=ledger.lost + ledger.impossibles.total(),
        corruption=sorted(ledger.corruption, key=lambda each: (each.file, each.line)),
        withheld=diagnosis.withheld,
        findings=diagnosis.findings(),
        advice=[],
    )


def _uses(tally: Tally, wanted: str) -> dict[str, ToolUse]:
    """Count the calls and errors of one group by name, the most used first."""
    uses: dict[str, ToolUse] = {}
    for (group, name, failed), number in tally.calls.items():
        if group == wanted:
            use = uses.setdefault(masked(name), ToolUse())
            use.calls, use.errors = use.calls + number, use.errors + number * failed
    return dict(sorted(uses.items(), key=lambda item: (-item[1].calls, item[0])))


def _time(seconds: float) -> str | None:
    if math.isinf(seconds):
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

"""Adds up the spans, in one pass."""

import itertools
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from operator import attrgetter, itemgetter

from hone.api.figures import Summary
from hone.api.observation import TokenCounts
from hone.metering.usage import Tokens
from hone.observe.joining import joined
from hone.observe.nesting import settle
from hone.observe.reading import Reading
from hone.observe.spans import EARLIEST, Place, Span, Usage
from hone.observe.subagents import Subagents
from hone.observe.symptoms import Symptoms
from hone.observe.trajectory import Steps

Pricing = Callable[[str, Tokens], Decimal | None]
"""What one call of a model would cost; None if the model has no price."""


class TokenSums:
    def __init__(self) -> None:
        self.calls = 0
        self._sums: list[int | None] = [None] * 4

    def add(self, usage: Usage | None, calls: int = 1) -> None:
        self.calls += calls
        sums = self._sums
        for index, number in enumerate(usage or ()):
            if number is not None:
                sums[index] = (sums[index] or 0) + number

    @property
    def usage(self) -> Usage:
        uncached, output, reads, writes = self._sums
        return uncached, output, reads, writes

    def counts(self) -> TokenCounts | None:
        fields = dict(zip(TokenCounts.model_fields, self._sums, strict=True))
        return TokenCounts(**fields) if any(number is not None for number in self._sums) else None


class Tally:
    def __init__(self, reading: Reading, symptoms: Symptoms, pricing: Pricing | None = None) -> None:
        self._reading, self._pricing, self.symptoms = reading, pricing, symptoms
        self.steps, self.subagents = Steps(), Subagents()
        self.models: dict[str, TokenSums] = defaultdict(TokenSums)
        self.calls: Counter[tuple[str, str, bool]] = Counter()
        """The number of calls, by group (tools, mcpServers or skills), name and whether they failed."""
        self.counts: Counter[str] = Counter()
        self.cost = self.estimate = Decimal(0)
        self.unpriced: Counter[str] = Counter()
        self._ended = False
        self._durations = {kind: array("d") for kind in ("turn", "model", "tool")}

    def take(self, spans: Iterable[Span], watch: Callable[[Span], None] | None = None) -> None:
        """Add up the spans, which must come by trace and then by time."""
        handlers = {"model": self._model, "tool": self._tool, "turn": self._turn, "mark": self._mark}
        for trace in map(itemgetter(1), itertools.groupby(spans, attrgetter("trace"))):
            self.steps.new_trace()
            self.symptoms.new_trace()
            self._ended = False
            first = next(trace)
            whole = itertools.chain([first], trace)
            self.counts["traces"] += 1
            for span in self._settled(list(whole)) if first.nested else joined(whole):
                handlers.get(span.kind, self._other)(span)
                if watch:
                    watch(span)

    def _settled(self, spans: list[Span]) -> list[Span]:
        settled = settle(spans)
        if any(span.role != "setup" for span in settled.spans):
            self._reading.intake.sessions.add(settled.spans[0].session or settled.spans[0].trace)
        self.counts["unresolved"] += settled.unresolved
        if settled.wrappers:
            self._reading.ledger.left_out["spans that repeat the usage of a call below them"] += settled.wrappers
        return settled.spans

    def _model(self, span: Span) -> None:
        counts, usage = self.counts, span.tokens
        if span.failed:
            self.symptoms.other(span)
            if usage is None:
                return
        self.models[span.name].add(usage)
        self.subagents.calls[span.agent, "model"] += 1
        if usage is None or usage[0] is None or usage[1] is None:
            counts["without usage"] += 1
        if not span.final:
            counts["unfinished"] += 1
        if span.replayed:
            counts["replayed"] += 1
        if span.cost is not None:
            counts["priced"] += 1
            self.cost += Decimal(span.cost)
        if self._pricing:
            self._estimate(span, self._pricing)
        if span.end:
            self._time("model", span)

    def _estimate(self, span: Span, pricing: Pricing) -> None:
        uncached, output, reads, writes = (number or 0 for number in span.tokens or (0, 0, 0, 0))
        tokens = Tokens(input=uncached, output=output, cache_read=reads, cache_write=writes)
        if span.tokens and (cost := pricing(span.name, tokens)) is not None:
            self.estimate += cost
        else:
            self.unpriced[span.name] += 1

    def _tool(self, span: Span) -> None:
        if span.spawned and not span.name:
            self.subagents.delegation(span)
        if not span.name:
            self.counts["without call"] += 1
            return
        failed = bool(span.failed)
        self.calls["tools", span.name, failed] += 1
        self.subagents.calls[span.agent, "tool"] += 1
        if span.server:
            self.calls["mcpServers", span.server, failed] += 1
        if span.failed is None:
            self.counts["without result"] += 1
        self._time("tool", span)
        self.symptoms.call(span, self.steps.call(span))
        if span.role == "skill":
            self.calls["skills", span.subject or "unknown", failed] += 1
        elif span.role == "delegate":
            self.subagents.delegation(span)

    def _turn(self, span: Span) -> None:
        self.counts["turns"] += 1
        self._ended = False
        self.steps.turn()
        self.symptoms.turn(span)

    def _mark(self, span: Span) -> None:
        # A client may note the duration of a turn that has already failed.
        if span.name in ("completed", "failed", "interrupted") and not (self._ended and span.name == "completed"):
            self.counts[span.name] += 1
            self._ended = span.name != "completed"
        if span.name in ("completed", "failed"):
            self._time("turn", span)
        else:
            self.symptoms.other(span)

    def _other(self, span: Span) -> None:
        if span.kind == "agent":
            self.subagents.agent(span)
            if span.name:
                self.symptoms.types[span.agent] = span.name
        if span.failed or (span.kind == "retrieval" and span.output_bytes == 0):
            self.symptoms.other(span)
        if span.start and span.end and span.end < span.start:
            self._time("step", span)

    def _time(self, kind: str, span: Span) -> None:
        if span.start is None or span.end is None or span.replayed:
            return
        if span.end < span.start:
            self.report("latency", span, f"It ends {span.start - span.end:.3f}s before it starts.")
        elif span.start < EARLIEST:
            self.report("latency", span, "Its duration puts its start before 2001.")
        else:
            self._durations[kind].append(span.end - span.start)

    def report(self, field: str, span: Span, reason: str) -> None:
        self._reading.ledger.impossible(field, Place(self._reading.intake.names[span.file], span.line), reason)

    def latency(self) -> dict[str, Summary | None] | None:
        summaries = {kind: _summary(sorted(seconds)) for kind, seconds in self._durations.items()}
        return summaries if any(summaries.values()) else None


def _summary(seconds: list[float]) -> Summary | None:
    if not seconds:
        return None
    figures = math.fsum(seconds) / len(seconds), seconds[math.ceil(0.95 * len(seconds)) - 1], seconds[-1]
    return Summary(**{name: round(1000 * each, 1) for name, each in zip(("mean", "p95", "max"), figures, strict=True)})

"""Says of each field of a trace summary whether it can be trusted, and if not, why."""

from collections import Counter
from collections.abc import Iterator

from hone.api.errors import count
from hone.api.findings import Coverage
from hone.api.observation import TraceSummary
from hone.observe.read_log import Ledger

_COUNTED = ("modelCalls", "toolCalls", "toolErrors", "subagents", "tokens", "cost")
# Most agents record no price or rating, and are observed well without.
_OPTIONAL = ("cost", "outcomes", "trajectory", "opsle")
_NAMED = 3
_NO_USAGE = "Export usage with each model call: gen_ai.usage.* or llm.token_count.* on its span."


def too_corrupt(unreadable: int, rows: int) -> bool:
    return 3 * unreadable > rows


def assess(summary: TraceSummary, counts: Counter[str], ledger: Ledger) -> None:
    """Fill in the summary's coverage, unavailable, lowerBounds and advice."""
    unreadable, impossibles = ledger.lost, ledger.impossibles
    corrupt, captured = too_corrupt(unreadable, summary.rows), counts["traces"] > 0
    summary.unavailable = dict(_unavailable(summary, captured))
    for field, reason in (*_doubts(ledger), *_lower_bounds(summary, counts, ledger)):
        if field.partition(".")[0] not in summary.unavailable:
            summary.lower_bounds[field] = f"{summary.lower_bounds.get(field, '')} {reason}".strip()
    flawed = {field.partition(".")[0] for field in summary.lower_bounds} | set(impossibles)
    if "toolCalls" in flawed or "toolErrors" in flawed:
        flawed.add("trajectory")
    fields = ("sessions", "timeRange", *_COUNTED, "latency", "turns", "outcomes", "trajectory")

    def of(field: str) -> Coverage:
        if field in summary.unavailable:
            return "corrupt" if field in impossibles else "uncaptured"
        if field != "outcomes" and (corrupt or not (captured or field in ("sessions", "timeRange"))):
            return "corrupt" if corrupt else "uncaptured"
        return "degraded" if field in flawed else "complete"

    summary.field_coverage = {field: of(field) for field in fields}
    records = sum(each.get("records", 0) for each in summary.formats.values())
    if corrupt or (impossibles and not (captured or records)):
        summary.coverage = "corrupt"
    elif captured:
        sound = all(state == "complete" for field, state in summary.field_coverage.items() if field not in _OPTIONAL)
        summary.coverage = "complete" if sound and not impossibles and not ledger.doubts else "degraded"
    elif records or summary.feedback:
        summary.coverage = "degraded" if summary.corrupt or ledger.doubts else "complete"
    summary.advice = list(_advice(summary, counts, unreadable))


def _unavailable(summary: TraceSummary, captured: bool) -> Iterator[tuple[str, str]]:
    if summary.start is None:
        yield "timeRange", "No row has a usable time."
    if summary.tokens is None:
        yield "tokens", "No model call records its usage." if summary.model_calls else "No model call is recorded."
    else:
        for name, number in summary.tokens.model_dump().items():
            if number is None:
                yield f"tokens.{name}", "No model call records it."
    if summary.cost is None:
        yield "cost", "No price is recorded."
    if summary.latency is None:
        yield "latency", "Nothing has both a usable start and a usable end."
    else:
        for kind, measured in summary.latency.items():
            if measured is None:
                yield f"latency.{kind}", f"No {kind if kind == 'turn' else kind + ' call'} has a start and an end."
    if summary.turns is None:
        yield "turns", "No request to the agent is recorded."
    if summary.outcomes is None:
        yield "outcomes", "Traces do not say whether a task was done right, and there is no feedback with a score."
    if summary.trajectory is None:
        yield "trajectory", "No tool call is recorded." if captured else "No span is recorded."
    elif summary.trajectory.gross_mutation_bytes is None:
        yield "trajectory.mutation", "No call of an editing tool is recorded."
    elif summary.trajectory.net_mutation_bytes is None:
        for name in ("netMutationBytes", "amplification"):
            yield f"trajectory.{name}", "An edit replaced text that is not recorded."
    if summary.trajectory and summary.trajectory.repeated_calls is None:
        yield "trajectory.repeatedCalls", "No tool call records its arguments."
    if summary.trajectory and summary.trajectory.tool_output_bytes is None:
        yield "trajectory.toolOutputBytes", "No tool call records its result."


def _doubts(ledger: Ledger) -> Iterator[tuple[str, str]]:
    for doubt, fields in (("tokens", ("tokens", "cost")), ("calls", _COUNTED)):
        if names := sorted(what for kind, what in ledger.doubts if kind == doubt):
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            yield from ((field, f"Hone does not understand {', '.join(names[:_NAMED])}{more}.") for field in fields)


def _lower_bounds(summary: TraceSummary, counts: Counter[str], ledger: Ledger) -> Iterator[tuple[str, str]]:
    def each(number: int, noun: str, rest: str, *fields: str) -> Iterator[tuple[str, str]]:
        return ((field, f"{count(number, noun)} {rest}.") for field in fields if number)

    missing = sum(agent.model_calls is None for agent in summary.subagent_tree)
    yield from each(ledger.lost, "row", "could not be read", *_COUNTED, "turns")
    yield from each(missing, "subagent", "left no transcript here", *_COUNTED)
    yield from each(summary.unresolved_parents, "span", "with a parent that the export lacks", *_COUNTED)
    yield from each(counts["without usage"], "model call", "recorded no usage", "tokens")
    yield from each(ledger.impossibles["tokens"], "impossible count", "left out", "tokens")
    yield from each(ledger.impossibles["modelCalls"], "running total", "skipped calls", "modelCalls")
    yield from each(counts["unfinished"], "model call", "recorded no final output count", "tokens.output")
    yield from each(counts["without result"], "tool call", "with no recorded result", "toolErrors")
    yield from each(counts["without call"], "tool result", "with no recorded call", "toolCalls", "toolErrors")
    yield from each(summary.model_calls - counts["priced"], "model call", "recorded no price", "cost")
    yield from each(counts["overwrites"], "edit", "replaced text that is not recorded", "trajectory.grossMutationBytes")


def _advice(summary: TraceSummary, counts: Counter[str], unreadable: int) -> Iterator[str]:
    if summary.coverage == "uncaptured":
        yield (
            "The evidence holds no request, model call or tool call. Give whole session files of Claude Code or "
            "Codex, or have the agent export OpenTelemetry spans."
        )
    if summary.coverage == "corrupt":
        yield "Too much of the evidence is unreadable or impossible to conclude anything from it. Export it again."
    elif unreadable:
        yield f"{count(unreadable, 'row')} could not be read. Copy a trace only after its writer has closed it."
    if counts["without usage"]:
        yield _NO_USAGE
    if summary.unresolved_parents:
        yield "Some spans lack their parents. Export whole traces, from every service that takes part."
    if any(agent.model_calls is None for agent in summary.subagent_tree):
        yield "Some subagents' transcripts are missing. Give the session's folder along with its file."
    if counts["replayed"]:
        yield (
            f"A fork's copy of its parent's history is the only record of {count(counts['replayed'], 'model call')}. "
            "Give the parent's rollout too; nothing is then counted twice."
        )

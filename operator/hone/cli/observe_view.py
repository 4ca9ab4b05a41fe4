"""Lays out a trace summary for the terminal: what went wrong first, then the figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from hone.api.errors import count
from hone.api.observation import Subagent, ToolUse, TraceSummary
from hone.api.trajectory import Trajectory
from hone.cli.terminal import one_line, row
from hone.observe.subagents import outline
from hone.present.change import finding

_LISTED = 8
_TOKENS = {"input": "input", "output": "output", "cacheRead": "read from cache", "cacheWrite": "written to cache"}


def render(report: TraceSummary) -> str:
    period = f", from {report.start} to {report.end}" if report.start else ""
    said = f", and {count(report.feedback, 'piece')} of feedback" if report.feedback else ""
    lines = [f"{count(report.sessions, 'session')} in {count(report.files, 'file')}{period}{said}", ""]
    for number, each in enumerate(report.findings, 1):
        lines.append(row(f"Finding {number}", f"{finding(each)} {each.advice}"))
        lines += [row("", f"For example: {one_line(example, 160)}") for example in each.examples[:1]]
        lines += [row("", f"  {one_line(citation, 1024)}") for citation in each.evidence[:2]]
    if report.findings:
        lines.append(row("", "A finding is a hypothesis until a run has measured a change."))
    else:
        usable = report.coverage in ("complete", "degraded")
        lines.append(row("Findings", "None." if usable else "None can be drawn from this evidence."))
    gaps = dict.fromkeys(gap for reasons in report.lower_bounds.values() for gap in re.split(r"(?<=\.) ", reasons))
    lines += ["", row("Coverage", " ".join([f"{report.coverage}.", *gaps]))]
    lines += [row(label, text) for label, text in _figures(report) if text]
    return "\n".join(lines)


def _figures(report: TraceSummary) -> Iterator[tuple[str, str]]:
    def bound(*fields: str) -> str:
        return "at least " if report.lower_bounds.keys() & set(fields) else ""

    if report.field_coverage["modelCalls"] != "uncaptured":
        models = ", ".join(f"{one_line(name, 60)} {use.calls:,}" for name, use in report.models.items())
        yield "Models", f"{bound('modelCalls')}{count(report.model_calls, 'call')}{': ' * bool(models)}{models}."
        counts = report.tokens.model_dump() if report.tokens else {}
        shown = [f"{bound('tokens', f'tokens.{k}')}{n:,} {_TOKENS[k]}" for k, n in counts.items() if n is not None]
        yield "Tokens", f"{', '.join(shown)}." if shown else f"unavailable. {report.unavailable['tokens']}"
        yield "Cost", f"{bound('cost')}${report.cost}." if report.cost else f"unavailable. {report.unavailable['cost']}"
        yield "Estimate", _estimate(report)
        yield "Latency", _latency(report)
        if turns := report.turns:
            endings = {"completed": turns.completed, "interrupted": turns.interrupted, "failed": turns.failed}
            yield "Turns", f"{turns.count:,}" + (f"; recorded as {_counts(endings)}." if any(endings.values()) else ".")
        tools = f"{bound('toolCalls')}{count(report.tool_calls, 'call')}, {bound('toolErrors')}{report.tool_errors:,}"
        yield "Tools", f"{tools} failed. {_uses(report.tools)}"
    rated = report.outcomes and f"{report.outcomes.good:,} rated good, {report.outcomes.bad:,} bad."
    yield "Outcomes", rated or f"unavailable. {report.unavailable['outcomes']}"
    yield "Failures", f"{_counts(report.failures)}." if report.failures else ""
    yield "MCP servers", _uses(report.mcp_servers)
    yield "Skills", _uses(report.skills)
    yield "Subagents", "\n".join([f"{report.subagents:,}", *_tree(report.subagent_tree)]) if report.subagents else ""
    yield "Trajectory", _trajectory(report.trajectory) if report.trajectory else ""
    for name, figures in report.formats.items():
        yield name.capitalize(), "\n".join(figures.get("summary", ()))
    yield "Left out", f"{_counts(report.left_out)}." if report.left_out else ""
    yield "Skipped", f"{count(len(report.skipped), 'file')} that held no trace." if report.skipped else ""
    for each in report.corruption[:5]:
        yield "Corrupt", one_line(f"{each.file}:{each.line}: {each.reason}", 1024)
    yield "", f"and {report.corrupt - 5:,} more; see -o json." if report.corrupt > 5 else ""
    yield "Advice", "\n".join(report.advice)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {one_line(name, 60)}" for name, number in counts.items() if number)


def _uses(uses: Mapping[str, ToolUse]) -> str:
    shown = [
        f"{one_line(name, 60)} {use.calls:,}" + (f" ({use.errors:,} failed)" if use.errors else "")
        for name, use in list(uses.items())[:_LISTED]
    ]
    return ", ".join(shown + [f"and {len(uses) - _LISTED:,} more"] * (len(uses) > _LISTED)) + "." * bool(uses)


def _estimate(report: TraceSummary) -> str:
    if (estimate := report.estimated_cost) is None:
        return ""
    left_out = f" It leaves out calls with no price or usage: {_counts(estimate.unpriced)}." * bool(estimate.unpriced)
    return f"${float(estimate.usd):,.4f}. {estimate.label}{left_out}" if estimate.usd else f"unavailable.{left_out}"


def _latency(report: TraceSummary) -> str:
    if report.latency is None:
        return f"unavailable. {report.unavailable['latency']}"
    parts = [
        f"{kind}s {f'{each.mean / 1000:,.2f}s (p95 {each.p95 / 1000:,.2f}s)' if each else 'unavailable'}"
        for kind, each in report.latency.items()
    ]
    return f"Mean of {', '.join(parts)}."


def _tree(agents: Sequence[Subagent]) -> list[str]:
    lines: list[str] = []
    for depth, agent in islice(outline(agents), _LISTED):
        calls = f"{count(agent.model_calls or 0, 'model call')}, {count(agent.tool_calls or 0, 'tool call')}"
        doubt = "" if agent.parent else "; its parent is ambiguous" if agent.possible_calls else "; parent unknown"
        name = one_line(f"{agent.type or 'subagent'} {agent.id.rpartition('/')[2]}", 60)
        lines.append(f"{'  ' * depth}{name}: {'no transcript' if agent.model_calls is None else calls}{doubt}")
    return lines + [f"  and {len(agents) - len(lines):,} more"] * (len(agents) > len(lines))


def _trajectory(path: Trajectory) -> str:
    parts = [] if path.repeated_calls is None else [f"{count(path.repeated_calls, 'repeated call')}."]
    parts += [] if path.tool_output_bytes is None else [f"{path.tool_output_bytes:,} bytes of tool output."]
    if path.gross_mutation_bytes is not None:
        amplification = f"{path.amplification:.2f}" if path.amplification else "undefined"
        if path.net_mutation_bytes is None:
            changed = f"at least {path.gross_mutation_bytes:,} bytes"
        else:
            changed = f"{path.gross_mutation_bytes:,} bytes, {path.net_mutation_bytes:+,} net"
            changed += f" (amplification {amplification})"
        parts.append(
            f"{count(path.edits, 'edit')} changed {changed}, with {path.edit_payload_bytes:,} bytes of payload."
        )
    return " ".join(parts + [f"Revisits: {_counts(path.revisits)}."] * bool(path.revisits))

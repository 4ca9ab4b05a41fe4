"""Arranges a Proposal into the sections and tables of an export, which `formats` writes as Markdown or HTML."""

from dataclasses import dataclass

from hone.api.errors import count
from hone.api.figures import Holdout, Slice
from hone.api.proposal import ProposalSpec, ProposalStatus, Sealed
from hone.present.change import Change, finding
from hone.present.numbers import points, share
from hone.present.results import Results

_KEYS_SHOWN = 50
_DEIDENTIFIED = "This is deidentified: names are serial numbers, and the diff and every other text are left out."


@dataclass(frozen=True)
class Section:
    title: str
    notes: list[str]
    rows: list[list[str]]
    """The section's table, heading first. A heading alone is not drawn."""


@dataclass(frozen=True)
class Summary:
    title: str
    lead: str
    cautions: list[str]
    holdout: Holdout
    diff: str
    before_diff: list[Section]
    after_diff: list[Section]
    digests: dict[str, str]


def summarize(name: str, spec: ProposalSpec, status: ProposalStatus | None, diff: str) -> Summary:
    """Gather what an export says of a Proposal. A deidentified one has no status."""
    sealed, evidence = spec.sealed, spec.sealed.evidence
    change = Change(sealed, status or ProposalStatus())
    target = f"ConfigMap {sealed.target.name}" if status else "the profile"
    gates = [[each.name, each.result, each.message][: 3 if status else 2] for each in sealed.gates]
    reviews = [[each.reviewer, each.decision, each.comment or ""] for each in (status.reviews if status else [])]
    after = [
        Section("Findings", [finding(each) for each in sealed.findings], []),
        _slices("Results by tag", "Tag", evidence.tags),
        _slices("Expected values that got worse", "Expected", evidence.worse),
        Section("Gates", [], [["Gate", "Result", "Found"][: len(gates[0])], *gates]),
        Section("After approval", change.afterwards, []),
        Section("Reviews", [], [["Reviewer", "Decision", "Comment"], *reviews]),
    ]
    profiles = {"Profile before": sealed.base_digest, "Profile after": sealed.candidate_digest}
    return Summary(
        title=f"Proposal {name}" + (f": {change.state}" if status else ""),
        lead=f"This change to {target} {change.results.gain}.",
        cautions=change.cautions + ([] if status else [_DEIDENTIFIED]),
        holdout=evidence.holdout,
        diff=diff,
        before_diff=[_results(change.results), _changes(sealed)],
        after_diff=[each for each in after if each.notes or each.rows[1:]],
        digests={"Proposal": spec.digest, **(profiles if status else {})},
    )


def _results(results: Results) -> Section:
    rows = [
        ["Measure", "Before", "After", "Change"],
        ["Quality", *results.score, f"{points(results.figures.holdout.delta)} points"],
    ]
    for name, use in results.usage.items():
        if use.unavailable:
            rows.append([name, "unavailable", "unavailable", use.unavailable])
        else:
            arms = (f"{mean} (p95 {p95})" for mean, p95 in zip(use.mean, use.p95, strict=True))
            rows.append([name, *arms, f"{use.change} ({use.spread})" if use.change else "unavailable"])
    rows.append(["Failed executions", *results.failures, ""])
    return Section("Results", [results.tally, f"Hone is {results.certainty}", *results.notes], rows)


def _changes(sealed: Sealed) -> Section:
    notes = [f'From "{sealed.generator}". {sealed.rationale}'.strip()] if sealed.generator else []
    if (more := len(sealed.changes) - _KEYS_SHOWN) > 0:
        notes.append(f"{count(more, 'more key')} change.")
    rows = [[each.key, each.surface, each.change, f"+{each.added} -{each.removed}"] for each in sealed.changes]
    return Section("What changes", notes, [["Key", "Surface", "Change", "Lines"], *rows[:_KEYS_SHOWN]])


def _slices(title: str, noun: str, slices: list[Slice]) -> Section:
    rows = [[s.name, f"{s.tasks:,}", share(s.baseline), share(s.candidate), points(s.delta)] for s in slices]
    return Section(title, [], [[noun, "Tasks", "Before", "After", "Points"], *rows])

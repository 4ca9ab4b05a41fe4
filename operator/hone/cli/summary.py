"""What a Proposal says to someone who has no Hone. Its texts are plain: each format escapes them in its own way."""

from collections.abc import Iterator
from dataclasses import dataclass

from hone.api.errors import count
from hone.api.figures import METHODS, Figures, Holdout, Slice, percent, scored
from hone.api.proposal import ProposalSpec, ProposalStatus, Sealed
from hone.cli import proposal_view as words
from hone.cli.observe_view import finding
from hone.measure.comparison import points

_KEYS_SHOWN = 50
_DEIDENTIFIED = "This is deidentified: names are serial numbers, and the diff and every other text are left out."


@dataclass(frozen=True)
class Section:
    title: str
    notes: list[str]
    rows: list[list[str]]
    """The first is the heading. With no other, there is no table."""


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
    """A deidentified Proposal has no status."""
    sealed, evidence = spec.sealed, spec.sealed.evidence
    state = f": {(status.state or 'awaiting-review').replace('-', ' ')}" if status else ""
    cautions = words.cautions(sealed, status or ProposalStatus())
    gates = [[each.name, each.result, each.message][: 3 if status else 2] for each in sealed.gates]
    reviews = [[each.reviewer, each.decision, each.comment or ""] for each in (status.reviews if status else [])]
    after = [
        Section("Findings", [finding(each) for each in sealed.findings], []),
        _slices("Results by tag", "Tag", evidence.tags),
        _slices("Expected values that got worse", "Expected", evidence.worse),
        Section("Gates", [], [["Gate", "Result", "Found"][: len(gates[0])], *gates]),
        Section("After approval", list(filter(None, [words.afterwards(sealed)])), []),
        Section("Reviews", [], [["Reviewer", "Decision", "Comment"], *reviews]),
    ]
    profiles = {"Profile before": sealed.base_digest, "Profile after": sealed.candidate_digest}
    return Summary(
        title=f"Proposal {name}{state}",
        lead=_lead(evidence, f"ConfigMap {sealed.target.name}" if status else "the profile"),
        cautions=list(filter(None, [*cautions, "" if status else _DEIDENTIFIED])),
        holdout=evidence.holdout,
        diff=diff,
        before_diff=[_figures(evidence), _changes(sealed)],
        after_diff=[each for each in after if each.notes or each.rows[1:]],
        digests={"Proposal": spec.digest, **(profiles if status else {})},
    )


def _lead(evidence: Figures, target: str) -> str:
    held = evidence.holdout
    saving = "" if evidence.objective == "quality" else f" It is {words.describe_saving(evidence)}."
    return (
        f"This change to {target} takes quality from {held.baseline:.1%} to {held.candidate:.1%} "
        f"on {scored(held, 'held-back task')}.{saving}"
    )


def _figures(evidence: Figures) -> Section:
    held, failures = evidence.holdout, evidence.failures
    unit = "group" if held.units < held.tasks else "task"
    bounds = f"{percent(held.confidence)} interval {points(held.interval.low)} to {points(held.interval.high)}"
    rows = [
        ["Measure", "Before", "After", "Change"],
        ["Quality", f"{held.baseline:.1%}", f"{held.candidate:.1%}", f"{points(held.delta)} points ({bounds})"],
        *_usage(evidence),
        ["Failed executions", words.counts(failures.baseline), words.counts(failures.candidate), ""],
    ]
    notes = [f"{count(held.wins, unit)} got better, and {held.losses:,} got worse ({METHODS[held.method]})."]
    notes += ["Every mean, also by tag, weighs each group equally."] if unit == "group" else []
    notes += [held.early_stop] if held.stopped_early else []
    notes += [f"A judge gave the scores. {words.agreement(evidence.judge)}"] if evidence.judge else []
    return Section("Results", notes, rows)


def _usage(evidence: Figures) -> Iterator[list[str]]:
    for name, use in (("Tokens", evidence.tokens), ("Cost", evidence.cost), ("Latency", evidence.latency)):
        if not (use.baseline and use.candidate):
            yield [name, "unavailable", "unavailable", use.unavailable or ""]
            continue
        arms = [
            f"{words.amount(arm.mean, use.unit)} (p95 {words.amount(arm.p95, use.unit)})"
            for arm in (use.baseline, use.candidate)
        ]
        rough = use.interval and f"{use.change:+.0%} (roughly {use.interval.low:+.0%} to {use.interval.high:+.0%})"
        yield [name, *arms, rough or "unavailable"]


def _changes(sealed: Sealed) -> Section:
    notes = [f'From "{sealed.generator}". {sealed.rationale}'.strip()] if sealed.generator else []
    if (more := len(sealed.changes) - _KEYS_SHOWN) > 0:
        notes.append(f"{count(more, 'more key')} change.")
    rows = [[each.key, each.surface, each.change, f"+{each.added} -{each.removed}"] for each in sealed.changes]
    return Section("What changes", notes, [["Key", "Surface", "Change", "Lines"], *rows[:_KEYS_SHOWN]])


def _slices(title: str, noun: str, slices: list[Slice]) -> Section:
    rows = [[s.name, f"{s.tasks:,}", f"{s.baseline:.1%}", f"{s.candidate:.1%}", points(s.delta)] for s in slices]
    return Section(title, [], [[noun, "Tasks", "Before", "After", "Points"], *rows])

"""Arranges a Proposal or a run into the sections of an export, which `formats` writes as Markdown or HTML."""

from dataclasses import dataclass

from hone.api.base import Interval
from hone.api.candidate import Score
from hone.api.errors import count
from hone.api.figures import Slice
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus, Sealed
from hone.api.result import RunResult, Tried
from hone.api.run import RunStatus
from hone.present.change import Change, finding
from hone.present.comparison import Measured
from hone.present.criteria import Criteria
from hone.present.numbers import Table, points, share
from hone.present.results import Results
from hone.wire.canonical import canonical, digest

_KEYS_SHOWN = _CANDIDATES_SHOWN = 50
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
    lead: list[str]
    cautions: list[str]
    chart: tuple[float, Interval] | None
    """The measured change, and its interval."""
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
    criteria = change.results.criteria
    profiles = {"Profile before": sealed.base_digest, "Profile after": sealed.candidate_digest}
    return Summary(
        title=f"Proposal {name}" + (f": {change.state}" if status else ""),
        lead=[f"This change to {target} {change.results.headline}."],
        cautions=change.cautions + ([] if status else [_DEIDENTIFIED]),
        chart=(change.results.drawn, evidence.holdout.interval),
        diff=diff,
        before_diff=[
            *_with_criteria(_results(change.results), criteria, criteria.table, criteria.falls),
            _changes(sealed),
        ],
        after_diff=[each for each in after if each.notes or each.rows[1:]],
        digests={"Proposal": spec.digest, **(profiles if status else {})},
    )


def standing(result: RunResult) -> str:
    """Say in a few words how a run without a Proposal ended."""
    measured = _measured(result, None)
    if result.outcome == "observed" and (measured.evaluation or measured.comparison):
        return measured.headline
    worse = measured.comparison and measured.comparison.verdict == "worse"
    bad_news = ", and ".join(filter(None, ["worse" if worse else "", measured.criteria.setback]))
    return f"{bad_news} ({result.outcome})" if bad_news else result.outcome


def summarize_run(result: RunResult, run: Object | None) -> Summary:
    """Gather what an export says of a run that has no Proposal. A deidentified one has no resource."""
    measured = _measured(result, run)
    compared, found = measured.comparison, bool(measured.evaluation or measured.comparison)
    # What follows the first line is a command, or the end of the agent's stderr, which can repeat a task.
    ending = result.message.partition("\n")[0]
    if result.outcome == "proposed" or (found and (result.outcome == "observed" or measured.blocking)):
        ending = ""
    cautions = [*measured.notes, *([] if run else [_DEIDENTIFIED])]
    if result.outcome == "proposed":
        cautions.insert(0, "Its Proposal has been deleted, so this does not say what became of it.")
    results = Section("Results", [f"{label}: {text}" for label, text in measured.facts.items()], measured.figures)
    sections = [
        *_with_criteria(results, measured.criteria, measured.criteria_table, []),
        Section("Results by tag", [], measured.tags),
        _tried(result.candidates),
    ]
    return Summary(
        title=f"Run {result.run}: {standing(result)}",
        lead=[each for each in (ending, *(measured.lead if found else ())) if each],
        cautions=cautions,
        chart=(compared.delta, compared.interval) if compared else None,
        diff="",
        before_diff=[each for each in sections if each.notes or each.rows[1:]],
        after_diff=[],
        digests={"Result": digest(canonical(result.dump())), "Manifest": result.manifest},
    )


def _measured(result: RunResult, run: Object | None) -> Measured:
    status = RunStatus(outcome=result.outcome, evaluation=result.evaluation, comparison=result.comparison)
    return Measured(result.run, {}, status, Measured.of(run).notes if run else [])


def _with_criteria(results: Section, criteria: Criteria, rows: Table, notes: list[str]) -> list[Section]:
    """Add the section of the criteria, if there are any. It comes first if it is bad news."""
    own = [Section("Criteria", notes, rows)] if rows[1:] else []
    return [*own, results] if criteria.setback else [results, *own]


def _tried(candidates: list[Tried]) -> Section:
    def change(score: Score | None) -> str:
        return f"{points(score.delta)} on {count(score.tasks, 'task')}" if score else ""

    def stop(each: Tried) -> str:
        return next((f"{gate.name} ({gate.result})" for gate in each.gates if gate.result != "passed"), "")

    ranked = sorted(candidates, key=lambda each: (not each.holdout, -each.validation.delta if each.validation else 2))
    rows = [[each.generator, change(each.validation), change(each.holdout), stop(each)] for each in ranked]
    more = len(rows) - _CANDIDATES_SHOWN
    heading = ["From", "Points on validation", "Points in the final test", "Stopped at the gate"]
    notes = [f"There were {count(more, 'more candidate')}."] if more > 0 else []
    return Section("What was tried", notes, [heading, *rows[:_CANDIDATES_SHOWN]])


def _results(results: Results) -> Section:
    rows = [
        ["Measure", "Before", "After", "Change"],
        ["Quality", *results.score, f"{points(results.quoted.delta)} points"],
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

"""Lays out an evaluation or a comparison for the terminal, a pull request's comment and a test report.

Its wording comes from `hone.present.comparison`.
"""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from hone.api.errors import BadOption, clipped, printable
from hone.api.names import Object
from hone.api.reports import Forecast, Outlook
from hone.cli import forecast_view, markdown_text, run_rows
from hone.cli.markdown_text import inline
from hone.cli.options import Options
from hone.cli.terminal import row, table, wrapped
from hone.ports.commands import DONE, FAILED
from hone.present.comparison import GOOD, Measured
from hone.present.criteria import described
from hone.present.numbers import Table

_TAGS_SHOWN = 10
_FAULTS = {"passed": None, "failed": "failure", "unavailable": "error"}
_NOT_XML = re.compile("[\ufffe\uffff]")


def check_format(form: str | None, options: Options, *, dry_run: bool) -> None:
    if form and dry_run:
        raise BadOption("--format reports a result, and --dry-run has none. Give one of the two.")
    if form and options.as_json:
        raise BadOption("--format and -o json would both take stdout. Give one.")


def report(run: Object, form: str | None, options: Options, text: str, verdicts: tuple[str, ...] = GOOD) -> None:
    """Print a run in the form that was asked for. Beside a comment or a test report, `text` goes to the log."""
    if form is None:
        options.say(text, run)
        return
    options.note(text)
    options.say_exactly((markdown(run) if form == "markdown" else junit(run, verdicts)).removesuffix("\n"), None)


def dry_run(plan: Forecast | Outlook, notes: Sequence[str], options: Options) -> int:
    """Print what the run would do. Return the exit status, which is 1 if it would end before it measured anything."""
    options.say("\n".join([forecast_view.forecast(plan), *(row("Note", each) for each in notes)]), plan.dump())
    return FAILED if plan.outcome else DONE


def terminal(run: Object, options: Options, more: Sequence[str] = ()) -> str:
    """Lay out a run that has a result, with `more` rows after its spend."""
    result = Measured.of(run)
    lines = [f"ImprovementRun {result.name}: {result.headline}", *map(wrapped, result.lead)]
    if result.status.outcome != "observed":
        # The run has more to say, such as which Proposal it made.
        before, _, after = result.status.summary.rpartition((result.comparison and result.comparison.message) or "\0")
        said = options.with_flags(after if result.status.proposal else before + after, result.status.commands)
        lines.append(wrapped(f"Its outcome is {result.status.outcome}. {said}"))
    return "\n".join([*lines, "", details(run, options, [row("Spent", _spent(result)), *more])])


def details(run: Object, options: Options, more: Sequence[str] = ()) -> str:
    """Lay out what follows the headline and the lead."""
    result = Measured.of(run)
    tags = [[clipped(name, 40), *cells] for name, *cells in result.tags[: _TAGS_SHOWN + 1]]
    others = f"\nand {len(result.tags) - len(tags)} more, which -o json lists" * (len(tags) < len(result.tags))
    purpose, words = result.next_step
    # A row of `more` says at length what the fact with its label only counts.
    facts = [row(label, text) for label, text in result.facts.items() if not any(r.startswith(label) for r in more)]
    blocks = [
        "\n".join(row("Note", each) for each in result.notes),
        *map(table, _main_tables(result)),
        table(tags) + others if tags[1:] else "",
        "\n".join([*facts, *more]),
        f"{purpose}: {options.command(*words)}",
    ]
    return "\n\n".join(filter(None, blocks))


def markdown(run: Object) -> str:
    """Write a comment for a pull request. The run need not have a result."""
    result = Measured.of(run)
    purpose, words = result.next_step
    blocks = [f"## {result.kind}: {inline(result.headline)}", *map(inline, result.lead)]
    blocks += [f"> **Note:** {inline(each)}" for each in result.notes]
    blocks += [markdown_text.table(each) for each in (*_main_tables(result), result.tags) if each[1:]]
    facts = result.facts | {"Spent": _spent(result)}
    blocks.append("\n".join(f"- **{label}:** {inline(text)}" for label, text in facts.items()))
    blocks.append(f"{purpose}, where it ran: `hone {' '.join(words)}`")
    return "\n\n".join(blocks) + "\n"


def junit(run: Object, verdicts: tuple[str, ...] = GOOD) -> str:
    """Write a test report with a case for the result, each gate and each criterion. Any other verdict is a failure."""
    result = Measured.of(run)
    kind, compared = result.kind.lower(), result.comparison
    cases: dict[str, tuple[str | None, str]] = {}
    for gate in compared.gates if compared else ():
        cases[f"{gate.name} gate"] = _FAULTS[gate.result], gate.message
    for each in result.criteria.changes:
        cases[f"{each.name} criterion"] = _FAULTS[each.result], described(each)
    if compared:
        cases["verdict"] = None if compared.verdict in verdicts else "failure", result.verdict
    else:
        cases["result"] = None if result.evaluation else "error", f"{result.headline}. {result.lead[-1]}"
    faults = [fault for fault, _ in cases.values()]
    totals = {"tests": str(len(cases)), "failures": str(faults.count("failure")), "errors": str(faults.count("error"))}
    suites = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(suites, "testsuite", totals, name=f"hone {kind}", skipped="0")
    for name, (fault, message) in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname=f"hone.{kind}", name=_xml(name))
        if fault:
            ElementTree.SubElement(case, fault, message=_xml(message)).text = _xml(message)
        ElementTree.SubElement(case, "system-out").text = _xml(message if " " in name else _plain(result))
    ElementTree.indent(suites)
    # In ASCII, so that the declaration is true whatever stdout's encoding is.
    report: bytes = ElementTree.tostring(suites, "us-ascii", xml_declaration=True)
    return report.decode() + "\n"


def _main_tables(result: Measured) -> list[Table]:
    """The figures and the criteria, which come first if they are bad news."""
    tables = [result.figures, result.criteria_table]
    return [each for each in (reversed(tables) if result.criteria.setback else tables) if each[1:]]


def _plain(result: Measured) -> str:
    tables = [*_main_tables(result), result.tags]
    facts = [f"{label}: {text}" for label, text in (result.facts | {"Spent": _spent(result)}).items()]
    return "\n".join([result.headline, *result.lead, *result.notes, *(table(t) for t in tables if t[1:]), *facts])


def _spent(result: Measured) -> str:
    spend = result.status.spend
    users = sum(each.tokens or 0 for each in spend.breakdown if each.role == "user")
    simulated = f" The simulated user took {users:,} of the tokens." * bool(users)
    return f"{run_rows.used(spend, result.spec.get('budget'))}, {spend.duration}.{simulated}"


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))

"""Lays out a Proposal for the terminal, on one screen. Its wording comes from `hone.present`."""

import itertools
import json
import shlex
from collections.abc import Iterator

from hone.api import names
from hone.api.errors import CUT, clipped, count
from hone.api.figures import NO_SPANS, FrontPoint, Slice
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus, Sealed
from hone.api.yardstick import Cue
from hone.cli import run_rows
from hone.cli.options import Options
from hone.cli.terminal import INDENT, one_line, row, table, width
from hone.present.change import Change, finding
from hone.present.numbers import amount, points, share
from hone.present.results import Results, Use, agreement

_DIFF_LINES = 10
_CONTEXT = 24
_BEFORE = {"stopped": "approved", "reverted": "activated"}


def render(obj: Object, options: Options, activation: str | None = None, bad_news: str | None = None) -> str:
    """Explain a Proposal. `activation` says what became of its approval, and `bad_news` what went wrong after that."""
    spec, status = ProposalSpec.model_validate(obj["spec"]), ProposalStatus.model_validate(obj["status"])
    sealed, name = spec.sealed, obj["metadata"]["name"]
    change = Change(sealed, status)
    criteria = change.results.criteria
    setbacks = ", and ".join(filter(None, [bad_news, criteria.setback]))
    # The bad news already says that it was stopped or reverted.
    state = _BEFORE.get(change.state, change.state) if bad_news else change.state
    lines = [f"Proposal {name}: {state}" + (f", but {setbacks}" if setbacks else ""), ""]
    lines += [row("Changes", _changes(sealed)), *_diff(sealed, options.command("show", name, "--diff")), ""]
    changed = {each.surface for each in sealed.changes}
    lines += [row("Finding", finding(each)) for each in sealed.findings if changed & set(each.surfaces)][:2]
    lines += yardstick(sealed.yardstick, options)
    lines += [row("" if number else "Fell", each) for number, each in enumerate(criteria.falls)]
    lines += _figures(change.results)
    lines += ["", table(criteria.table), ""] if criteria.changes else []
    if len(front := sealed.evidence.front) > 1 and not sealed.evidence.tokens.unavailable:
        lines.append(
            row("Front", "Unbeaten on validation: " + "; ".join(_point(each, sealed) for each in front[:5]) + ".")
        )
    if sealed.evidence.judge:
        lines.append(row("Judge", agreement(sealed.evidence.judge)))
    passed = f"None blocks it, though {criteria.setback}" if criteria.setback else "All passed"
    lines.append(row("Gates", f"{passed}: {', '.join(gate.name for gate in sealed.gates)}."))
    remarks = {
        "Widens": change.said_by("permissions"),
        "Notes": change.said_by("notes"),
        "Afterwards": change.afterwards,
        "Caution": change.cautioned(differences=False),
    }
    lines += [row(label, " ".join(texts)) for label, texts in remarks.items() if texts]
    lines += run_rows.differences(sealed.deployed_agent)
    for review in status.reviews[-3:]:
        comment = f", {one_line(review.comment)}" if review.comment else ""
        lines.append(row("Review", f"{one_line(review.reviewer)}: {review.decision}{comment}"))
    return "\n".join([*lines, "", activation or _next_step(name, spec, status, options)])


def yardstick(cue: Cue | None, options: Options) -> list[str]:
    return (
        [row("Yardstick", f"{cue.cue} The whole basis: {options.with_flags(cue.command, [cue.command])}")]
        if cue
        else []
    )


def activation_advice(name: str, options: Options) -> str:
    obj = names.activation({"generateName": f"{name}-"}, proposal=name)
    manifest = shlex.quote(json.dumps(obj, separators=(",", ":")))
    return f"To write it, create an Activation:\n  echo {manifest} | {options.command('apply', '-f', '-', '--wait')}"


def _next_step(name: str, spec: ProposalSpec, status: ProposalStatus, options: Options) -> str:
    stale = status.holds("Stale")
    if status.reversal and status.state == "reverted":
        return status.reversal.message
    if writer := status.reversal.activation if status.reversal else status.activation:
        return f"To undo it:  {options.command('revert', writer)}"
    if status.state == "stopped":
        return f"{status.summary} To propose another change, apply a new run."
    if status.state == "approved" and not stale:
        return activation_advice(name, options)
    if spec.review and spec.review.decision == "request-changes":
        return f"To start from this change and its review, apply a new run that has in its spec:\n  follows: {name}"
    if spec.review and spec.review.final:
        return "Its decision is final. To propose another change, apply a new run."
    reject = f"To reject:  {options.command('review', name, 'reject')}"
    return reject if stale else f"To approve: {options.command('review', name, 'approve')}\n{reject}"


def _changes(sealed: Sealed) -> str:
    keys = [
        f"{each.key} ({each.surface}, {each.change}: +{each.added} -{each.removed} lines)"
        for each in sealed.changes[:5]
    ]
    more = f", and {count(len(sealed.changes) - 5, 'more key')}" if len(sealed.changes) > 5 else ""
    why = f": {one_line(sealed.rationale)}" if sealed.rationale else "."
    return f'{", ".join(keys)}{more} in ConfigMap {sealed.target.name}.\nFrom "{sealed.generator}"{why}'


def _changed_lines(sealed: Sealed) -> Iterator[str]:
    """Yield the diff's added and removed lines, without its headers. With several keys, each line names its own."""
    keys, key, lines = [each.key for each in sealed.changes], "", iter(sealed.diff.split("\n"))
    for line in lines:
        if keys and line in (f"--- a/{keys[0]}", "--- /dev/null"):
            key = keys.pop(0)
            next(lines, None)
        elif line.startswith(("+", "-")):
            yield f"{key}: {line}" if len(sealed.changes) > 1 else line


def _from_the_difference(lines: list[str], room: int) -> list[str]:
    """Cut the common start off a long line and its replacement, which would otherwise be clipped to the same text."""
    lines = list(lines)
    for at, (old, new) in enumerate(itertools.pairwise(lines[:])):
        key, _, before = old.partition("-") if old.startswith("-") else old.partition(": -")
        minus, plus = (f"{key}: {sign}" if key else sign for sign in "-+")
        if old.startswith(minus) and new.startswith(plus):
            after = new.removeprefix(plus)
            same = len(list(itertools.takewhile(bool, map(str.__eq__, before, after))))
            if same > _CONTEXT and len(minus) + same + _CONTEXT > room:
                lines[at : at + 2] = f"{minus}…{before[same - _CONTEXT :]}", f"{plus}…{after[same - _CONTEXT :]}"
    return lines


def _diff(sealed: Sealed, whole: str) -> Iterator[str]:
    changed = list(_changed_lines(sealed))
    room = width() - INDENT
    shown = changed if len(changed) <= _DIFF_LINES else changed[: _DIFF_LINES // 2]
    visible = [clipped(line, room) for line in _from_the_difference(shown, room)]
    yield from (" " * INDENT + line for line in visible)
    if shown != changed or sealed.diff.endswith(CUT) or visible != shown:
        yield " " * INDENT + f"… cut. Read all of it: {whole}"


def _figures(results: Results) -> list[str]:
    figures, worse = results.figures, results.tally
    tags = [f"tag {_slice(each)}" for each in figures.tags if each.delta < 0]
    if drops := [*tags[:3], *map(_slice, figures.worse[:3])]:
        worse += f" It scores lower on: {'; '.join(drops)}."
    if figures.failures.candidate:
        worse += f" Failed executions: {results.failures.after} (before: {results.failures.before})."
    unmeasured = [name.lower() for name, use in results.usage.items() if use.unavailable]
    return [
        *_verdict(results),
        row("How surely", results.certainty),
        row("Worse", worse),
        *(row(name, _use(use)) for name, use in results.usage.items() if not use.unavailable),
        *_trajectory(results),
        *([row("Unavailable", f"{', '.join(unmeasured).capitalize()}: not measured.")] if unmeasured else []),
    ]


def _verdict(results: Results) -> list[str]:
    if results.no_worse:
        return [row("Result", f"It {results.headline}.")]
    quality = f"{points(results.quoted.delta)} points: from {' to '.join(results.score)}, on {results.tasks}."
    if results.saving:
        return [row("Saving", f"It {results.saving}."), row("Quality", quality)]
    return [row("Score", quality) if results.criteria.setback else row("Better by", quality.removeprefix("+"))]


def _trajectory(results: Results) -> Iterator[str]:
    if work := ", ".join(f"{' to '.join(pair)} {label.lower()}" for label, pair in results.work.items()):
        yield row("Trajectory", f"From {work}, {results.work_basis}.")
    elif (path := results.figures.trajectory) and path.unavailable not in (None, NO_SPANS):
        yield row("Trajectory", f"Unavailable. {path.unavailable}")


def _point(point: FrontPoint, sealed: Sealed) -> str:
    name = "this one" if point.name == sealed.candidate else point.name
    used = {"tokens": point.tokens, "USD": point.cost, "ms": point.latency}
    figures = [share(point.quality), *(amount(value, unit) for unit, value in used.items() if value)]
    return f"{name} ({', '.join(figures)})"


def _slice(each: Slice) -> str:
    return f"{one_line(each.name, 40)} ({points(each.delta)} points, {count(each.tasks, 'task')})"


def _use(use: Use) -> str:
    change = f" ({use.change}, {use.spread})" if use.change else ""
    return f"From {' to '.join(use.mean)}{change}; p95 from {' to '.join(use.p95)}."

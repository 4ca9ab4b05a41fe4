"""`hone yardstick`: records and reads what counts as better for a target."""

from pathlib import Path
from typing import Annotated

import typer

from hone.api import operations
from hone.api.errors import BadOption, InvalidSpec, NotFound, found, quote
from hone.api.names import Object
from hone.api.yardstick import Measure, YardstickDecision, YardstickEntry, current
from hone.app.client import manifests
from hone.app.files.paths import existing
from hone.cli.arguments import Target, target_name
from hone.cli.flags import subcommands
from hone.cli.options import Options, command
from hone.cli.terminal import one_line, row, table

_MEASURE = "NAME:higher|lower:SCOPE"

yardstick = subcommands("Record what counts as better for a target, and why.")


@yardstick.command("record")
@command
async def record(
    options: Options,
    target: Target,
    *,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="A decision in YAML or JSON, or - for stdin. Flags override it.")
    ] = None,
    goal: Annotated[str | None, typer.Option("--goal", help="The outcome that is wanted.")] = None,
    measure: Annotated[str | None, typer.Option("--measure", metavar=_MEASURE, help="The authoritative one.")] = None,
    proxies: Annotated[
        list[str] | None, typer.Option("--proxy", metavar=_MEASURE, help="What stands in for it. Repeatable.")
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            "--counterevidence",
            metavar="KIND/NAME",
            help="A proposal, activation, run or public feedback of this target. Repeatable.",
        ),
    ] = None,
    method: Annotated[str | None, typer.Option("--next", help="The method to try next.")] = None,
    bound: Annotated[str | None, typer.Option("--bound", help="When to stop trying it.")] = None,
    after: Annotated[
        str | None, typer.Option("--after", metavar="ID", help="The current entry. Only the first needs none.")
    ] = None,
    decided_at: Annotated[str | None, typer.Option("--decided-at", metavar="TIME", help="Unless given, now.")] = None,
    entry_id: Annotated[str | None, typer.Option("--id", help="Unless given, it derives from the decision.")] = None,
) -> None:
    """Append a decision to the target's history. The same one again adds nothing."""
    fields = _read(file) if file else {}
    flags = {
        "id": entry_id,
        "predecessor": after and after.removeprefix("yardstick/"),
        "decidedAt": decided_at,
        "goal": goal,
        "measure": measure and _measure("--measure", measure),
        "proxies": [_measure("--proxy", each) for each in proxies] if proxies else None,
        "counterevidence": against or None,
    }
    fields |= {name: value for name, value in flags.items() if value is not None}
    if step := {name: value for name, value in (("method", method), ("bound", bound)) if value is not None}:
        fields["next"] = (fields["next"] if isinstance(fields.get("next"), dict) else {}) | step
    needed = {"--goal": goal, "--measure": measure, "--next": method, "--bound": bound}
    if not file and (missing := [flag for flag, value in needed.items() if not value]):
        raise BadOption(f"Give {', '.join(missing)}; or a whole decision with -f FILE.")
    name, decision = target_name(target), YardstickDecision.parse(fields, "yardstick")
    async with options.backend() as backend:
        kept = await backend.call(operations.RECORD_YARDSTICK, name, decision)
    text = f"yardstick/{kept.entry.id} {'recorded' if kept.added else 'unchanged: it was recorded before'}"
    if kept.current != kept.entry.id:
        text += f". {kept.current} is newer, and stays current"
    options.say(text, kept.entry.dump() | {"added": kept.added, "current": kept.current == kept.entry.id})


@yardstick.command("show")
@command
async def show(
    options: Options,
    target: Target,
    entry_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Unless given, the current one.")] = None,
) -> None:
    """Print the whole basis of a decision."""
    name, entries = await _history(options, target)
    head = entry = current(entries)
    if entry_id:
        by_id = {each.id: each for each in reversed(entries)}
        if (entry := by_id.get(entry_id.removeprefix("yardstick/"))) is None:
            raise NotFound(f'ConfigMap "{name}" has no yardstick {quote(entry_id, 64)}. {found(entry_id, by_id)}')
    options.say(_view(entry, head) if entry else "", _shown(entry, head) if entry else None)


@yardstick.command("history")
@command
async def history(options: Options, target: Target) -> None:
    """List the decisions, in the order recorded."""
    _, entries = await _history(options, target)
    head = current(entries)
    rows = [
        [e.id, _standing(e, head), _time(e.decided_at), e.decision.predecessor or "", one_line(e.decision.goal, 60)]
        for e in entries
    ]
    options.say(
        table([["ID", "STATE", "DECIDED", "AFTER", "GOAL"], *rows]) if rows else "",
        {"items": [_shown(each, head) for each in entries]},
    )


async def _history(options: Options, target: str) -> tuple[str, list[YardstickEntry]]:
    name = target_name(target)
    async with options.backend() as backend:
        entries = await backend.call(operations.YARDSTICKS, name)
    if not entries and not options.as_json:
        options.note(f'ConfigMap "{name}" has no yardstick. To record one: hone yardstick record --help')
    return name, entries


def _read(file: Path) -> Object:
    values = [value for value, _ in manifests.read([file if str(file) == "-" else existing(file)])]
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InvalidSpec(f"{file} must hold one decision: a mapping with goal, measure and next.")
    return values[0]


def _measure(flag: str, given: str) -> Object:
    """Parse NAME:DIRECTION:SCOPE. It is split at the direction, since a name and a scope may both hold colons."""
    parts = given.split(":")
    for at, part in enumerate(parts[1:-1], 1):
        if (direction := part.strip().lower()) in ("higher", "lower"):
            name, scope = ":".join(parts[:at]).strip(), ":".join(parts[at + 1 :]).strip()
            return {"name": name, "direction": direction, "scope": scope}
    raise BadOption(f'{flag}: {quote(given)} is not {_MEASURE}, such as "reopened tickets:lower:production".')


def _standing(entry: YardstickEntry, head: YardstickEntry | None) -> str:
    return "late" if entry.late else "current" if entry is head else "superseded"


def _shown(entry: YardstickEntry, head: YardstickEntry | None) -> Object:
    return entry.dump() | {"current": entry is head}


def _time(precise: str) -> str:
    return precise[:19] + "Z"


def _view(entry: YardstickEntry, head: YardstickEntry | None) -> str:
    decision, standing = entry.decision, _standing(entry, head)
    by = "By Hone, from a live verdict, at" if entry.source == "live" else "At"
    after = f", after {decision.predecessor}" if decision.predecessor else ""
    rows = [
        ("Goal", decision.goal),
        ("Measure", _described(decision.measure)),
        *(("Proxy", _described(each)) for each in decision.proxies),
        *(("Against", each) for each in decision.counterevidence),
        ("Next", decision.next.method),
        ("Bound", decision.next.bound),
        ("Decided", f"{by} {_time(entry.decided_at)}{after}."),
        *([("Current", head.id)] if head and entry is not head else []),
    ]
    # One line each, so that nobody's text can pass for another field.
    lines = [row(label, one_line(text, 1000)) for label, text in rows]
    return "\n".join([f"Yardstick {entry.id} of ConfigMap {entry.target.name}: {standing}", "", *lines])


def _described(measure: Measure) -> str:
    return f"{measure.name}; {measure.direction} is better. Scope: {measure.scope}"

"""`hone get`: lists objects as a table, or prints the receipts of a run."""

import json
import re
from collections.abc import AsyncIterator
from typing import Annotated, Any

import typer

from hone.api import names, operations
from hone.api.errors import BadOption, count
from hone.api.kinds import KINDS, Column
from hone.api.masking import shown_json
from hone.api.names import Object
from hone.app.client.backend import Backend
from hone.app.client.decisions import named, require_executions
from hone.cli.arguments import kind_and_name
from hone.cli.options import Options
from hone.cli.terminal import one_line, table
from hone.present.numbers import points
from hone.profiles.profile import Profile
from hone.wire.canonical import short

_CELL = 253


async def get(
    options: Options,
    kind: Annotated[
        str, typer.Argument(help="runs, candidates, proposals, activations, schedules, configmaps, or receipts.")
    ],
    name: Annotated[str | None, typer.Argument(help="One object; for receipts, a run or a Proposal.")] = None,
    opening: Annotated[
        bool, typer.Option("--open", help="With receipts: include the texts of held-back tasks, which is recorded.")
    ] = False,
) -> None:
    """List objects, or print the receipts of a run."""
    kind, name = kind_and_name(kind, name, receipt="receipts")
    if opening and kind != "receipts":
        raise BadOption("--open is for receipts:", "hone get receipts NAME --open")
    if options.local and not options.local.exists() and not name and kind != "receipts":
        # An empty list, as from a new cluster; but a misspelt folder is not made.
        options.note(f"{options.local} does not exist, so it holds no {kind}s.")
        options.say("", {"apiVersion": "v1", "kind": "List", "items": []})
        return
    async with options.backend() as backend:
        if kind == "receipts":
            await _receipts(backend, name, opening, options)
            return
        objects = [await named(backend, kind, name)] if name else await backend.records.find(kind, backend.namespace)
    if not objects and not options.as_json:
        options.note(f'There are no {kind}s in namespace "{backend.namespace}".')
    # A target's bytes must be exact: their digest is its identity, and they may be applied again.
    say = options.say_exactly if kind == names.CONFIG_MAP else options.say
    say(
        _table(kind, objects) if objects else "",
        objects[0] if name else {"apiVersion": "v1", "kind": "List", "items": objects},
    )


async def _receipts(backend: Backend, name: str | None, opening: bool, options: Options) -> None:
    if name is None:
        raise BadOption("Name a run or a Proposal:", "hone get receipts NAME")
    await require_executions(backend, name)
    lines, withheld = await backend.call(operations.OPEN_RECEIPTS if opening else operations.RECEIPTS, name), 0

    async def receipts() -> AsyncIterator[Object]:
        nonlocal withheld
        async for line in lines:
            withheld += "withheld" in (receipt := json.loads(line))
            yield receipt

    if options.as_json:
        await options.say_items({}, receipts())
    else:
        async for receipt in receipts():
            # In ASCII, so with no control character.
            print(json.dumps(shown_json(receipt)))
    if withheld:
        options.remark(
            f"The texts of {count(withheld, 'receipt')} are left out, because their tasks have not been seen. "
            f"--open includes them, and is recorded. To pick tasks instead: {options.command('tasks', name)}"
        )


def _table(kind: str, objects: list[Object]) -> str:
    if kind == names.CONFIG_MAP:
        return table([["NAME", "TARGET", "KEYS", "DIGEST"], *map(_config_map_row, objects)])
    # A Candidate's gain would mislead without the reason that it was stopped.
    columns = [column for column in KINDS[kind].columns if not column.wide or kind == names.CANDIDATE]
    rows = ([obj["metadata"]["name"], *(one_line(_cell(obj, each), _CELL) for each in columns)] for obj in objects)
    return table([["NAME", *(column.name.upper() for column in columns)], *rows])


def _config_map_row(obj: Object) -> list[str]:
    profile = Profile.of(obj)
    return [
        obj["metadata"]["name"],
        names.label(obj, names.TARGET) or "",
        str(len(profile.keys)),
        short(profile.digest),
    ]


def _cell(obj: Object, column: Column) -> str:
    value: Any = obj
    for field, condition in re.findall(r'\.(\w+)(?:\[\?\(@\.type=="(\w+)"\)\])?', column.path):
        value = value.get(field) if isinstance(value, dict) else None
        if condition and isinstance(value, list):
            value = next((each for each in value if each["type"] == condition), None)
    return "" if value is None else points(value) if column.type == "number" else str(value)

"""The commands that change nothing: get and show."""

import json
import re
from typing import Annotated

import typer

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.errors import BadInput, found, quote
from hone.api.kinds import KINDS, Column
from hone.api.masking import shown_json
from hone.api.names import Object
from hone.app.client.backend import Backend
from hone.app.client.decisions import lookup, named, whole_diff
from hone.cli import proposal_view, views
from hone.cli.flags import Output
from hone.cli.options import DONE, Options
from hone.cli.terminal import table
from hone.profiles.profile import Profile
from hone.wire.canonical import short

_WORDS = {"run": names.RUN, "cm": names.CONFIG_MAP, **{kind.lower(): kind for kind in (*KINDS, names.CONFIG_MAP)}}


def kind_of(word: str, **more: str) -> str:
    words = _WORDS | more
    kind = words.get(word.lower().partition(".")[0].removesuffix("s"))
    if kind is None:
        listed = ["runs", "candidates", "proposals", "activations", "configmaps", *(each + "s" for each in more)]
        raise BadInput(f"{quote(word)} is not a kind. Kinds: {', '.join(listed)}.")
    return kind


def kind_and_name(first: str, second: str | None, **more: str) -> tuple[str, str | None]:
    word, _, name = first.partition("/")
    return kind_of(word, **more), second or name or None


async def get(
    options: Options,
    kind: Annotated[str, typer.Argument(help="runs, candidates, proposals, activations, configmaps, or receipts.")],
    name: Annotated[str | None, typer.Argument(help="One object; for receipts, a run or a Proposal.")] = None,
) -> int:
    """List objects, or print the receipts of a run."""
    kind, name = kind_and_name(kind, name, receipt="receipts")
    if options.local and not options.local.exists() and not name and kind != "receipts":
        # An empty list, as from a new cluster; but a misspelt folder is not made.
        options.note(f"{options.local} does not exist, so it holds no {kind}s.")
        options.say("", {"apiVersion": "v1", "kind": "List", "items": []})
        return DONE
    async with options.backend() as backend:
        if kind == "receipts":
            return await _receipts(backend, name, options)
        objects = [await named(backend, kind, name)] if name else await backend.records.find(kind, backend.namespace)
    if not objects and options.output != Output.JSON:
        options.note(f'There are no {kind}s in namespace "{backend.namespace}".')
    # A target's bytes must be exact: their digest is its identity, and they may be applied again.
    say = options.say_exactly if kind == names.CONFIG_MAP else options.say
    say(
        _table(kind, objects) if objects else "",
        objects[0] if name else {"apiVersion": "v1", "kind": "List", "items": objects},
    )
    return DONE


async def _receipts(backend: Backend, name: str | None, options: Options) -> int:
    if name is None:
        raise BadInput("Name a run or a Proposal: hone get receipts NAME")
    run = await lookup(backend, names.RUN, name)
    if run and run["spec"].get("readOnly"):
        raise BadInput(f'"{name}" is read-only, so it ran nothing and has no receipts. Its findings: hone show {name}')
    if not run and not await lookup(backend, names.PROPOSAL, name):
        raise BadInput(f'There is no run or Proposal {quote(name, 253)} in namespace "{backend.namespace}".')
    # Written as they come, since there can be more than fit in memory; in ASCII, so with no control character.
    lines = (json.dumps(shown_json(json.loads(line))) async for line in backend.receipts(name))
    if options.output != Output.JSON:
        async for line in lines:
            print(line)
        return DONE
    first = await anext(lines, "")
    print('{"items": [\n' + first, end="")
    async for line in lines:
        print(",\n" + line, end="")
    print("\n]}")
    return DONE


def _table(kind: str, objects: list[Object]) -> str:
    if kind == names.CONFIG_MAP:
        return table([["NAME", "TARGET", "KEYS", "DIGEST"], *map(_config_map_row, objects)])
    columns = [column for column in KINDS[kind].columns if not column.wide]
    rows = ([obj["metadata"]["name"], *(_cell(obj, column) for column in columns)] for obj in objects)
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
    value: object = obj
    for field, condition in re.findall(r'\.(\w+)(?:\[\?\(@\.type=="(\w+)"\)\])?', column.path):
        value = value.get(field) if isinstance(value, dict) else None
        if condition and isinstance(value, list):
            value = next((each for each in value if each["type"] == condition), None)
    return "" if value is None else f"{value:+.3f}" if column.type == "number" else str(value)


async def show(
    options: Options,
    name: Annotated[str, typer.Argument(help="A Proposal, run, Activation, Candidate or target; or KIND/NAME.")],
    diff: Annotated[bool, typer.Option("--diff", help="Print a Proposal's whole diff instead.")] = False,
) -> int:
    """Explain an object in plain words. A run's name gives its Proposal, and run/NAME its search."""
    async with options.backend() as backend:
        obj = await _lookup(backend, name)
        proposal = obj if obj["kind"] == names.PROPOSAL else None
        if obj["kind"] == names.RUN and obj["status"].get("proposal"):
            proposal = await backend.records.get(names.PROPOSAL, backend.namespace, obj["status"]["proposal"])
        if diff:
            if proposal is None:
                raise BadInput(f'"{name}" has no Proposal, so there is no diff. `hone get proposals` lists them.')
            whole = await whole_diff(backend, proposal)
            options.say(whole.removesuffix("\n"), {"diff": whole})
        elif proposal and obj is not proposal and "/" not in name:
            lead = f"ImprovementRun {name} made this Proposal. For its search: {options.command('show', f'run/{name}')}"
            options.say(f"{lead}\n\n{await _view(backend, proposal, options)}", obj)
        else:
            options.say(await _view(backend, obj, options), obj)
    return DONE


async def _view(backend: Backend, obj: Object, options: Options) -> str:
    match obj["kind"]:
        case names.PROPOSAL:
            activation = await _activation_of(backend, obj)
            if activation is None:
                return proposal_view.render(obj, options)
            bad_news = ActivationStatus.model_validate(activation["status"]).bad_news
            return proposal_view.render(obj, options, views.outcome(activation, options), bad_news)
        case names.RUN:
            labels = {names.RUN_UID: obj["metadata"]["uid"]}
            return views.run(obj, await backend.records.find(names.CANDIDATE, backend.namespace, labels), options)
        case names.CANDIDATE:
            return views.candidate(obj)
        case names.ACTIVATION:
            return views.activation(obj, options)
    return views.config_map(obj)


async def _activation_of(backend: Backend, proposal: Object) -> Object | None:
    """The one that used the approval, or else the latest that tried."""
    if proposal["status"].get("state") not in ("approved", "activated"):
        return None
    activations = await backend.records.find(names.ACTIVATION, backend.namespace)
    own = [each for each in activations if each["spec"].get("proposal") == proposal["metadata"]["name"]]
    if proposal["status"].get("activation"):
        return next((each for each in own if each["status"].get("outcome") == "applied"), None)
    return max(own, key=lambda each: each["metadata"]["creationTimestamp"], default=None)


async def _lookup(backend: Backend, name: str) -> Object:
    if "/" in name:
        kind, rest = kind_and_name(name, None)
        return await named(backend, kind, rest or "")
    for kind in (names.PROPOSAL, names.RUN, names.ACTIVATION, names.CANDIDATE, names.CONFIG_MAP):
        if obj := await lookup(backend, kind, name):
            return obj
    known = [
        each["metadata"]["name"]
        for kind in (names.RUN, names.PROPOSAL, names.ACTIVATION)
        for each in await backend.records.find(kind, backend.namespace)
    ]
    raise BadInput(f'Nothing is named {quote(name)} in namespace "{backend.namespace}". {found(name, known)}')

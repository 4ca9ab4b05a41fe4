"""`hone show`: explains one object in plain words."""

from typing import Annotated

import typer

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.errors import NotFound, found, quote
from hone.api.names import Object
from hone.app.client.backend import Backend
from hone.app.client.decisions import lookup, named, whole_diff
from hone.cli import proposal_view, schedule_view, views
from hone.cli.arguments import kind_and_name
from hone.cli.options import Options


async def show(
    options: Options,
    name: Annotated[
        str, typer.Argument(help="A Proposal, run, Activation, Candidate, schedule or target; or KIND/NAME.")
    ],
    diff: Annotated[bool, typer.Option("--diff", help="Print a Proposal's whole diff instead.")] = False,
) -> None:
    """Explain an object in plain words. A run's name gives its Proposal, and run/NAME the run."""
    async with options.backend() as backend:
        obj = await _lookup(backend, name)
        proposal = obj if obj["kind"] == names.PROPOSAL else None
        if obj["kind"] == names.RUN and obj["status"].get("proposal"):
            proposal = await backend.records.get(names.PROPOSAL, backend.namespace, obj["status"]["proposal"])
        if diff:
            if proposal is None:
                raise NotFound(
                    f'"{name}" has no Proposal, so there is no diff. To list the Proposals:', "hone get proposals"
                )
            whole = await whole_diff(backend, proposal)
            options.say(whole.removesuffix("\n"), {"diff": whole})
        elif proposal and obj is not proposal and "/" not in name:
            lead = f"ImprovementRun {name} made this Proposal. To see the run: {options.command('show', f'run/{name}')}"
            options.say(f"{lead}\n\n{await _view(backend, proposal, options)}", obj)
        else:
            options.say(await _view(backend, obj, options), obj)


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
        case names.SCHEDULE:
            labels = {names.SCHEDULE_NAME: obj["metadata"]["name"]}
            return schedule_view.render(obj, await backend.records.find(names.RUN, backend.namespace, labels), options)
    return views.config_map(obj)


async def _activation_of(backend: Backend, proposal: Object) -> Object | None:
    """Find the Activation that used a Proposal's approval, or else the latest that tried to."""
    if proposal["status"].get("state") not in ("approved", "activated", "reverted", "stopped"):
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
    for kind in (names.PROPOSAL, names.RUN, names.ACTIVATION, names.CANDIDATE, names.SCHEDULE, names.CONFIG_MAP):
        if obj := await lookup(backend, kind, name):
            return obj
    known = [
        each["metadata"]["name"]
        for kind in (names.RUN, names.PROPOSAL, names.ACTIVATION, names.SCHEDULE)
        for each in await backend.records.find(kind, backend.namespace)
    ]
    raise NotFound(f'Nothing is named {quote(name)} in namespace "{backend.namespace}". {found(name, known)}')

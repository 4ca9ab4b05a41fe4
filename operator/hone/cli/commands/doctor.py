"""`hone doctor`: what works, what does not, and the way out."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import hone
from hone.api import names, operations
from hone.api.errors import BadInput, count
from hone.app.client.backend import Backend
from hone.app.client.gitops import ownerships
from hone.cli import schedule_view
from hone.cli.options import EXPECTED, Options
from hone.cli.terminal import wrapped
from hone.ports.commands import DONE, FAILED
from hone.ports.records import Unreachable

_POLICIES = ("hone-proposals", "hone-runs", "hone-activations", "hone-reapplying", "hone-journal")
_PODS = "kubectl get pods -A -l app.kubernetes.io/name=hone"
_ABILITIES = {
    "start runs": ("create", "improvementruns"),
    "schedule runs": ("create", "improvementschedules"),
    "review": ("approve", "proposals"),
    "activate": ("activate", "activations"),
    "revert": ("create", "activations"),
}


class Checked(NamedTuple):
    name: str
    result: Literal["ok", "note", "FAILED"]
    message: str


async def doctor(options: Options) -> int:
    """Check the set-up, and say how to mend what is wrong."""
    findings = [Checked("hone", "ok", f"{hone.__version__}, on Python {sys.version.split()[0]}")]
    try:
        async for finding in _local(options, options.local) if options.local else _cluster(options):
            findings.append(finding)
    except EXPECTED as error:
        findings.append(Checked("folder" if options.local else "cluster", "FAILED", options.explain(error)))
    healthy = all(each.result != "FAILED" for each in findings)
    text = "\n".join(wrapped(each.message, f"{each.result:<7}{each.name}", 19) for each in findings)
    options.say(
        text, {"healthy": healthy, "checks": [each._asdict() | {"result": each.result.lower()} for each in findings]}
    )
    return DONE if healthy else FAILED


async def _targets(backend: Backend) -> list[Checked]:
    found = await backend.records.find(names.CONFIG_MAP, backend.namespace, {names.TARGET: "true"})
    if not found:
        none = f'No ConfigMap here is labelled {names.TARGET}: "true". `hone init` writes an example.'
        return [Checked("targets", "note", none)]
    listed = Checked("targets", "ok", ", ".join(each["metadata"]["name"] for each in found[:10]))
    return [listed, *(finding for each in found for finding in _gitops(each))]


def _gitops(target: names.Object) -> Iterator[Checked]:
    for owner, advice, leaves_it_alone in ownerships(target):
        message = f'ConfigMap "{target["metadata"]["name"]}" belongs to {owner}. {advice}'
        instead = "\nOr commit each approved change yourself: hone export PROPOSAL --patch"
        yield Checked("gitops", "ok", message) if leaves_it_alone else Checked("gitops", "note", message + instead)


async def _schedules(backend: Backend, options: Options) -> list[Checked]:
    try:
        found = await backend.records.find(names.SCHEDULE, backend.namespace)
    except BadInput as error:
        return [Checked("schedules", "note", f"Not checked. {error}")]
    troubled = [schedule_view.outcome(each, options) for each in found if schedule_view.needs_attention(each)]
    well = [Checked("schedules", "ok", ", ".join(each["metadata"]["name"] for each in found[:10]))] if found else []
    return [Checked("schedules", "note", each) for each in troubled] or well


async def _quarantine(backend: Backend, options: Options) -> list[Checked]:
    try:
        entries = await backend.call(operations.QUARANTINED)
    except BadInput as error:
        return [Checked("quarantine", "note", f"Not checked. {error}")]
    findings = [
        Checked(
            "quarantine",
            "note",
            f"{each.reason}, since {each.since}. {options.with_flags(each.message, [each.command])}",
        )
        for each in entries
    ]
    return findings or [Checked("quarantine", "ok", "Nothing of this namespace is in it.")]


async def _local(options: Options, folder: Path) -> AsyncIterator[Checked]:
    from hone.app.adapters import installed
    from hone.app.client.local import LocalBackend

    async with options.backend(create=True) as backend:
        writable = os.access(folder, os.W_OK)
        yield Checked("folder", "ok" if writable else "FAILED", f"{folder} is {'' if writable else 'not '}writable.")
        assert isinstance(backend, LocalBackend)
        yield Checked("store", "ok", f"It holds {count(len(backend.world.store.runs()), 'run')}.")
        adapters = installed()
        listed = f"Generators: {', '.join(adapters.generators)}. Scorers: {', '.join(adapters.scorers)}."
        yield Checked(
            "adapters",
            "ok" if adapters.scorers else "FAILED",
            listed if adapters.scorers else "None is found. Install Hone with pip.",
        )
        for finding in (
            *await _targets(backend),
            *await _schedules(backend, options),
            *await _quarantine(backend, options),
        ):
            yield finding
        yield Checked("isolation", "note", "With --local the agent runs as you, and could read the answers.")


async def _cluster(options: Options) -> AsyncIterator[Checked]:
    from hone.app.client.cluster import ClusterBackend
    from hone.kube.client import Absent, Forbidden

    async with options.backend() as backend:
        assert isinstance(backend, ClusterBackend)
        version = (await backend.client.call("GET", "/version"))["gitVersion"]
        yield Checked(
            "cluster", "ok", f'Kubernetes {version}, as {await backend.whoami()} in namespace "{backend.namespace}".'
        )
        try:
            status = await backend.remote.status()
        except (BadInput, Unreachable) as error:
            yield Checked("operator", "FAILED", options.with_flags(f"{error} To look for it: {_PODS}", [_PODS]))
            return
        if status["version"] == hone.__version__:
            yield Checked("operator", "ok", f"{status['version']} answers.")
        else:
            yield Checked("operator", "note", f"{status['version']} answers. Use the same version here.")
        if status.get("namespaces") and backend.namespace not in status["namespaces"]:
            yield Checked("namespace", "note", "The operator does not serve it. Add it to the chart's namespaces.")
        yield Checked("applying", "note" if status["applyingIsOff"] else "ok", status["applyingIsOff"] or "It is on.")
        if not status["requireNetworkPolicy"]:
            yield Checked(
                "isolation",
                "note",
                "Runs go on even where NetworkPolicy is not enforced; each Proposal says if it was.",
            )
        try:
            for name in _POLICIES:
                for plural in ("validatingadmissionpolicies", "validatingadmissionpolicybindings"):
                    await backend.client.call("GET", f"/apis/admissionregistration.k8s.io/v1/{plural}/{name}")
            yield Checked("admission", "ok", "Reviews are held to the reviewer's own name and role.")
        except Absent as error:
            yield Checked(
                "admission", "FAILED", f"{error}, so anyone who can edit a Proposal can approve it. Upgrade the chart."
            )
        except Forbidden:
            yield Checked("admission", "note", "Not checked: you may not read admission policies.")
        able = [what for what, (verb, resource) in _ABILITIES.items() if await backend.may(verb, resource)]
        yield Checked(
            "you may",
            "ok" if able else "note",
            ", ".join(able) or "Change nothing here. Ask for one of the hone-* roles.",
        )
        for finding in (*await _schedules(backend, options), *await _quarantine(backend, options)):
            yield finding
        try:
            for finding in await _targets(backend):
                yield finding
        except Forbidden:
            yield Checked("targets", "note", "Not checked: you may not list ConfigMaps.")

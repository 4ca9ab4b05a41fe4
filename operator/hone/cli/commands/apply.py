"""`hone apply`: creates or updates objects from manifests, or forecasts what their runs would do."""

from pathlib import Path
from typing import Annotated

import typer

from hone.api import names
from hone.api.errors import count
from hone.api.names import Object
from hone.api.run import RunStatus
from hone.app.client import apply as applying
from hone.app.client import manifests
from hone.app.client.backend import Backend
from hone.cli import forecast_view, schedule_view, views
from hone.cli.arguments import DryRun, Expect, Force, Wait
from hone.cli.options import Options
from hone.cli.outcomes import check_expectation, exit_status, settled_status
from hone.ports.commands import FAILED

_DEAD_ENDS = ("failed", "no-improvement", "inconclusive", "needs-measurement")


async def apply(
    options: Options,
    filename: Annotated[
        list[Path], typer.Option("--filename", "-f", metavar="FILE|DIR", help="Manifests; - reads stdin.")
    ],
    wait: Wait = False,
    dry_run: DryRun = False,
    force: Force = False,
    expect: Expect = None,
) -> int:
    """Create or update ConfigMaps, Secrets, runs, schedules and Activations. Task files are uploaded."""
    check_expectation(expect)
    given = list(manifests.read(filename))
    async with options.backend(create=True) as backend:
        documents = [
            manifests.document(value, folder, backend.namespace, insist=bool(options.namespace))
            for value, folder in given
        ]
        if dry_run:
            plans = await applying.forecasts(backend, documents, options.warn, force=force)
            text = (
                "\n\n".join(map(forecast_view.forecast, plans))
                or f"{count(len(documents), 'object')} would be applied, and none is a run."
            )
            options.say(text, _one_or_list([plan.dump() for plan in plans]))
            return exit_status([plan.outcome for plan in plans], expect)
        applied = await applying.apply(backend, documents, options.warn, wait=wait or bool(expect), force=force)
        waited = [each.obj for each in applied if "spec" in each.obj and (wait or expect or backend.local)]
        schedules = [each for each in waited if each["kind"] == names.SCHEDULE]
        settled = [each for each in waited if each not in schedules] + await _their_runs(backend, schedules)
    for each in applied:
        if (
            each.action == "unchanged"
            and each.obj["kind"] == names.RUN
            and each.obj["status"].get("outcome") in _DEAD_ENDS
        ):
            options.remark(_way_on(each.obj, options.beside(each.obj, backend.namespace)))
    endings = [schedule_view.outcome(obj, options.beside(obj, backend.namespace)) for obj in schedules]
    endings += [views.ending(obj, options.beside(obj, backend.namespace)) for obj in settled]
    lines = [f"{each.obj['kind'].lower()}/{each.obj['metadata']['name']} {each.action}" for each in applied]
    options.say("\n\n".join(["\n".join(lines), *endings]), _one_or_list([_shown(a.obj) for a in applied]))
    if not expect and any(map(schedule_view.needs_attention, schedules)):
        return FAILED
    return settled_status(settled, expect)


async def _their_runs(backend: Backend, schedules: list[Object]) -> list[Object]:
    """Return each schedule's last run, unless the schedule has skipped a tick since or waits to start another."""
    runs = [
        await backend.records.get(names.RUN, each["metadata"]["namespace"], each["status"]["lastRun"]["name"])
        for each in schedules
        if each["status"].get("reasonCode") in ("Finished", "RunFailed")
    ]
    return list(filter(None, runs))


def _one_or_list(values: list[Object]) -> Object:
    return values[0] if len(values) == 1 else {"apiVersion": "v1", "kind": "List", "items": values}


def _shown(obj: Object) -> Object:
    if obj["kind"] != names.SECRET:
        return obj
    return {
        "apiVersion": "v1",
        "kind": names.SECRET,
        "metadata": {name: obj["metadata"][name] for name in ("name", "namespace")},
    }


def _way_on(run: Object, options: Options) -> str:
    """Say how to go on with a run that was applied again after it had ended with nothing to review."""
    name, status = run["metadata"]["name"], RunStatus.model_validate(run["status"])
    if (ready := status.condition("Ready")) and ready.reason == names.GAVE_UP and not status.condition(names.EXPIRED):
        return f"applying a run that gave up does not resume it. To go on: {options.command('resume', name)}"
    return f"a run that has ended is not started again. To run it anew, first: {options.command('delete', 'run', name)}"

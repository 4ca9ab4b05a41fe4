"""A schedule's runs: building the next, knowing its own, and choosing those that its history limits let go."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pydantic import ValidationError

from hone.api import names
from hone.api.names import Object
from hone.api.result import UNCONCLUDED
from hone.api.run import RunStatus
from hone.api.schedule import SUFFIX_LENGTH, ScheduleSpec, Started
from hone.ports.clock import epoch
from hone.ports.records import Reader
from hone.wire.canonical import fingerprint


class Child(NamedTuple):
    obj: Object
    started: Started
    status: RunStatus

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def finished(self) -> bool:
        """Whether it has an outcome, and no edit that could take it up again is still to be seen."""
        return bool(self.status.outcome) and self.status.observed_generation == self.obj["metadata"]["generation"]


def build(schedule: Object, started: Started) -> Object:
    """Build the run. Its name derives from the tick, or else its number, so that creating it twice makes one."""
    meta, template = schedule["metadata"], schedule["spec"]["template"]
    suffix = fingerprint(meta["uid"], started.number)[:SUFFIX_LENGTH]
    if started.tick:
        suffix = str(int(epoch(started.tick)) // 60)
    given = template.get("metadata", {})
    inherited = {name: value for name in (names.AUTHOR, names.FOLDER) if (value := names.annotation(schedule, name))}
    metadata = {
        "name": f"{meta['name']}-{suffix}",
        "namespace": meta["namespace"],
        "labels": given.get("labels", {}) | {names.SCHEDULE_NAME: meta["name"]},
        "annotations": given.get("annotations", {}) | inherited | {names.STARTED: started.model_dump_json()},
        "ownerReferences": [names.owner_reference(meta["name"], meta["uid"], names.SCHEDULE)],
    }
    return {"apiVersion": names.API_VERSION, "kind": names.RUN, "metadata": metadata, "spec": template["spec"]}


def of(schedule: Object, run: Object) -> Child | None:
    """Return the run as the schedule's own, or None if it is not, like one of an earlier schedule of that name."""
    if all(each["uid"] != schedule["metadata"]["uid"] for each in run["metadata"].get("ownerReferences") or ()):
        return None
    try:
        started = Started.model_validate_json(names.annotation(run, names.STARTED) or "")
    except ValidationError:
        return None
    return Child(run, started, RunStatus.model_validate(run.get("status", {})))


async def find(schedule: Object, records: Reader) -> list[Child]:
    """List the schedule's runs, oldest first."""
    meta = schedule["metadata"]
    runs = await records.find(names.RUN, meta["namespace"], {names.SCHEDULE_NAME: meta["name"]})
    own = (of(schedule, run) for run in runs if not run["metadata"].get("deletionTimestamp"))
    return sorted(filter(None, own), key=lambda child: child.started.number)


def beyond_limits(spec: ScheduleSpec, children: Sequence[Child], kept: Collection[str]) -> list[Child]:
    """Return the finished runs that are older than the history limits allow, apart from those with a `kept` UID."""
    old = []
    for failed, limit in ((False, spec.successful_runs_history_limit), (True, spec.failed_runs_history_limit)):
        alike = [each for each in children if each.finished and (each.status.outcome in UNCONCLUDED) == failed]
        old += alike[: max(0, len(alike) - limit)]
    return [each for each in old if each.uid not in kept]

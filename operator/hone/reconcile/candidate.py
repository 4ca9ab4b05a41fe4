"""Publishes a run's candidates as resources. The store is their source; nothing is read back."""

import logging

from hone.api import names
from hone.api.candidate import CandidateSpec
from hone.api.names import Object
from hone.engine.runtime.run import Run
from hone.ports.records import Records, Refused
from hone.reconcile.status import reason_for, set_health, write_status

_MESSAGES = {
    "measuring": "It is being measured on validation tasks.",
    "finalist": "It is being measured on held-back tasks.",
    "proposed": "It passed every gate.",
}


log = logging.getLogger(__name__)


def child(kind: str, run: Run, digest: str, spec: Object) -> Object:
    ref = run.ref
    labels = {names.RUN_NAME: ref.name, names.RUN_UID: ref.uid}
    metadata = {"name": names.child_name(ref.name, digest), "namespace": ref.namespace, "labels": labels}
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def _shows(obj: Object, run: Run, spec: CandidateSpec) -> bool:
    """Whether the object is this candidate. A deleted run's, or a malformed change's, may have the same name."""
    return names.label(obj, names.RUN_UID) == run.ref.uid and CandidateSpec.model_validate(obj["spec"]) == spec


async def publish(run: Run, records: Records) -> None:
    for digest, changes in list(run.state.unpublished.items()):
        record = run.candidate(digest)
        assert record is not None
        wanted = child(names.CANDIDATE, run, digest, record.spec.dump())
        wanted["metadata"]["ownerReferences"] = [names.owner_reference(run.ref.name, run.ref.uid)]
        obj = await records.get(names.CANDIDATE, run.ref.namespace, wanted["metadata"]["name"])
        if obj and not _shows(obj, run, record.spec):
            await records.delete(obj)
            obj = None
        status, stage = record.status, record.status.stage or "measuring"
        working = stage in ("measuring", "finalist")
        set_health(status, "working" if working else "ready", reason_for(stage), _MESSAGES.get(stage, status.reason))
        try:
            await write_status(obj or await records.create(wanted), status, records, run.clock)
        except Refused as error:
            # As by a quota. A Candidate is only a record, so the run goes on without it.
            log.warning("Candidate %s/%s was not published: %s", run.ref.namespace, wanted["metadata"]["name"], error)
        if run.state.unpublished[digest] == changes:
            with run.transaction() as state:
                del state.unpublished[digest]

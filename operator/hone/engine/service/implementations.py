"""What the engine does for each operation in api/operations.py, on a cluster and in a local folder alike."""

import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate

from hone.api import names, operations
from hone.api.base import Model, Word
from hone.api.errors import BadOption
from hone.api.feedback import Feedback, FeedbackEvent, Recorded
from hone.api.objects import validate
from hone.api.operations import Answer, Arguments, Operation
from hone.api.reports import Compared, Forecast, Outlook, TaskListing, TaskSelection
from hone.engine.quarantine import discard
from hone.engine.runtime.locks import Locks
from hone.engine.runtime.registry import Runs
from hone.engine.sealing.dry_run import forecast
from hone.engine.sealing.inputs import Pending
from hone.engine.sealing.seal import Sealer
from hone.engine.service import export, holdout_view, issue_opinion, queries, receipts_view, task_view
from hone.engine.service.threaded import from_thread
from hone.engine.targets import feedback, yardsticks
from hone.ports.adapters import Adapters
from hone.ports.admission import Admission
from hone.ports.clock import Clock
from hone.ports.records import Records
from hone.ports.store import Store
from hone.wire.client import ForecastRequest


@dataclass(frozen=True)
class Service:
    """Performs operations in one namespace, for a caller whose permission has been checked."""

    namespace: str
    records: Records
    store: Store
    runs: Runs
    adapters: Adapters
    admission: Admission
    clock: Clock
    locks: Locks
    sealer: Sealer

    async def call(
        self, operation: Operation[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        run = await self._changed_by(operation, args)
        with self.runs.claimed(self.namespace, run) if run else contextlib.nullcontext():
            answer: Answer = await IMPLEMENTED[operation](self, *args, **kwargs)
        return answer

    async def _changed_by(self, operation: Operation[..., Any], args: Sequence[object]) -> str | None:
        """Name the run that an operation may change. Its first argument names that, or a Proposal of it."""
        if operation.locally != "changing" or operation is operations.DISCARD:
            return None
        # A run may have the name of another's Proposal. An export then means the Proposal, and all else the run.
        for kind in (names.PROPOSAL, names.RUN) if operation is operations.BUNDLE else (names.RUN, names.PROPOSAL):
            if obj := await self.records.get(kind, self.namespace, str(args[0])):
                return str(obj["metadata"]["name"] if kind == names.RUN else obj["spec"]["sealed"]["run"])
        return None


IMPLEMENTED: dict[Operation[..., Any], Callable[..., Awaitable[Any]]] = {}


def _implement(
    operation: Operation[Arguments, Answer], function: Callable[Concatenate[Service, Arguments], Awaitable[Answer]]
) -> None:
    """Register an operation's function. Unlike a literal table, this lets mypy check it against the types."""
    IMPLEMENTED[operation] = function


async def _upload(s: Service, chunks: AsyncIterable[bytes]) -> str:
    return await s.store.upload(await s.records.tenant(s.namespace), chunks)


async def _delete_artifact(s: Service, digest: str) -> bool:
    return s.store.delete_artifact(await s.records.tenant(s.namespace), digest)


class _Metadata(Model):
    """What a forecast reads of an object's metadata. The rest may be whatever the API server has added."""

    name: Word = ""
    generate_name: Word = ""
    uid: Word = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


async def _forecast(s: Service, asked: ForecastRequest) -> Forecast | Outlook:
    for obj in (asked["run"], *asked["objects"]):
        meta = obj.get("metadata")
        if not isinstance(meta, dict) or meta.get("namespace") != s.namespace or "kind" not in obj:
            raise BadOption(f'Every object must have a kind, and be in namespace "{s.namespace}".')
        _Metadata.parse({each.alias: meta.get(each.alias) for each in _Metadata.model_fields.values()}, "metadata")
    for obj in asked["objects"]:
        metadata = {"name": obj["metadata"].get("name"), "namespace": s.namespace}
        validate({"apiVersion": "v1"} | obj | {"metadata": metadata})
    pending = Pending(asked["objects"], asked["names"], proofs=asked.get("proofs", []))
    return await forecast(asked["run"], s.sealer, s.locks, pending)


async def _bundle(s: Service, name: str, *, deidentify: bool) -> AsyncIterator[bytes]:
    return await export.zipped(
        s.namespace, name, s.records, s.store, s.runs, s.adapters, s.locks, deidentify=deidentify
    )


async def _receipts(s: Service, name: str, *, opening: bool) -> AsyncIterator[str]:
    run = await queries.stored_run(s.namespace, name, s.records, s.store, s.runs)
    return await receipts_view.receipts(run, s.records, opening=opening)


async def _read_tasks(s: Service, name: str, asked: TaskSelection) -> tuple[TaskListing, AsyncIterator[Compared]]:
    run = await queries.stored_run(s.namespace, name, s.records, s.store, s.runs)
    # One at a time, which bounds memory.
    async with s.locks.named("export"):
        listing, tasks = await task_view.read(run, asked, s.records)
    return listing, from_thread(tasks)


async def _add_feedback(s: Service, name: str, said: Feedback, *, assume_digest: bool) -> Recorded:
    return await feedback.add(s.namespace, name, said, s.records, s.store, s.clock, assume_digest=assume_digest)


async def _feedback(s: Service, name: str, *, private: bool) -> list[FeedbackEvent]:
    return list(await feedback.listed(s.namespace, name, s.records, s.store, private=private, raw=False))


async def _feedback_log(s: Service, name: str, *, private: bool) -> Iterable[FeedbackEvent]:
    return await feedback.listed(s.namespace, name, s.records, s.store, private=private, raw=True)


_implement(operations.UPLOAD, _upload)
_implement(operations.FORECAST, _forecast)
_implement(operations.DELETE_ARTIFACT, _delete_artifact)
_implement(operations.QUARANTINED, lambda s: discard.listed(s.namespace, s.records, s.store))
_implement(operations.DISCARD, lambda s, uid: discard.discard(s.namespace, uid, s.records, s.store))
_implement(operations.VERIFY, lambda s, name: queries.verification(s.namespace, name, s.records, s.store, s.runs))
_implement(operations.WHOLE_DIFF, lambda s, name: queries.whole_diff(s.namespace, name, s.records, s.runs))
_implement(operations.PATCH, lambda s, name: export.patch(s.namespace, name, s.records, s.runs, s.admission, s.clock))
_implement(operations.BUNDLE, lambda s, name: _bundle(s, name, deidentify=False))
_implement(operations.DEIDENTIFIED_BUNDLE, lambda s, name: _bundle(s, name, deidentify=True))
_implement(operations.RECEIPTS, lambda s, name: _receipts(s, name, opening=False))
_implement(operations.OPEN_RECEIPTS, lambda s, name: _receipts(s, name, opening=True))
_implement(operations.READ_TASKS, _read_tasks)
_implement(operations.OPEN_TASKS, lambda s, name: holdout_view.compared(s.namespace, name, s.records, s.store, s.runs))
_implement(
    operations.CONSULT,
    lambda s, name, asked: issue_opinion.opinion(
        s.namespace, name, asked.feedback, s.records, s.store, s.runs, s.locks
    ),
)
_implement(
    operations.OBSERVATION,
    lambda s, name: queries.observation(s.namespace, name, s.records, s.store, s.adapters, s.locks),
)
_implement(operations.ADD_FEEDBACK_AS_SENT, lambda s, name, said: _add_feedback(s, name, said, assume_digest=False))
_implement(operations.ADD_FEEDBACK, lambda s, name, said: _add_feedback(s, name, said, assume_digest=True))
_implement(
    operations.RETRACT_FEEDBACK,
    lambda s, name, retraction: feedback.retract(s.namespace, name, retraction, s.records, s.store, s.clock),
)
_implement(operations.FEEDBACK, lambda s, name: _feedback(s, name, private=False))
_implement(operations.FEEDBACK_LOG, lambda s, name: _feedback_log(s, name, private=False))
_implement(operations.PRIVATE_FEEDBACK, lambda s, name: _feedback(s, name, private=True))
_implement(operations.PRIVATE_FEEDBACK_LOG, lambda s, name: _feedback_log(s, name, private=True))
_implement(
    operations.RECORD_YARDSTICK,
    lambda s, name, decision: yardsticks.record(s.namespace, name, decision, s.records, s.store, s.runs, s.clock),
)
_implement(operations.YARDSTICKS, lambda s, name: yardsticks.history(s.namespace, name, s.records, s.store))

"""The operations that a client can ask of the engine, as in `await backend.call(operations.VERIFY, "my-proposal")`.

The gateway serves each one, the cluster backend calls it over HTTP, and the local backend runs it directly. To add one,
declare it here and implement it in engine/service/implementations.py.
"""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, ParamSpec, Self, TypeVar, cast

from hone.api import feedback, yardstick
from hone.api.answers import RAW_LINES, ZIP, Document, Stream, flowing, headed, items, lines, member, one
from hone.api.base import Model
from hone.api.feedback import Feedback, FeedbackEvent, Recorded, Retraction
from hone.api.issue_report import Consultation, Opinion
from hone.api.names import Object
from hone.api.observation import TraceSummary
from hone.api.quarantine import Quarantined
from hone.api.reports import Compared, Forecast, Outlook, TaskListing, TaskSelection, Verification, read_forecast
from hone.api.yardstick import Kept, YardstickDecision, YardstickEntry
from hone.wire.client import ForecastRequest, Permission

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Body:
    """A request's body that a user may write, so that each fault in it is named."""

    model: type[Model]
    called: str
    """What a refusal calls it."""
    write: Callable[[Any], Object | bytes] = Model.dump
    most_bytes: int = feedback.EVENT_BYTES
    too_large: str = feedback.TOO_LARGE


@dataclass(frozen=True, eq=False)
class Operation(Generic[Arguments, Answer]):
    """One operation. Its arguments are the name in its route, if there is one, and then its body, if it has one."""

    route: str
    """The path below the namespace."""
    permission: Permission
    """What the caller's token must allow. Its verb also gives the HTTP method."""
    answer: Document[Answer] | Stream[Answer]
    body: Body | type[ForecastRequest] | Literal["file"] | None = None
    locally: Literal["unlocked", "changing", "then-deciding"] = "unlocked"
    """Whether the local backend runs it inside `Backend.changing`, or enters `Backend.deciding` after it."""
    refuses_query: str | None = None
    """The refusal of any query parameter, for a route where ignoring one would do harm."""
    flag: str | None = None

    @property
    def method(self) -> str:
        return {"get": "GET", "create": "POST", "delete": "DELETE"}[self.permission.verb]

    def with_flag(self, flag: str) -> Self:
        """Declare a second operation on the same route, which the query `?FLAG=true` selects."""
        return replace(self, flag=flag)


_EVIDENCE = Permission("get", "evidence", "viewer")
_RECEIPTS = Permission("get", "receipts", "exporter")
_OPENINGS = Permission("create", "openings", "exporter")
_DELETION = Permission("delete", "artifacts", "author")
# Ignoring ?deidentify=true would hand out everything.
_NO_QUERY = "This route takes no parameter. For a deidentified bundle, get deidentified-bundles/NAME."

# A client asks for these two through `Backend.upload` and `Backend.forecast`, which read the user's files.
UPLOAD: Operation[[AsyncIterable[bytes]], str] = Operation(
    "artifacts", Permission("create", "artifacts", "author"), member("artifact", str), "file"
)
FORECAST: Operation[[ForecastRequest], Forecast | Outlook] = Operation(
    "forecasts", Permission("create", "forecasts", "author"), Document(Model.dump, read_forecast), ForecastRequest
)

DELETE_ARTIFACT: Operation[[str], bool] = Operation("artifacts/{digest}", _DELETION, member("deleted", bool))
QUARANTINED: Operation[[], list[Quarantined]] = Operation("quarantine", _EVIDENCE, items(Quarantined))
DISCARD: Operation[[str], Quarantined] = Operation(
    "quarantine/{quarantine}", _DELETION, one(Quarantined), locally="changing"
)
"""Delete for good what is in quarantine under a UID."""

VERIFY: Operation[[str], Verification] = Operation("verifications/{name}", _EVIDENCE, one(Verification))
"""Verify a Proposal or a finished run. Here and for a bundle, a run that has a Proposal stands for that."""
WHOLE_DIFF: Operation[[str], str] = Operation("proposals/{name}/diff", _EVIDENCE, member("diff", str))
PATCH: Operation[[str], Object] = Operation("proposals/{name}/patch", _EVIDENCE, Document(dict, dict))
"""Get the approved change, as a merge patch to its target."""
BUNDLE: Operation[[str], AsyncIterator[bytes]] = Operation(
    "bundles/{name}", _OPENINGS, ZIP, locally="changing", refuses_query=_NO_QUERY
)
"""Get everything that verifies a Proposal or a run. It is recorded as an opening of the held-back tasks."""
DEIDENTIFIED_BUNDLE: Operation[[str], AsyncIterator[bytes]] = Operation(
    "deidentified-bundles/{name}", _RECEIPTS, ZIP, refuses_query=_NO_QUERY
)

RECEIPTS: Operation[[str], AsyncIterator[str]] = Operation("receipts/{name}", _RECEIPTS, RAW_LINES)
"""Get a run's receipts. Those of a task that has not been seen come without their texts."""
OPEN_RECEIPTS: Operation[[str], AsyncIterator[str]] = Operation(
    "openings/{name}/receipts", _OPENINGS, RAW_LINES, locally="changing"
)
"""Get them whole. It is recorded as an opening of the held-back tasks."""
OPEN_TASKS: Operation[[str], AsyncIterator[Compared]] = Operation(
    "openings/{name}", _OPENINGS, flowing(Compared), locally="changing"
)
"""Get the held-back tasks of a run, or of a Proposal's run. The opening is recorded."""
# It takes no lock, because a command that holds that one goes on with any run that was interrupted.
READ_TASKS: Operation[[str, TaskSelection], tuple[TaskListing, AsyncIterator[Compared]]] = Operation(
    "openings/{name}/tasks", _OPENINGS, headed(TaskListing, Compared), Body(TaskSelection, "selection")
)
"""Get the tasks that a person picks, worst first. Those that come with their texts are recorded as seen."""
CONSULT: Operation[[str, Consultation], Opinion] = Operation(
    "consultations/{name}",
    Permission("create", "consultations", "exporter"),
    one(Opinion),
    Body(Consultation, "report"),
    locally="changing",
)
"""Ask a run's own model what it makes of the facts in an issue's draft. The call is charged to the run."""
OBSERVATION: Operation[[str], TraceSummary] = Operation(
    "observations/{name}", _EVIDENCE, one(TraceSummary, lambda summary: summary.model_dump(mode="json"))
)

ADD_FEEDBACK_AS_SENT: Operation[[str, Feedback], Recorded] = Operation(
    "targets/{target}/feedback",
    Permission("create", "feedback", "reporter"),
    one(Recorded),
    Body(Feedback, "feedback", Feedback.encoded),
    # A score may be the one that decides a live verdict, and so a revert.
    locally="then-deciding",
)
ADD_FEEDBACK = ADD_FEEDBACK_AS_SENT.with_flag("assumeDigest")
"""Add feedback. If it names no digest, it gets the target's present one, which a reporter may not be able to read."""
RETRACT_FEEDBACK: Operation[[str, Retraction], Recorded] = Operation(
    "targets/{target}/retractions",
    Permission("create", "retractions", "reporter"),
    one(Recorded),
    Body(Retraction, "retraction"),
)
FEEDBACK: Operation[[str], list[FeedbackEvent]] = Operation(
    "targets/{target}/feedback", Permission("get", "feedback", "exporter"), lines(FeedbackEvent)
)
"""List the public feedback that stands for the target's present UID. The log also has what was retracted."""
_Log = Operation[[str], Iterable[FeedbackEvent]]
"""A log can be as large as the namespace's share of the store, so it is read as it is sent, and only once."""
FEEDBACK_LOG = cast(_Log, FEEDBACK.with_flag("all"))
PRIVATE_FEEDBACK: Operation[[str], list[FeedbackEvent]] = Operation(
    "targets/{target}/private-feedback", Permission("get", "privatefeedback", "private-reader"), lines(FeedbackEvent)
)
PRIVATE_FEEDBACK_LOG = cast(_Log, PRIVATE_FEEDBACK.with_flag("all"))

RECORD_YARDSTICK: Operation[[str, YardstickDecision], Kept] = Operation(
    "targets/{target}/yardsticks",
    Permission("create", "yardsticks", "author"),
    one(Kept),
    Body(YardstickDecision, "yardstick", most_bytes=yardstick.DECISION_BYTES, too_large=yardstick.TOO_LARGE),
)
YARDSTICKS: Operation[[str], list[YardstickEntry]] = Operation(
    "targets/{target}/yardsticks", Permission("get", "yardsticks", "viewer"), lines(YardstickEntry)
)
"""List the history of the target's present UID, in the order recorded."""


def feedback_listing(*, private: bool, raw: bool) -> _Log:
    if raw:
        return PRIVATE_FEEDBACK_LOG if private else FEEDBACK_LOG
    return cast(_Log, PRIVATE_FEEDBACK if private else FEEDBACK)

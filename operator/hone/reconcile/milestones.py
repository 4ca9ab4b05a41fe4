"""What a change of status shows to have happened, although no condition says so. Each is posted as an Event."""

from collections.abc import Iterator
from typing import NamedTuple

from hone.api.base import Status
from hone.api.proposal import ProposalStatus
from hone.api.run import RunStatus


class Milestone(NamedTuple):
    reason: str
    message: str
    warning: bool = False


def between(old: Status, new: Status) -> Iterator[Milestone]:
    if isinstance(old, RunStatus) and isinstance(new, RunStatus):
        yield from _of_run(old, new)
    elif isinstance(old, ProposalStatus) and isinstance(new, ProposalStatus):
        for review in (each for each in new.reviews[-1:] if each not in old.reviews):
            yield Milestone("Reviewed", f"A review by {review.reviewer} is recorded: {review.decision}.")


def _of_run(old: RunStatus, new: RunStatus) -> Iterator[Milestone]:
    if new.manifest and not old.manifest:
        yield Milestone("Started", f"Its inputs are sealed, as {new.manifest}.")
    known = {each.name for each in old.generators if each.state == "failed"}
    for each in new.generators:
        if each.state == "failed" and each.name not in known:
            failed = f'Generator "{each.name}" failed ({each.reason_code}). status.generators says why.'
            yield Milestone("GeneratorFailed", failed, warning=True)

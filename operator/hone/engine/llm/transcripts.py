"""Keeps an attempt's model calls, tool calls and stderr for people to read, within limits that no run can outgrow."""

import json

from hone.api.errors import CUT
from hone.api.masking import shown
from hone.engine.runtime.run import Run
from hone.io.text import encodable
from hone.measure.receipts import Receipt
from hone.tasks.task import Task
from hone.wire import limits
from hone.wire.canonical import texts
from hone.wire.models import ModelCall
from hone.wire.transcript import Transcript, Turn

NOT_KEPT = "[not kept: the run had no more room for it]"
_CALL = "call"
_HALF = limits.CALL_CHARACTERS // 2
# A prompt can be very long, so only its ends are masked. More is masked than is kept, so that no cut hides a secret.
_READ = _HALF + 4 * limits.KIB
_SPARE_BYTES = limits.GIB


def add_call(run: Run, lease: str, number: int, prompt: str, reply: str) -> None:
    """Keep an attempt's call, numbered from 1, in a document of its own, so that no call rewrites the earlier ones."""
    if number <= limits.CALLS:
        kept = ModelCall(prompt=_excerpt(run, prompt), reply=_excerpt(run, reply))
        run.store.put_document(_CALL, f"{lease}/{number}", json.dumps(kept))


def take_calls(run: Run, lease: str, calls: int) -> list[ModelCall]:
    taken = []
    for number in range(1, min(calls, limits.CALLS) + 1):
        if body := run.store.document(_CALL, f"{lease}/{number}"):
            taken.append(json.loads(body))
            run.store.delete_document(_CALL, f"{lease}/{number}")
    return taken


def _excerpt(run: Run, text: str) -> str:
    text = run.secrets.masker.whole(text)
    if len(text) <= limits.CALL_CHARACTERS:
        return encodable(shown(text))
    start, end = (shown(text[:_READ]), shown(text[-_READ:])) if len(text) > 2 * _READ else [shown(text)] * 2
    return encodable(f"{start[:_HALF]}{CUT}\n{end[-_HALF:]}")


# These two change the run's state, so they belong inside a transaction.


def admit(run: Run, receipt: Receipt, task: Task) -> None:
    """Count what a new receipt has only for people against its phase's limit, or drop that if it does not fit."""
    if not (size := _size(run, receipt, task)):
        return
    used = run.state.transcribed.get(receipt.phase, 0)
    # Asking for the namespace's room is slow, so it is done once a MiB.
    asks = not used or used % limits.MIB + size >= limits.MIB
    if used + size > limits.TRANSCRIPT_BYTES or (asks and run.store.room() < _SPARE_BYTES):
        _drop(run, receipt, task)
    else:
        run.state.transcribed[receipt.phase] = used + size


def thin(run: Run, receipt: Receipt, number: int) -> None:
    """Save the second half of the limit for attempts that scored under 1, which are those that people come to read."""
    scores = {receipt.score, *(mark.score for mark in receipt.criteria.values())}
    if scores == {1} and run.state.transcribed.get(receipt.phase, 0) > limits.TRANSCRIPT_BYTES // 2:
        task = run.task(number)
        run.state.transcribed[receipt.phase] -= _size(run, receipt, task)
        _drop(run, receipt, task)


def _spare(run: Run, receipt: Receipt, task: Task) -> Transcript | None:
    """Return the transcript, unless a scorer reads its tool calls or states, so that verifying will too."""
    read = receipt.transcript and any(each.reads_transcript(task) for each in run.scorers.values())
    return None if read else receipt.transcript


def _size(run: Run, receipt: Receipt, task: Task) -> int:
    said = [receipt.stderr.removeprefix(NOT_KEPT), *(each["prompt"] + each["reply"] for each in receipt.calls)]
    if spare := _spare(run, receipt, task):
        said += texts([spare.get("states"), *(turn.get("toolCalls") for turn in spare["turns"])])
    return len("".join(said).encode())


def _drop(run: Run, receipt: Receipt, task: Task) -> None:
    receipt.calls, receipt.stderr = [], receipt.stderr and NOT_KEPT
    if spare := _spare(run, receipt, task):
        spare["turns"] = [Turn(user=turn["user"], reply=turn["reply"]) for turn in spare["turns"]]
        spare.pop("states", None)
        spare["cut"] = True

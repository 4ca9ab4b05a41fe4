"""What a generator is shown of an attempt at a training task."""

from functools import partial

from hone.engine.runtime.run import Run
from hone.engine.search import message_screening
from hone.measure.receipts import Receipt
from hone.wire import generator as wire
from hone.wire.models import ModelCall
from hone.wire.transcript import rewritten

_CALLS = 8


def of(run: Run, receipt: Receipt, output: str | None) -> wire.Observation:
    """Build the observation, with every text in it screened. It is slow, and thread-safe."""
    message, work = partial(message_screening.screened, run), partial(message_screening.screened_work, run)
    failure, steps = receipt.failure, [step.copy() for step in receipt.steps]
    for step in steps:
        step["message"], step["arguments"] = message(step["message"]), work(step["arguments"])
        if "record" in step:
            step["record"] = work(step["record"])
    seen = wire.Observation(
        task=receipt.task,
        output=work(output),
        score=receipt.score,
        failure=message(failure.message) if failure else None,
        stderr=message(failure.stderr) if failure else "",
        calls=[ModelCall(prompt=work(each["prompt"]), reply=work(each["reply"])) for each in receipt.calls[:_CALLS]],
        feedback=receipt.judgement and message(receipt.judgement),
        steps=steps,
    )
    if receipt.criteria:
        hidden = readers_of_hidden_values(run)
        seen["criteria"] = {
            name: wire.Mark(score=mark.score, reason="" if name in hidden else message(mark.reason))
            for name, mark in receipt.criteria.items()
        }
    if receipt.transcript:
        seen["transcript"] = rewritten(receipt.transcript, work)
    return seen


def readers_of_hidden_values(run: Run) -> set[str]:
    """Name the criteria whose reasons could quote the expected value, where that is a part of hidden tests."""
    criteria = run.manifest.criteria if run.manifest.scorer.hidden_tests else ()
    return {each.spec.name for each in criteria if not each.spec.column and (each.selective or each.spec.container)}

"""Checks a Proposal, or a run without one, against the store, and computes its figures again from the receipts."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from pydantic import ValidationError

from hone.api import names
from hone.api.base import Gate
from hone.api.errors import count, cut, quote
from hone.api.figures import Agreement
from hone.api.names import Object
from hone.api.proposal import DIFF_LENGTH, ProposalSpec, Sealed
from hone.api.reports import Check, Verification
from hone.api.result import RunResult
from hone.api.run import RunStatus
from hone.driver.masking import MASK
from hone.engine.execution import judging, masked_answers
from hone.engine.proof import run_result
from hone.engine.proof.assessment import assess, receipts_of
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.run import Damaged, Run
from hone.io.spill import Spill
from hone.measure.manifest import Manifest
from hone.measure.receipts import Receipt
from hone.measure.text_index import TextIndex
from hone.ports.records import Reader
from hone.profiles.diff import summarize, unified
from hone.tasks.task import Task
from hone.wire.canonical import as_text, digest_lines

Claim = ProposalSpec | RunResult
"""What a run's records are checked against: its Proposal, or its result if it has none."""
_Found = tuple[str, str | None, str]
"""A check's name, the fault that it found, and what to say if it found none."""
_UNREADABLE = "The store holds a record that cannot be read."


async def run_of(proposal: Object, records: Reader, runs: Runs) -> Run | None:
    """Return the stored run that the Proposal cites, if that is its own tenant's."""
    run = runs.get(proposal["spec"]["sealed"]["runUid"])
    return run if run and run.ref.tenant == await records.tenant(proposal["metadata"]["namespace"]) else None


async def verify(proposal: Object, records: Reader, runs: Runs) -> Verification:
    name, run = proposal["metadata"]["name"], await run_of(proposal, records, runs)
    if run is None:
        absent = "The store does not hold this Proposal's run, or has it in quarantine: see `hone doctor`."
        checks = [Check(name="store", passed=False, message=absent)]
    else:
        checks = await in_thread(
            run, until_one_fails, name, ProposalSpec.model_validate(proposal["spec"]), run, agreement_of(run)
        )
    return Verification(proposal=name, verified=all(check.passed for check in checks), checks=checks)


async def verify_run(run: Run, status: RunStatus) -> Verification:
    """Verify a finished run that has no Proposal."""
    name, agreement = run.ref.name, agreement_of(run)
    try:
        result = await run_result.gather(run, status, agreement)
    except ValidationError:
        return Verification(run=name, verified=False, checks=[Check(name="store", passed=False, message=_UNREADABLE)])
    checks = await in_thread(run, until_one_fails, name, result, run, agreement)
    verified = all(check.passed for check in checks)
    return Verification(run=name, result=result if verified else None, verified=verified, checks=checks)


def agreement_of(run: Run) -> Agreement | None:
    """Read the judge's agreement up front, since a thread cannot read documents. The checks report any damage."""
    with contextlib.suppress(Damaged, ValidationError):
        return judging.agreement(run)
    return None


def until_one_fails(
    name: str, claim: Claim, run: Run, agreement: Agreement | None, *, texts: bool = True
) -> list[Check]:
    """Run the checks until one fails. Without `texts` there are no profiles or outputs, so no diff or score check."""
    checks = []
    if isinstance(claim, RunResult):
        found = _of_result(name, claim, run, agreement, texts)
    else:
        found = _of_proposal(name, claim, run, agreement, texts)
    try:
        for what, fault, otherwise in found:
            checks.append(Check(name=what, passed=not fault, message=fault or otherwise))
            if fault:
                break
    except Damaged as error:
        checks.append(Check(name="store", passed=False, message=str(error)))
    except ValidationError:
        checks.append(Check(name="store", passed=False, message=_UNREADABLE))
    return checks


def _of_result(name: str, result: RunResult, run: Run, agreement: Agreement | None, texts: bool) -> Iterator[_Found]:
    manifest = sealed_manifest(run)
    genuine = (name, result.run, result.run_uid) == (manifest.run, manifest.run, manifest.run_uid)
    fault = None if genuine and result.outcome == run.state.outcome else "The result is not that of this run."
    yield "run", fault, "Its manifest is the one that it sealed."
    yield _tasks(run, manifest)
    altered = receipts_of(run) != result.receipts
    fault = "A receipt was altered, added or removed." if altered else run_result.unaccounted(result, run)
    yield "receipts", fault, f"All {count(result.receipts.count, 'receipt')} are accounted for."
    if texts and any(each.adapter for each in run.scorers.values()):
        yield "scores", *_scores(run)
    differing = next(run_result.differences(result, run, agreement), None)
    yield "figures", differing and f"{differing} does not recompute.", "Every figure and verdict recomputes."


def sealed_manifest(run: Run) -> Manifest:
    """Read the manifest afresh, since the run may still hold the copy that it worked from."""
    return Manifest.model_validate_json(run.blob(run.state.manifest, "the manifest"))


def _tasks(run: Run, manifest: Manifest) -> _Found:
    same = digest_lines(run.store.tasks()) == manifest.tasks_digest
    return (
        "tasks",
        None if same else "The stored tasks are not those that were sealed.",
        "They are those that were sealed.",
    )


def _of_proposal(name: str, spec: ProposalSpec, run: Run, agreement: Agreement | None, texts: bool) -> Iterator[_Found]:
    sealed = spec.sealed
    genuine = (
        (run.state.proposal, run.state.manifest) == (spec.digest, sealed.manifest)
        and name == names.child_name(sealed.run, spec.digest)
        and Sealed.model_validate_json(run.blob(spec.digest, "the Proposal")) == sealed
        # An evaluation or a comparison takes no look, so nothing that it measured may be proposed.
        and run.manifest.proves
    )
    fault = None if genuine else "The Proposal is not the one that its run sealed."
    yield "proposal", fault, "It is what its run sealed."
    manifest = sealed_manifest(run)
    yield _tasks(run, manifest)
    if texts:
        yield "diff", _wrong_diff(sealed, manifest, run), "It is that of the measured bytes."

    same = digest_lines(run.store.receipts()) == sealed.evidence.receipts.digest
    fault = None if same else "A receipt was altered, added or removed since the Proposal was sealed."
    yield "receipts", fault, f"All {count(sealed.evidence.receipts.count, 'receipt')} are as sealed."

    if texts and any(each.adapter for each in run.scorers.values()):
        yield "scores", *_scores(run)

    again = assess(run, sealed.candidate_digest, run.state.looks, agreement)
    differing = [field for field, value in again.figures if value != getattr(sealed.evidence, field)]
    stop = " The sealed design stops where the test did." if again.figures.holdout.stopped_early else ""
    fault = f"evidence.{differing[0]} does not recompute." if differing else None
    yield "figures", fault, f"Every figure recomputes.{stop}"

    measured: list[Gate] = [*([again.validation] if again.validation else []), *again.verdict.gates]
    recorded = {gate.name: gate.result for gate in sealed.gates}
    passes = set(recorded.values()) == {"passed"} and all(recorded.get(gate.name) == gate.result for gate in measured)
    yield "gates", None if passes else "The figures do not pass the gates.", "The figures pass the gates."


def _wrong_diff(sealed: Sealed, manifest: Manifest, run: Run) -> str | None:
    base, changed = run.profile(sealed.base_digest), run.profile(sealed.candidate_digest)
    shown = (cut(unified(base, changed), DIFF_LENGTH), summarize(base, changed, run.policy.surfaces))
    measured_against = sealed.base_digest == manifest.base_digest and sealed.target == manifest.target
    same = measured_against and shown == (sealed.diff, sealed.changes)
    return None if same else "The diff is not that of the measured bytes."


def _scores(run: Run) -> tuple[str | None, str]:
    """Score each output again. Return the first wrong score, and what to say if there is none."""
    task_named = _by_id(run)
    scored = unchecked = 0
    for receipt in run.receipts():
        if receipt.score is None and not receipt.criteria:
            continue
        scored += 1
        if _rests_on_a_secret(run, receipt):
            unchecked += 1
            continue
        for criterion, right, recorded in masked_answers.differing(run, receipt, task_named(receipt.task)):
            on = f" on the criterion {quote(criterion)}" if criterion else ""
            return f"The output for task {quote(receipt.task)} scores {right}{on}, not {recorded}.", ""
    if not unchecked:
        return None, "Every output gives its recorded score again."
    return None, (
        f"{unchecked:,} of {count(scored, 'score')} could not be computed again, for want of a Secret's value that "
        "is masked. Every other output gives its recorded score again."
    )


def _by_id(run: Run) -> Callable[[str], Task]:
    """Copy the tasks to a temporary file, since receipts come in another order and a bundle cannot seek."""
    ids, lines = TextIndex(), Spill()
    for line in run.store.tasks():
        ids.add((task := Task.decode(line)).id)
        # Scorers read no files, which can be most of a task's size.
        bulky = task.workspace or task.tests or task.state is not None
        lines.append((replace(task, workspace="", tests="", state=None).encode() if bulky else line).encode())

    def named(name: str) -> Task:
        if (number := ids.find(name)) is None:
            raise KeyError(name)
        return Task.decode(lines[number])

    return named


def _rests_on_a_secret(run: Run, receipt: Receipt) -> bool:
    """Whether a score rests on a masked secret. That is believed only of a mask that the run could have needed."""
    if receipt.masked is None or receipt.masked.recomputes or (receipt.failure and not receipt.criteria):
        return False
    programs = (program for agent in run.manifest.agents for program in (agent, *agent.sidecars))
    given = bool(run.manifest.services) or any(program.holds_secrets for program in programs)
    replies = (receipt.mark(each.name).reason for each in run.scorers.values() if each.judge)
    said = [receipt.output, *replies] if given else []
    return MASK in as_text([receipt.transcript, *said])

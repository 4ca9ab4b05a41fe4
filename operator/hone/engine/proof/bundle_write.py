"""A bundle: a run's records, with its Proposal if it has one, in one zip. docs/reference/bundle.md has the format."""

import hashlib
import io
import itertools
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

from propcache.api import cached_property

from hone.api.base import Digest, Model, Name
from hone.api.budget import Budget
from hone.api.masking import shown
from hone.api.proposal import ProposalSpec
from hone.api.result import RunResult
from hone.engine.proof.verify import Claim
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import RunState
from hone.measure.receipts import Step
from hone.ports.adapters import Adapters
from hone.ports.store import RunRef, RunStore
from hone.wire import limits
from hone.wire.canonical import canonical, digest

KIND = "hone-bundle"
INDEX, PROPOSAL, RESULT, MANIFEST = "bundle.json", "proposal.json", "result.json", "manifest.json"
BASELINE, CANDIDATE, CALIBRATION = "baseline.json", "candidate.json", "calibration.json"
TASKS, RECEIPTS = "tasks.jsonl", "receipts.jsonl"

Lines = Callable[[], Iterator[str]]


class Index(Model):
    kind: Literal["hone-bundle"]
    format: Literal[1, 2]
    proposal: Name | None = None
    run: Name | None = None
    files: dict[str, Digest]

    @classmethod
    def of(cls, name: str, files: dict[str, str]) -> "Index":
        """Index a bundle. A reader of format 1 may count on a Proposal, so a bundle without one has format 2."""
        if PROPOSAL in files:
            return cls(kind="hone-bundle", format=1, proposal=name, files=files)
        return cls(kind="hone-bundle", format=2, run=name, files=files)


@dataclass(frozen=True)
class Stored:
    """The part of a RunStore that verifying reads. Tasks and receipts are read afresh each time, and never held."""

    state: RunState
    files: Mapping[str, bytes]
    task_lines: Lines
    receipt_lines: Lines
    ref = RunRef("", "", "", "")
    trials = None

    @cached_property
    def _replies(self) -> Sequence[str]:
        return list(json.loads(self.files.get(CALIBRATION, b"[]")))

    def document(self, kind: str, key: str) -> str:
        return self.state.model_dump_json() if kind == "state" else self._replies[int(key)]

    def documents(self, kind: str) -> Sequence[str]:
        return self._replies

    def blob(self, wanted: str) -> bytes | None:
        return next((data for data in self.files.values() if digest(data) == wanted), None)

    def tasks(self, numbers: range | None = None) -> Iterator[str]:
        lines = self.task_lines()
        return lines if numbers is None else itertools.islice(lines, numbers.start, numbers.stop)

    def receipts(self, phase: Step | None = None, profile: str | None = None) -> Iterator[str]:
        wanted = {name: value for name, value in (("phase", phase), ("profile", profile)) if value}
        return (line for line in self.receipt_lines() if not wanted or wanted.items() <= json.loads(line).items())

    def run(self, adapters: Adapters) -> Run:
        return Run(cast(RunStore, self), adapters)


@dataclass(frozen=True)
class Bundle:
    name: str
    """The Proposal's name, or the run's if there is no Proposal."""
    files: Mapping[str, bytes]
    tasks: Lines
    receipts: Lines

    @cached_property
    def digest(self) -> str:
        """The digest of the claim, which covers all that its figures rest on."""
        return digest(self.files[PROPOSAL if PROPOSAL in self.files else RESULT])

    @cached_property
    def claim(self) -> Claim:
        if PROPOSAL in self.files:
            return ProposalSpec.model_validate({"sealed": json.loads(self.files[PROPOSAL]), "digest": self.digest})
        return RunResult.model_validate_json(self.files[RESULT])

    @property
    def deidentified(self) -> bool:
        """Whether it is deidentified. That is read from what is sealed, so no bundle can claim it to escape a check."""
        return not (self.claim if isinstance(self.claim, RunResult) else self.claim.sealed).run_uid

    def run(self, adapters: Adapters) -> Run:
        return Stored(state_of(self.claim), self.files, self.tasks, self.receipts).run(adapters)


def state_of(claim: Claim) -> RunState:
    """Return as much of a finished run's state as its figures depend on."""
    if isinstance(claim, RunResult):
        fields = claim.model_dump(include={"manifest", "outcome", "finalist", "looks", "repeats"}, by_alias=False)
        return RunState(budget=Budget(executions=1), **fields)
    sealed, held = claim.sealed, claim.sealed.evidence.holdout
    return RunState(
        manifest=sealed.manifest,
        budget=Budget(executions=1),
        outcome="proposed",
        finalist=sealed.candidate_digest,
        looks=held.looks,
        repeats=held.repeats and min(held.repeats, limits.REPEATS),
        proposal=claim.digest,
    )


def profiles(run: Run) -> dict[str, str]:
    """Return the digests of the arms' profiles, by the name of their file."""
    manifest, finalist = run.manifest, run.state.finalist
    return {BASELINE: manifest.base_digest} | ({CANDIDATE: manifest.profile_of(finalist)} if finalist else {})


def of_run(name: str, claim: Claim, run: Run) -> Bundle:
    """Bundle a run whose claim verifies."""
    if isinstance(claim, RunResult):
        files = {RESULT: canonical(claim.dump())}
    else:
        files = {PROPOSAL: run.blob(claim.digest, PROPOSAL)}
    files |= {file: run.blob(each, file) for file, each in ({MANIFEST: run.state.manifest} | profiles(run)).items()}
    replies = [run.store.document("calibration", str(n)) for n in range(len(run.manifest.labelled_examples))]
    files[CALIBRATION] = canonical([_shown(run, n, each) for n, each in enumerate(replies) if each is not None])
    return Bundle(name, files, run.store.tasks, run.store.receipts)


def _shown(run: Run, example: int, reply: str) -> str:
    """Mask the judge's reply to a labelled example, which no digest covers, unless that would change its score."""
    output, safe = run.manifest.labelled_examples[example].output, shown(reply)
    judge = run.scorer.judge
    return safe if judge and judge.read(safe, output) == judge.read(reply, output) else reply


class _Pipe(io.RawIOBase):
    """A buffer that cannot seek, so that zipfile never goes back to what has been sent."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def taken(self) -> bytes:
        data, self.held = bytes(self.held), bytearray()
        return data


def zipped(bundle: Bundle) -> Iterator[bytes]:
    """Yield a bundle's zip in pieces, from any thread. It records no time or user, so its bytes are reproducible."""
    pipe, digests = _Pipe(), {}
    members: dict[str, Iterable[bytes]] = {name: [data] for name, data in bundle.files.items()}
    for name, lines in ((TASKS, bundle.tasks), (RECEIPTS, bundle.receipts)):
        members[name] = (line.encode() + b"\n" for line in lines())
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, pieces in members.items():
            state = hashlib.sha256()
            with archive.open(_entry(name), "w", force_zip64=True) as member:
                for piece in pieces:
                    state.update(piece)
                    member.write(piece)
                    if len(pipe.held) >= limits.MIB:
                        yield pipe.taken()
            digests[name] = "sha256:" + state.hexdigest()
        archive.writestr(_entry(INDEX), canonical(Index.of(bundle.name, digests).dump()))
    yield pipe.taken()


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry

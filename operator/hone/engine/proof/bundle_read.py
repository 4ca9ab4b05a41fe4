"""Reads and verifies a bundle, which may be anyone's file. Nothing in it is run, or unpacked under a name."""

import contextlib
import hashlib
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from hone.api.errors import NotFound, NotSetUp, count, quote
from hone.api.reports import BundleVerification, Check
from hone.api.result import RunResult
from hone.engine.proof import bundle_write as layout
from hone.engine.proof import verify
from hone.engine.proof.bundle_write import Bundle, Index
from hone.engine.runtime.run import Damaged, Run
from hone.engine.runtime.scorers import Unscorable
from hone.io import zips
from hone.ports.adapters import Adapters
from hone.wire import limits
from hone.wire.canonical import canonical, digest

_ALWAYS = (layout.MANIFEST, layout.TASKS, layout.RECEIPTS)
_TEXTS = (layout.BASELINE, layout.CANDIDATE, layout.CALIBRATION)
# A task's line is longer than its row, by its id, keys and escapes.
_STREAMED = {layout.TASKS: 2 * limits.TASK_BYTES, layout.RECEIPTS: limits.NAMESPACE_BYTES}
_HELD_BYTES = 64 * limits.MIB
_ZIP = zips.Format(
    noun="bundle",
    index_name=layout.INDEX,
    kind=layout.KIND,
    writer="hone export",
    largest=lambda name: _STREAMED.get(name, _HELD_BYTES),
    methods=(zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
    latest=2,
)

_UNSIGNED = "A bundle is not signed: this shows that its parts agree, and not that these executions took place."
_TO_TIE = " To tie it to a Proposal that you trust, compare its digest with that one's spec.digest."
_DEIDENTIFIED = " It is deidentified, so the diff and the scores themselves cannot be checked."


@contextlib.contextmanager
def opened(file: IO[bytes], path: str) -> Iterator[Bundle]:
    """Open a bundle. Raises BadInput if it is not one, and Damaged if its files are not those of its index."""
    with zips.opened(file, path, _ZIP) as (archive, said):
        index = _index(archive, said)
        _check_files(archive, index)
        files = {name: archive.read(name) for name in index.files if name not in _STREAMED}
        tasks, receipts = (partial(_lines, archive, name) for name in (layout.TASKS, layout.RECEIPTS))
        yield Bundle(index.proposal or index.run or "", files, tasks, receipts)


def _index(archive: zipfile.ZipFile, said: object) -> Index:
    with contextlib.suppress(ValidationError):
        given = Index.model_validate(said)
        index = Index.of(given.proposal or given.run or "", given.files)
        if canonical(index.dump()) == archive.read(layout.INDEX):
            return index
    raise Damaged(f"{layout.INDEX} was altered.")


def _check_files(archive: zipfile.ZipFile, index: Index) -> None:
    present, needed = archive.namelist(), (layout.PROPOSAL if index.proposal else layout.RESULT, *_ALWAYS)
    if missing := [name for name in (*needed, *index.files) if name not in present or name not in index.files]:
        raise Damaged(f"{quote(missing[0])} is missing.")
    unclaimed = {layout.INDEX, *index.files.keys() & {*needed, *_TEXTS}}
    for name in present:
        if name not in unclaimed:
            raise Damaged(f"{quote(name)} was added.")
        unclaimed.remove(name)
    for name, expected in index.files.items():
        state, lines = hashlib.sha256(), 0
        try:
            with archive.open(name) as member:
                while piece := member.read(limits.MIB):
                    state.update(piece)
                    lines += piece.count(b"\n")
        except (*zips.DAMAGE, OSError):
            raise Damaged(f"{name} is damaged. {_ZIP.remedy}") from None
        if "sha256:" + state.hexdigest() != expected:
            raise Damaged(f"{name} was altered.")
        if name == layout.TASKS and lines > limits.TASKS:
            raise Damaged(f"{name} has more tasks than a run can: the limit is {limits.TASKS:,}.")


def _lines(archive: zipfile.ZipFile, name: str) -> Iterator[str]:
    with archive.open(name) as member:
        while line := member.readline(_HELD_BYTES):
            if not line.endswith(b"\n"):
                raise Damaged(f"{name} has a line that is cut short, or longer than any that Hone writes.")
            yield line[:-1].decode()


def verified(path: Path, adapters: Adapters) -> BundleVerification:
    if not path.is_file():
        raise NotFound(f"{path} is not a file. Name a bundle that `hone export` wrote.")
    result = BundleVerification(verified=False, checks=[])
    try:
        with path.open("rb") as file, opened(file, str(path)) as bundle:
            claim, run = bundle.claim, bundle.run(adapters)
            result.run, result.proposal = (bundle.name, None) if isinstance(claim, RunResult) else (None, bundle.name)
            result.digest, result.deidentified = bundle.digest, bundle.deidentified
            _check_cited(bundle, run)
            intact = f"All {count(len(bundle.files) + len(_STREAMED), 'file')} are those of its index."
            result.checks.append(Check(name="files", passed=True, message=intact))
            result.checks += _checks(bundle, run)
    except Damaged as error:
        result.checks.append(Check(name="files", passed=False, message=str(error)))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, Unscorable):
        # Digests that agree do not make a stranger's records well formed.
        result.checks.append(Check(name="records", passed=False, message="It holds a record that no run writes."))
    result.verified = result.fault is None
    if result.verified:
        result.result = claim if isinstance(claim, RunResult) else None
        result.caveat = _UNSIGNED + (_DEIDENTIFIED if result.deidentified else _TO_TIE if result.proposal else "")
    return result


def _check_cited(bundle: Bundle, run: Run) -> None:
    """Check that each named file has the digest that the claim cites, since verifying finds files by digest."""
    if digest(bundle.files[layout.MANIFEST]) != run.state.manifest:
        raise Damaged(f"{layout.MANIFEST} is not the one that the run sealed.")
    cited = {} if bundle.deidentified else layout.profiles(run)
    allowed = () if bundle.deidentified else (*cited, layout.CALIBRATION)
    if extra := [name for name in _TEXTS if name in bundle.files and name not in allowed]:
        raise Damaged(f"{quote(extra[0])} was added.")
    for name, expected in cited.items():
        if digest(bundle.files.get(name, b"")) != expected:
            raise Damaged(f"{name} is not the one that was measured.")


def _checks(bundle: Bundle, run: Run) -> list[Check]:
    types = {each.spec.type for each in run.manifest.scorers.values() if not each.spec.container}
    if not bundle.deidentified and (absent := sorted(types.difference(run.adapters.scorers))):
        raise NotSetUp(f"Its outputs were scored by the plug-in {quote(absent[0])}. Install that, and verify again.")
    agreement = None if bundle.deidentified else verify.agreement_of(run)
    return verify.until_one_fails(bundle.name, bundle.claim, run, agreement, texts=not bundle.deidentified)

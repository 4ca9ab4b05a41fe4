"""Reads what a run names: its target, its sources and its Secrets."""

import asyncio
import contextlib
import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from hone.api import names
from hone.api.base import TargetRef, is_name
from hone.api.errors import InvalidSpec, NotAvailable, PastLimit, TryLater, Unsafe, clipped, escaped, found, quote
from hone.api.feedback import Feedback
from hone.api.names import Object
from hone.api.run import RunRequest, RunSpec
from hone.api.tasks import Format, Location, Remote, Source
from hone.api.yardstick import YardstickEntry
from hone.engine.runtime.endpoint_secrets import Endpoint, endpoint_of
from hone.engine.runtime.registry import Runs
from hone.engine.runtime.settings import Settings
from hone.engine.sealing import documents, follow_up
from hone.engine.sealing.remote import address
from hone.engine.sealing.remote.downloads import DOCUMENTS, EVIDENCE, TASKS, Download, Downloads
from hone.engine.sealing.trace_findings import Gathered
from hone.engine.search import catalog_fetch
from hone.engine.targets import feedback, workload_pods, yardstick_summary
from hone.io.held import Held, opened, pinned, size_of, whole
from hone.measure.manifest import SealedCatalog
from hone.observe import corrections
from hone.observe.feedback import public
from hone.observe.unpack import Meter, bounded, members
from hone.ports.records import Key, Reader
from hone.ports.store import Store
from hone.profiles.profile import Profile
from hone.tasks.columns import Row
from hone.tasks.packed import Room
from hone.tasks.rows import format_of, read_rows
from hone.tasks.trees import Trees
from hone.wire import limits
from hone.wire.canonical import as_text, canonical, digest, file_digest, short, stream_digest
from hone.wire.generator import Document

_ALLOWANCES = {"tasks.sources": TASKS, "evidence.sources": EVIDENCE, "documents": DOCUMENTS}
_UNPACKS_TOO_FAR = "The run's archives unpack to more than the limit of 4 GiB. Name fewer files."


@dataclass(frozen=True)
class Pending:
    """What `hone apply` is about to write, so that a run can be checked before anything is."""

    objects: Sequence[Object] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """The file that each artifact came from."""
    paths: Mapping[str, Path] = field(default_factory=dict)
    """Artifacts that are not uploaded yet."""
    proofs: Sequence[str] | None = None
    """What shows which uploads a remote caller has the content of. A local caller, with None, can read them all."""
    downloads: Downloads | None = None
    """The remote files that were fetched ahead."""


@dataclass(frozen=True)
class Loaded:
    name: str
    source: Source
    held: Held = b""
    """The content. An upload or a download is read only when its rows are, in a thread, and is not kept."""
    format: Format | None = None
    corrections: Sequence[Row] = ()
    """The rows of a source that is feedback. `held` then has their cells, for its size and its digest."""
    closed: bool = False
    """Whether no message may quote it, since the run's author may have no right to read it."""

    @property
    def size(self) -> int:
        return size_of(self.held)

    def rows(self, columns: Sequence[str], room: Room | None = None) -> Iterator[Row]:
        if self.source.inline is not None:
            return (Row(f"{self.name} row {number}", cells) for number, cells in enumerate(self.source.inline, 1))
        if self.source.feedback:
            return iter(self.corrections)
        return read_rows(
            self._checked(), self.name, self.source.format or self.format, columns, self.source.sheet, room
        )

    def data(self) -> bytes:
        return whole(self._checked())

    def _checked(self) -> Held:
        if not isinstance(self.held, Path):
            return self.held
        with contextlib.suppress(FileNotFoundError), opened(part := pinned(self.held)) as stream:
            if stream_digest(stream) == self.source.artifact:
                return part
        raise NotAvailable(f"{self.name} is missing or altered. Upload it again:", "hone upload FILE")


@dataclass(frozen=True)
class Inputs:
    tenant: str
    target: Object
    sources: list[Loaded]
    endpoints: dict[str, Endpoint]
    """The models' endpoints, by their Secret's name."""
    evidence: Gathered | None
    documents: list[Document]
    yardstick: YardstickEntry | None
    followed: follow_up.Followed | None
    trees: Trees | None = None
    archive: bytes = b""
    """The zip that holds the trees."""
    downloads: Downloads = field(default_factory=Downloads)
    """The owner of the remote files, which last for as long as it does."""

    @property
    def closed(self) -> bool:
        return any(each.closed for each in self.sources)

    @property
    def corrected(self) -> set[str]:
        """The places of the rows that come from feedback."""
        return {row.where for each in self.sources for row in each.corrections}

    def digests(self) -> dict[str, str]:
        """Return a digest of the tasks and one of the evidence, each of which changes only if its content does.

        It reads every file, and is safe in a thread. The documents count as evidence.
        """
        # Each source is kept apart, since it can give its rows a split.
        meter, by_source = bounded(_UNPACKS_TOO_FAR), groupby(self.sources, lambda each: each.source)
        tasks = [[source.inline, _contents((each.held for each in files), meter)] for source, files in by_source]
        gathered = self.evidence or Gathered([], {})
        traces = _contents((held for _, held in gathered.traces), bounded(_UNPACKS_TOO_FAR))
        return {
            "tasks": digest(canonical([tasks, digest(self.archive)])),
            "evidence": digest(canonical([traces, sorted(gathered.feedback), self.documents])),
        }


def _contents(files: Iterable[Held], meter: Meter) -> list[str]:
    """List the digests of what the files hold once unpacked, since packing the same again gives other bytes."""
    digests = []
    for held in files:
        with opened(held) as stream:
            unpacked = members("", stream, lambda name, reason: None, meter)
            digests += [hashlib.file_digest(each.stream, "sha256").hexdigest() for each in unpacked]
    return sorted(digests)


@dataclass(frozen=True)
class Sources:
    """Reads the objects and uploads of one namespace, with those that are still pending."""

    namespace: str
    tenant: str
    records: Reader
    store: Store
    pending: Pending
    downloads: Downloads = field(default_factory=Downloads)

    @classmethod
    async def of(cls, namespace: str, records: Reader, store: Store, pending: Pending) -> "Sources":
        return cls(
            namespace, await records.tenant(namespace), records, store, pending, pending.downloads or Downloads()
        )

    async def consenting(self, kind: str, name: str, label: str) -> Object:
        key = Key(kind, self.namespace, name)
        obj = next((each for each in self.pending.objects if Key.of(each) == key), None)
        obj = obj or await self.records.get(*key)
        if obj is None:
            # Only what its owner has opened to Hone is named.
            others = [each["metadata"]["name"] for each in await self.labelled(kind, label)]
            hint = f" {found(name, dict.fromkeys(others))}" if others else ""
            raise NotAvailable(
                f'{kind} "{name}" does not exist in namespace "{self.namespace}".{hint} Create it, '
                f'labelled {label}: "true".'
            )
        if refusal := names.unlabelled(obj, label):
            raise refusal
        return obj

    async def labelled(self, kind: str, label: str) -> list[Object]:
        if kind == names.SECRET:
            return []
        pending = [each for each in self.pending.objects if each["kind"] == kind and names.label(each, label) == "true"]
        return pending + await self.records.find(kind, self.namespace, {label: "true"})

    async def said_of(self, target: Object) -> dict[str, Feedback]:
        """Return the public feedback that stands for a target, or for the one that it is a one-off copy of."""
        if original := names.annotation(target, names.COPY_OF):
            stored = await self.records.get(names.CONFIG_MAP, self.namespace, original) if is_name(original) else None
            target = stored if stored and not names.unlabelled(stored, names.TARGET) else target
        # One that is not written yet has no feedback.
        if "uid" not in target["metadata"]:
            return {}
        return await asyncio.to_thread(public, feedback.log(self.tenant, TargetRef.of(target), self.store))

    async def source(self, index: int, source: Source, target: Object, *, clustered: bool) -> list[Loaded]:
        where = f"tasks.sources[{index}]"
        if source.feedback:
            rows = await asyncio.to_thread(corrections.rows, await self.said_of(target))
            held = await asyncio.to_thread(canonical, [row.cells for row in rows])
            return [Loaded(f"{where}.feedback", source, held, corrections=rows)]
        if source.inline is not None:
            return [Loaded(f"{where}.inline", source)]
        if source.remote:
            files = await self.files(where, source)
            return [Loaded(name, source, part, format_of(name), closed=clustered) for name, part in files]
        name, file = await self._located(where, source)
        return [Loaded(name, source, file, format_of(name) if isinstance(file, bytes) else None)]

    async def files(self, where: str, source: Location, name: str | None = None) -> list[tuple[str, Held]]:
        """The name and the content of each file of a source that is not inline. `name` is the spec's, for one file."""
        if not (remote := source.remote):
            own, held = await self.stored(where, source)
            return [(name or own, held)]
        name = name if remote.path else None
        return [
            (name or clipped(escaped(each.path), 1024), each.content) for each in await self.downloaded(where, remote)
        ]

    async def downloaded(self, where: str, remote: Remote) -> list[Download]:
        """Return the files of the remote source in the field `where`. They are fetched only the first time."""
        if files := self.downloads.earlier(where):
            return files
        allowance = _ALLOWANCES[where.partition("[")[0]]
        return await self.downloads.fetch(where, remote, await self.folder(remote), allowance)

    async def folder(self, remote: Remote) -> address.Folder:
        secret = await self.consenting(names.SECRET, name := remote.secret_ref.name, names.ENDPOINT)
        # Anyone who may ask for a forecast can claim to be about to write a Secret, with any address and label.
        if self.pending.proofs is not None and any(secret is each for each in self.pending.objects):
            raise TryLater(
                f'Secret "{name}" is not on the cluster as it is given here, and the operator calls only the address '
                "in a stored Secret. Apply it first."
            )
        return address.in_secret(secret)

    async def stored(self, where: str, source: Location) -> tuple[str, bytes | Path]:
        """The name and the content of a source that is not inline."""
        name, held = await self._located(where, source)
        if isinstance(held, Path) and await asyncio.to_thread(file_digest, held) != source.artifact:
            raise self._not_uploaded(where)
        return name, held

    async def _located(self, where: str, source: Location) -> tuple[str, bytes | Path]:
        if ref := source.config_map_key_ref:
            held = Profile.of(await self.consenting(names.CONFIG_MAP, ref.name, names.SOURCE))
            if ref.key not in held.keys:
                raise NotAvailable(f'ConfigMap "{ref.name}" has no key {quote(ref.key)}. {found(ref.key, held.keys)}')
            return f"{ref.name}/{ref.key}", held.read(ref.key)
        if not source.artifact:
            raise InvalidSpec(
                f"{where}.file is read by `hone apply`. Otherwise set artifact to the digest from:", "hone upload FILE"
            )
        path = self.pending.paths.get(source.artifact) or self.store.artifact_path(self.tenant, source.artifact)
        if path is None:
            raise self._not_uploaded(where)
        return self.pending.names.get(source.artifact, f"artifact {short(source.artifact)}"), path

    def _not_uploaded(self, where: str) -> NotAvailable:
        return NotAvailable(
            f"{where}: nothing with that digest was uploaded here. Run:", f"hone upload FILE -n {self.namespace}"
        )


def remote_sources(spec: RunRequest) -> dict[str, Remote]:
    """Return the remote sources that sealing reads, by their fields."""
    parts: dict[str, Sequence[Location]] = {}
    if isinstance(spec, RunSpec):
        parts |= {"tasks.sources": spec.tasks.sources, "documents": spec.documents}
    if spec.evidence and (not isinstance(spec, RunSpec) or spec.searches):
        parts["evidence.sources"] = spec.evidence.sources
    return {f"{part}[{n}]": each.remote for part in parts for n, each in enumerate(parts[part]) if each.remote}


async def gather_evidence(spec: RunRequest, reader: Sources) -> Gathered | None:
    if spec.evidence is None:
        return None
    _check_inline("evidence.sources", spec.evidence.sources)
    traces: list[tuple[str, Held]] = []
    for index, source in enumerate(spec.evidence.sources):
        where, inline = f"evidence.sources[{index}]", b"".join(canonical(row) + b"\n" for row in source.inline or ())
        stored = source.inline is None
        traces += await reader.files(where, source, source.name) if stored else [(source.name or where, inline)]
    if sum(size_of(held) for _, held in traces) > limits.TASK_BYTES:
        raise PastLimit("evidence.sources: a run is limited to 1 GiB of evidence. Name some of the sessions.")
    said = {}
    if spec.evidence.feedback and spec.target:
        target = await reader.consenting(names.CONFIG_MAP, spec.target.config_map_ref.name, names.TARGET)
        said = await reader.said_of(target)
    return Gathered(traces, said)


def _check_inline(where: str, sources: Sequence[Location]) -> None:
    if sum(len(as_text(each.inline).encode(errors="replace")) for each in sources if each.inline) > limits.INLINE_BYTES:
        raise PastLimit(f"{where}: inline rows are limited to 256 KiB. Put them in a file, and name it with `file`.")


async def gather(spec: RunSpec, reader: Sources, runs: Runs, settings: Settings) -> Inputs:
    namespace, records = reader.namespace, reader.records
    target = await reader.consenting(names.CONFIG_MAP, spec.target.config_map_ref.name, names.TARGET)
    await check_pull_secrets(spec, reader)
    await _check_what_follows(spec, reader, clustered=settings.clustered)
    _check_inline("tasks.sources", spec.tasks.sources)
    sources: list[Loaded] = []
    for index, source in enumerate(spec.tasks.sources):
        if source.config_map_key_ref and source.config_map_key_ref.name == target["metadata"]["name"]:
            raise Unsafe(
                "The tasks are in the target, so the agent could read the answers. Give them a ConfigMap of their own."
            )
        sources += await reader.source(index, source, target, clustered=settings.clustered)
        if sum(each.size for each in sources) > limits.TASK_BYTES:
            raise PastLimit("tasks.sources: a run is limited to 1 GiB of tasks. Use a sample of them.")
    endpoints = {
        name: endpoint_of(await reader.consenting(names.SECRET, name, names.ENDPOINT))
        for name in dict.fromkeys(model.secret_ref.name for model in spec.models)
    }
    evidence = await gather_evidence(spec, reader)
    named = await _documents(spec, reader, sources)
    yardstick = await yardstick_summary.in_force(namespace, spec, records, reader.store, settings)
    followed = await follow_up.gather(namespace, spec.follows, target, records, runs) if spec.follows else None
    trees, archive = await _trees(spec, reader)
    return Inputs(
        reader.tenant,
        target,
        sources,
        endpoints,
        evidence,
        named,
        yardstick,
        followed,
        trees,
        archive,
        reader.downloads,
    )


async def _trees(spec: RunSpec, reader: Sources) -> tuple[Trees | None, bytes]:
    if not (source := spec.tasks.trees):
        return None, b""
    name, path = await reader.stored("tasks.trees", Location(artifact=source.artifact, file=source.file))
    assert isinstance(path, Path)
    if path.stat().st_size > limits.TREES_BYTES:
        raise PastLimit(f"tasks.trees: {name} is past the limit of 256 MiB, packed. Leave out its largest files.")
    archive = await asyncio.to_thread(path.read_bytes)
    return await asyncio.to_thread(Trees.checked, io.BytesIO(archive), name), archive


async def _documents(spec: RunSpec, reader: Sources, tasks: Sequence[Loaded]) -> list[Document]:
    _check_inline("documents", spec.documents)
    named = []
    for index, source in enumerate(spec.documents):
        where = f"documents[{index}]"
        stored = source.inline is None
        files = await reader.files(where, source, source.name) if stored else [(source.name or where, b"")]
        named += [documents.Named(where, source, name, held) for name, held in files]
    # A larger file, even in UTF-32, could not be among the documents.
    task_data = (each.data() for each in tasks if each.size <= 4 * limits.DOCUMENT_BYTES + 4)
    return await asyncio.to_thread(documents.read, named, task_data) if named else []


async def gather_catalog(spec: RunSpec, reader: Sources) -> tuple[SealedCatalog | None, list[bytes]]:
    """Seal the catalog and read its uploads, which the run keeps so that deleting one cannot affect it."""
    if spec.catalog is None:
        return None, []
    named = dict.fromkeys(address.secret for address in spec.catalog.addresses().values())
    secrets = {name: await reader.consenting(names.SECRET, name, names.ENDPOINT) for name in named}
    uploads = []
    for index, source in enumerate(spec.catalog.sources):
        if source.artifact or source.file:
            where = f"catalog.sources[{index}]"
            _, path = await reader.stored(where, Location(artifact=source.artifact, file=source.file))
            assert isinstance(path, Path)
            if path.stat().st_size > limits.FETCH_BYTES:
                raise PastLimit(f"{where} is past the limit of 32 MiB, packed. Name a smaller folder.")
            uploads.append(await asyncio.to_thread(path.read_bytes))
    return catalog_fetch.sealed(spec.catalog, secrets), uploads


async def _check_what_follows(spec: RunSpec, reader: Sources, *, clustered: bool) -> None:
    """Check the workloads and live measurement now, since a mistake would otherwise show only after the write."""
    for each in spec.target.restart if clustered else ():
        obj = await workload_pods.workload(reader.namespace, each, names.RESTART, reader.records)
        await workload_pods.with_template(obj, reader.records)
    if spec.live and spec.live.prometheus:
        secret = await reader.consenting(names.SECRET, spec.live.prometheus.secret_ref.name, names.ENDPOINT)
        endpoint_of(secret, "token")
    if spec.live and spec.live.replay:
        _check_inline("live.replay.tasks.sources", spec.live.replay.tasks.sources)
        if any(each.feedback for each in spec.live.replay.tasks.sources):
            raise InvalidSpec(
                "live.replay.tasks: corrections are the failures of whichever profile served, so a replay on them "
                "would favour the other one. Give it other tasks, or set live.type to feedback."
            )
        for remote in filter(None, (each.remote for each in spec.live.replay.tasks.sources)):
            (folder := await reader.folder(remote)).tls()
            if remote.path:
                folder.check(remote.path)
            else:
                folder.bucket_to_list(remote.prefix or "")


async def check_pull_secrets(spec: RunSpec, reader: Sources) -> None:
    for pull in spec.agent.image_pull_secrets:
        await reader.consenting(names.SECRET, pull.name, names.SANDBOX)

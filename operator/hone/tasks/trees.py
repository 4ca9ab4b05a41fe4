"""The archive of folders that tasks name as their workspace or tests. What folders have in common is stored once.

It is a zip. Its index maps each name to a listing's digest. A listing maps the names in one folder to a kind and a
digest. Each listing and each file's content is a member that is packed with zlib and named by its SHA-256.
"""

import hashlib
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Literal, NamedTuple, Self

from pydantic import TypeAdapter, ValidationError

from hone.api.errors import Corrupt, Malformed, PastLimit, found, quote
from hone.io import zips
from hone.wire import files, limits
from hone.wire.canonical import canonical

Kind = Literal["file", "executable", "link", "folder"]
_INDEX = "trees.json"
_FORMAT = zips.Format(
    "zip of folders",
    _INDEX,
    "hone-trees",
    "hone init --test",
    lambda name: 2 * limits.TREE_FILE_BYTES,
    (zipfile.ZIP_STORED,),
)
_MEMBER = b"PK\x01\x02"
_LISTING = TypeAdapter(dict[str, tuple[Kind, str]])
_DIGEST = re.compile(r"[0-9a-f]{64}")
_TOO_LARGE = "Leave out its largest files, or put them in the image."


class Entry(NamedTuple):
    kind: Kind
    digest: str


class Packer:
    """Writes an archive. The same folders, added in the same order, give the same bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip, self._names = zipfile.ZipFile(file, "w"), dict[str, str]()
        self._written: set[str] = set()

    def content(self, data: bytes) -> str:
        if (digest := hashlib.sha256(data).hexdigest()) not in self._written:
            self._written.add(digest)
            self._zip.writestr(zipfile.ZipInfo(digest), zlib.compress(data))
        return digest

    def add(self, name: str, entries: Mapping[str, Entry]) -> None:
        """Name a folder, which is given as its files by their paths."""
        self._names[name] = self._listing(entries)

    def _listing(self, entries: Mapping[str, Entry]) -> str:
        own, inner = {}, dict[str, dict[str, Entry]]()
        for path, entry in sorted(entries.items()):
            name, _, rest = path.partition("/")
            if rest:
                inner.setdefault(name, {})[rest] = entry
            else:
                own[name] = list(entry)
        return self.content(canonical(own | {name: ["folder", self._listing(each)] for name, each in inner.items()}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._zip.writestr(
            zipfile.ZipInfo(_INDEX), canonical({"kind": _FORMAT.kind, "format": 1, "names": self._names})
        )
        self._zip.close()


class _Size(NamedTuple):
    entries: int = 0
    bytes: int = 0
    longest: str = ""
    deepest: str = ""


class Trees:
    """Reads an archive. `checked` opens one that a user gave."""

    def __init__(self, file: IO[bytes] | str, shown: str = "the run's trees") -> None:
        self._zip, self._shown = zipfile.ZipFile(file), shown
        self._names: dict[str, str] = {}
        self._sizes: dict[Entry, _Size] = {}
        self._unpacked = 0

    @classmethod
    def checked(cls, file: IO[bytes], shown: str) -> "Trees":
        """Raises BadInput unless every folder is whole, within the limits, and safe to write."""
        # zipfile holds every member's record before any can be counted, so their marks are counted first.
        file.seek(0)
        if sum(chunk.count(_MEMBER) for chunk in iter(lambda: file.read(limits.MIB), b"")) > limits.TREES_ENTRIES:
            raise PastLimit(f"{shown} is past the limit of 200,000 different files and folders. Name fewer tasks.")
        with zips.opened(file, shown, _FORMAT) as (_, index):
            trees, names = cls(file, shown), index.get("names")
        if not isinstance(names, dict) or not all(isinstance(each, str) for each in names.values()):
            raise trees._damaged()
        for name, digest in names.items():
            size, where = trees._measure(Entry("folder", digest), 0), f"{shown}: the folder {quote(name)}"
            if size.entries > limits.TREE_ENTRIES or size.bytes > limits.TREE_BYTES:
                amount = f"{size.bytes:,} bytes in {size.entries:,} files and folders"
                raise PastLimit(f"{where} has {amount}; the limits are 512 MiB and 50,000. {_TOO_LARGE}")
            if not size.bytes and not size.entries:
                raise Malformed(f"{where} has no files. Add some, or remove it.")
            for path in (size.longest, size.deepest):
                if fault := files.unsafe(path):
                    raise Malformed(f"{where} has the path {quote(path)}, which {fault}. Rename or remove it.")
        # macOS may spell the accents in a folder's name otherwise than an editor does.
        trees._names = {unicodedata.normalize("NFC", name): digest for name, digest in names.items()}
        return trees

    def named(self, name: str) -> str:
        """Return the digest of the folder that a task names. Raises ValueError."""
        if (name := unicodedata.normalize("NFC", name)) not in self._names:
            raise ValueError(f"{self._shown} has no folder {quote(name)}. {found(name, self._names)}")
        return f"sha256:{self._names[name]}"

    def packed(self, digest: str) -> bytes:
        """Return a file's content, packed with zlib. Raises KeyError if there is none, and Corrupt."""
        if not _DIGEST.fullmatch(digest):
            raise KeyError(digest)
        try:
            return self._zip.read(digest)
        except zips.DAMAGE:
            raise self._damaged() from None

    def walk(self, tree: str, done: set[tuple[str, Entry]] | None = None) -> Iterator[tuple[str, Entry]]:
        """Yield each file of a folder. With `done`, it skips the folders that an earlier walk met at the same path."""
        waiting = [("", Entry("folder", tree.removeprefix("sha256:")))]
        while waiting:
            prefix, folder = place = waiting.pop()
            if done is not None:
                if place in done:
                    continue
                done.add(place)
            for name, entry in self._listing(folder.digest).items():
                if entry.kind == "folder":
                    waiting.append((f"{prefix}{name}/", entry))
                else:
                    yield prefix + name, entry

    def _content(self, digest: str) -> bytes:
        try:
            data = zlib.decompressobj().decompress(self.packed(digest), limits.TREE_FILE_BYTES + 1)
        except (KeyError, zlib.error):
            raise self._damaged() from None
        if len(data) > limits.TREE_FILE_BYTES:
            raise PastLimit(f"{self._shown} has a file past the limit of 64 MiB. {_TOO_LARGE}")
        if hashlib.sha256(data).hexdigest() != digest:
            raise self._damaged()
        return data

    def _listing(self, digest: str) -> dict[str, Entry]:
        try:
            return {name: Entry(*entry) for name, entry in _LISTING.validate_json(self._content(digest)).items()}
        except ValidationError:
            raise self._damaged() from None

    def _measure(self, entry: Entry, depth: int) -> _Size:
        """Each member is read once, however many folders hold it."""
        if entry not in self._sizes:
            if depth > files.DEPTH:
                raise Malformed(f"{self._shown} has folders nested more than {files.DEPTH} deep. Remove them.")
            content = self._content(entry.digest)
            self._unpacked += len(content)
            if self._unpacked > limits.UNPACKED_BYTES:
                raise PastLimit(f"{self._shown} unpacks to more than the limit of 4 GiB. {_TOO_LARGE}")
            if entry.kind == "link" and not (0 < len(content) <= files.PATH_BYTES and b"\0" not in content):
                raise self._damaged()
            inner = self._listing(entry.digest) if entry.kind == "folder" else None
            self._sizes[entry] = _Size(bytes=len(content)) if inner is None else self._summed(inner, depth)
        return self._sizes[entry]

    def _summed(self, listing: Mapping[str, Entry], depth: int) -> _Size:
        for name in listing:
            if fault := files.unsafe(name) or ("holds a slash" if "/" in name else None):
                raise Malformed(f"{self._shown} has the name {quote(name)}, which {fault}. Rename or remove it.")
        sizes = {name: self._measure(entry, depth + 1) for name, entry in listing.items()}
        paths = [f"{name}/{rest}".rstrip("/") for name, size in sizes.items() for rest in {size.longest, size.deepest}]
        return _Size(
            entries=sum(size.entries + 1 for size in sizes.values()),
            bytes=sum(size.bytes for size in sizes.values()),
            longest=max(paths, key=lambda path: len(path.encode()), default=""),
            deepest=max(paths, key=lambda path: path.count("/"), default=""),
        )

    def _damaged(self) -> Corrupt:
        return Corrupt(f"{self._shown} is damaged. {_FORMAT.remedy}")

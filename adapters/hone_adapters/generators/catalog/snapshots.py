"""The files of a source at one pin, held in memory and never written to disk."""

import io
import posixpath
import tarfile
import zlib

from hone.wire import limits
from hone_adapters.generators.catalog.finds import Unavailable

_ENTRIES, _BYTES = 50_000, 256 * limits.MIB


class Snapshot:
    def __init__(self, source: str) -> None:
        self.source, self.commit = source, ""
        self.files: dict[str, str | None] = {}
        self._entries = self._bytes = 0

    def count(self, size: int = 0) -> None:
        """Count an entry against the limits, since a small archive or pack can unpack without end."""
        self._entries, self._bytes = self._entries + 1, self._bytes + size
        if self._entries > _ENTRIES or self._bytes > _BYTES:
            raise Unavailable(f"{self.source}: It has over {_ENTRIES:,} entries or 256 MiB. Use a smaller source.")

    def add(self, path: str, content: bytes | None) -> None:
        if {"", ".", ".."} & set(path.split("/")) or not path.isprintable():
            return
        try:
            fits = content is not None and len(content) <= limits.PROFILE_BYTES and b"\0" not in content
            self.files[path] = content.decode() if fits and content is not None else None
        except UnicodeDecodeError:
            self.files[path] = None


def of_tar(source: str, data: bytes) -> Snapshot:
    snapshot = Snapshot(source)
    try:
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for entry in tar:
                snapshot.count(entry.size)
                file = tar.extractfile(entry) if entry.isfile() and entry.size <= limits.PROFILE_BYTES else None
                if not entry.isdir():
                    snapshot.add(posixpath.normpath(entry.name), file.read() if file else None)
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        raise Unavailable(f"{source}: It is not a whole tar archive. Name a folder with `file`.") from None
    return snapshot

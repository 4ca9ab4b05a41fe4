"""Downloads a run's remote files, once each and within its limits, to temporary files that have no name."""

import asyncio
import contextlib
import hashlib
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import aiohttp

from hone.api.errors import BadInput, NotAvailable, PastLimit, quote
from hone.api.tasks import Remote
from hone.engine.sealing.remote.address import Folder
from hone.engine.sealing.remote.server import Server, too_many
from hone.io.held import Part
from hone.io.spill import writing
from hone.measure.manifest import SealedSource
from hone.wire import limits

_AT_ONCE = 8


class Allowance(NamedTuple):
    """What the sources of one part of a run may have together."""

    size: int
    words: str


TASKS = Allowance(limits.TASK_BYTES, "1 GiB of tasks")
EVIDENCE = Allowance(limits.TASK_BYTES, "1 GiB of evidence")
DOCUMENTS = Allowance(limits.DOCUMENT_BYTES, "16 MiB of documents")


class Download(NamedTuple):
    path: str
    content: Part
    digest: str


class Downloads:
    """The files last until it is closed or collected. Having no names, they do not outlast a killed process either."""

    def __init__(self) -> None:
        self._done: dict[str, list[Download]] = {}
        self._bytes = Counter[Allowance]()
        self._seconds = float(limits.REMOTE_SECONDS)
        self._files = contextlib.ExitStack()
        self.close = weakref.finalize(self, self._files.close)
        self.sealed: list[SealedSource] = []

    def earlier(self, where: str) -> list[Download] | None:
        return self._done.get(where)

    async def fetch(self, where: str, remote: Remote, folder: Folder, allowance: Allowance) -> list[Download]:
        """Download the files of the source in the field `where`. Raises BadInput."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._seconds
        try:
            async with asyncio.timeout_at(deadline), contextlib.aclosing(Server(folder)) as server:
                paths = await self._paths(server, remote, allowance)
                files = sorted(await self._all(server, paths, allowance), key=lambda each: each.path)
        except TimeoutError:
            raise NotAvailable(
                f'{where}: the server of Secret "{folder.secret}" is too slow. A run may download for '
                f"{limits.REMOTE_SECONDS} seconds. Pack the files with gzip, or name fewer."
            ) from None
        except BadInput as error:
            raise type(error)(f"{where}: {error.message}") from None
        self._seconds, self._done[where] = deadline - loop.time(), files
        digests = {each.path: each.digest for each in files}
        self.sealed.append(SealedSource(field=where, secret=folder.secret, endpoint=folder.digest, files=digests))
        return files

    async def _paths(self, server: Server, remote: Remote, allowance: Allowance) -> list[str]:
        if remote.prefix is None:
            return [remote.path or ""]
        listed = await server.listed(remote.prefix)
        sizes = {path: size for path, size in listed.items() if size and _is_data(path, remote.prefix)}
        if not sizes:
            raise NotAvailable(f"there is no file under the prefix {quote(remote.prefix, 200)}. Add one, or mend it.")
        if len(sizes) + sum(map(len, self._done.values())) > limits.REMOTE_FILES:
            raise too_many()
        self._check_room(sum(sizes.values()), allowance)
        return list(sizes)

    async def _all(self, server: Server, paths: list[str], allowance: Allowance) -> list[Download]:
        async def take(left: Iterator[str]) -> list[Download]:
            with writing("it"):
                # With a buffer, what a full disk refused would be written again, and fail again, when it is closed.
                spool = self._files.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            return [await server.file(path, partial(self._keep, path, spool, allowance)) for path in left]

        left = iter(paths)
        workers = [asyncio.create_task(take(left)) for _ in paths[:_AT_ONCE]]
        try:
            return [each for files in await asyncio.gather(*workers) for each in files]
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def _keep(
        self, path: str, spool: IO[bytes], allowance: Allowance, answer: aiohttp.ClientResponse
    ) -> Download:
        self._check_room(answer.content_length or 0, allowance)
        start, size, hashed = spool.tell(), 0, hashlib.sha256()
        try:
            # An answer that comes in chunks announces no length.
            while chunk := await answer.content.readany():
                self._check_room(len(chunk), allowance)
                self._bytes[allowance] += len(chunk)
                size += len(chunk)
                hashed.update(chunk)
                with writing("it"):
                    while chunk:
                        chunk = chunk[spool.write(chunk) :]
        except BaseException:
            self._bytes[allowance] -= size
            spool.seek(start)
            raise
        return Download(path, Part(spool, start, size), f"sha256:{hashed.hexdigest()}")

    def _check_room(self, size: int, allowance: Allowance) -> None:
        if self._bytes[allowance] + size > allowance.size:
            raise PastLimit(f"it takes the run past its limit of {allowance.words}. Name a smaller file, or fewer.")


def _is_data(path: str, prefix: str) -> bool:
    """Whether an object is more than a folder's marker or a writer's own file, such as _SUCCESS or .part-0.crc."""
    named = prefix.count("/") + (prefix.rpartition("/")[2] != "")
    return not path.endswith("/") and not any(part.startswith((".", "_")) for part in path.split("/")[named:])

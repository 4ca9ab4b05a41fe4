"""Asks the server of a remote source for a file or a listing, and tries again after a passing fault."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp
from yarl import URL

from hone.api.errors import NotAvailable, PastLimit, quote
from hone.engine.sealing.remote import s3
from hone.engine.sealing.remote.address import AUTHORITY, ENDPOINT, TOKEN, Folder
from hone.io import http
from hone.wire import limits

PAUSES = (0.25, 1.0)
"""The seconds before each further try."""
SILENCE = 15.0
_PASSING = (408, 429, 500, 502, 503, 504)
_PAGE_BYTES, _ERROR_BYTES = 4 * limits.MIB, 64 * limits.KIB
_Read = TypeVar("_Read")


def too_many() -> PastLimit:
    return PastLimit(f"it is past the limit of {limits.REMOTE_FILES:,} remote files. Name a longer prefix.")


class Server:
    """No message of this class holds the address, a credential or anything that the server wrote."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._pool = http.new_pool(folder.tls())

    async def aclose(self) -> None:
        await self._pool.close()

    async def file(self, path: str, read: Callable[[aiohttp.ClientResponse], Awaitable[_Read]]) -> _Read:
        """Return what `read` makes of the file. It is called again from the start if the answer breaks off.

        It gets the file as it is stored. Readers know a packed file by its content, and notice if that is cut short.
        """
        what = quote(path, 200)

        async def checked(answer: aiohttp.ClientResponse) -> _Read:
            if answer.content_length is None and "chunked" not in answer.headers.get("Transfer-Encoding", "").lower():
                raise self._fault(
                    what, "does not say where the file ends, so it may be cut short. Have it send Content-Length."
                )
            if answer.headers.get("Content-Encoding", "").lower() in ("br", "deflate"):
                raise self._fault(what, "sent a Content-Encoding that Hone does not read. Store it plain or with gzip.")
            return await read(answer)

        return await self._get(self._folder.url_of(path), what, checked)

    async def listed(self, prefix: str) -> dict[str, int]:
        """Return the size of each object under the prefix, by its path from the Secret's address."""
        bucket = self._folder.bucket_to_list(prefix)
        sizes: dict[str, int] = {}
        after, what = None, f"the listing of {quote(prefix, 200)}"
        # A page may be empty, so the pages are counted as well as the files.
        for _ in range(limits.REMOTE_FILES):
            try:
                body = await self._get(s3.listing_url(bucket, prefix, after), what, _page_of)
                page, after = await asyncio.to_thread(s3.page, body)
            except (ValueError, http.TooLarge):
                raise self._fault(what, f"gave no S3 listing. Check its {ENDPOINT}.") from None
            under = (key for key in page if key.startswith(bucket.folder + prefix))
            sizes |= {key.removeprefix(bucket.folder): page[key] for key in under}
            if len(sizes) > limits.REMOTE_FILES:
                break
            if after is None:
                return sizes
        raise too_many()

    async def _get(self, url: URL, what: str, read: Callable[[aiohttp.ClientResponse], Awaitable[_Read]]) -> _Read:
        timeout = aiohttp.ClientTimeout(connect=SILENCE, sock_read=SILENCE)
        for pause in (0, *PAUSES):
            await asyncio.sleep(pause)
            try:
                async with http.opened(
                    "GET", url, self._headers(url), None, timeout=timeout, pool=self._pool, unpack=False
                ) as got:
                    if got.status == 200:
                        return await read(got)
                    if got.status not in _PASSING:
                        raise self._fault(what, f"answered {got.status}. {await self._way_out(got)}")
                    fault = f"answered {got.status}"
            except http.NoAnswer as error:
                if error.untrusted:
                    way_out = f"If it is in date and names this host, put its authority's in the key {AUTHORITY}."
                    raise self._fault(what, f"has a certificate that is not trusted. {way_out}") from None
                fault = f"gave no whole answer ({error})"
        raise self._fault(
            what, f"{fault}, in {1 + len(PAUSES)} tries. Check that it is up, and that Hone can reach it."
        )

    def _headers(self, url: URL) -> dict[str, str]:
        folder, plain = self._folder, {"Accept-Encoding": "identity"}
        if folder.bucket:
            return plain | s3.signed(folder.bucket, url)
        return plain | ({"Authorization": f"Bearer {folder.token}"} if folder.token else {})

    async def _way_out(self, answer: aiohttp.ClientResponse) -> str:
        with contextlib.suppress(http.TooLarge):
            if self._folder.bucket and (known := s3.way_out(await http.read(answer, _ERROR_BYTES))):
                return known
        if 300 <= answer.status < 400:
            return "Hone follows no redirect, so give the Secret the address that it leads to."
        if answer.status in (401, 403):
            return f"Check the Secret's {'keys' if self._folder.bucket else TOKEN}."
        return "Check the path, which is added to the Secret's address."

    def _fault(self, what: str, fault: str) -> NotAvailable:
        return NotAvailable(f'asked for {what}, the server of Secret "{self._folder.secret}" {fault}')


async def _page_of(answer: aiohttp.ClientResponse) -> bytes:
    return await http.read(answer, _PAGE_BYTES)

"""Fetches for a generator, whose sandbox has no network: a sealed upload, or a path below a sealed endpoint."""

import asyncio
import base64
import json
from collections.abc import Mapping

from hone.api.catalog import CatalogSpec, stays_below
from hone.api.errors import BadInput, BadOption, NotFound, PastLimit, found, quote
from hone.api.names import Object
from hone.engine.runtime.endpoint_secrets import consented
from hone.engine.runtime.run import Run
from hone.engine.search.catalog_http import Access, Answer, access_of, exchange
from hone.measure.manifest import SealedCatalog
from hone.ports.records import Reader
from hone.wire import limits
from hone.wire.canonical import fingerprint
from hone.wire.generator import Fetch, Fetched

_TRIES = 3
_REQUEST_CHARACTERS = 64 * limits.KIB
_HEADERS = ("accept", "content-type", "git-protocol")


def sealed(spec: CatalogSpec, secrets: Mapping[str, Object]) -> SealedCatalog:
    return SealedCatalog(spec=spec, endpoints={name: access_of(secret).digest for name, secret in secrets.items()})


async def fetch(run: Run, request: Fetch, records: Reader, patience: float) -> Fetched | None:
    """Return what a source holds, or None while its endpoint is still answering."""
    catalog, name = run.manifest.catalog, request["source"]
    assert catalog is not None
    uploads = {source.name: source.artifact for source in catalog.spec.sources if source.artifact}
    if name in uploads:
        return _told(Answer(200, "application/octet-stream", run.blob(uploads[name], "an upload")))
    if name not in catalog.spec.addresses():
        raise NotFound(f"The run has no source {quote(name)}. {found(name, [*uploads, *catalog.spec.addresses()])}")
    body, key = _checked(request), fingerprint(request)
    try:
        await _located(run, name, records)
        if not run.store.document("fetched", key):
            work = run.spawn(_record(run, request, body, key, records), key)
            await asyncio.wait([work], timeout=patience)
            if not work.done() or work.cancelled():
                return None
            work.result()
    except BadInput as refusal:
        return _told(Answer(fault=str(refusal)))
    status, content_type, blob, _, fault = json.loads(run.store.document("fetched", key) or "")
    return _told(Answer(status, content_type, run.blob(blob, "a fetched answer"), fault))


def _told(answer: Answer) -> Fetched:
    body = base64.b64encode(answer.body).decode()
    return Fetched(status=answer.status, contentType=answer.content_type, body=body, fault=answer.fault)


def _checked(request: Fetch) -> bytes | None:
    """Check a fetch, and return the body to post, if there is one."""
    if len(json.dumps(request)) > _REQUEST_CHARACTERS:
        raise PastLimit("A fetch is limited to 64 KiB. Ask for less.")
    if not stays_below(path := request.get("path", "")):
        raise BadOption(f"path: {quote(path)} is not a plain path below the source. Write it as a/b, with no .. or %.")
    for name, value in request.get("headers", {}).items():
        if name.lower() not in _HEADERS or not (value.isascii() and value.isprintable()):
            raise BadOption(f"headers: {quote(name)} cannot be sent. Send only {', '.join(_HEADERS)}, in plain ASCII.")
    try:
        return base64.b64decode(request["body"], validate=True) if "body" in request else None
    except ValueError:
        raise BadOption("body must be in base64.") from None


async def _located(run: Run, name: str, records: Reader) -> tuple[str, Access]:
    """The source's address, and what is sent to it."""
    assert run.manifest.catalog is not None
    held, path = run.manifest.catalog.spec.addresses()[name]
    access = await consented(held, run.manifest.catalog.endpoints[held], run.ref.namespace, records, access_of)
    return _joined(access.base_url, path), access


def _joined(url: str, path: str) -> str:
    return f"{url.rstrip('/')}/{path}" if path else url


async def _record(run: Run, request: Fetch, body: bytes | None, key: str, records: Reader) -> None:
    """Make the fetch and record its answer, even a failure, so that a restarted generator goes the same way."""
    # One at a time, so that the limits of a run hold however many are asked for at once.
    async with run.fetching:
        sizes = [json.loads(each)[3] for each in run.store.documents("fetched")]
        if len(sizes) >= limits.FETCHES or sum(sizes) >= limits.FETCHED_BYTES:
            raise PastLimit(f"A run may fetch {limits.FETCHES} times and 128 MiB. List fewer sources.")
        for attempt in range(_TRIES):
            await asyncio.sleep(run.settings.backoff * attempt**2)
            url, access = await _located(run, request["source"], records)
            answer = await exchange(_joined(url, request.get("path", "")), access, request, body)
            if not answer.passing:
                break
        with run.transaction():
            kept = [answer.status, answer.content_type, run.store.put_blob(answer.body), len(answer.body), answer.fault]
            run.store.put_document("fetched", key, json.dumps(kept))

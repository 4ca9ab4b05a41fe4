"""Applies manifests. Everything is checked before anything is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hone.api import names
from hone.api.errors import BadInput, InvalidSpec, TryLater
from hone.api.kinds import KINDS
from hone.api.names import Object
from hone.api.objects import describe, validate_update
from hone.api.reports import Forecast, Outlook
from hone.api.tasks import SOURCE_URL
from hone.app.client.backend import Backend
from hone.app.client.conflicts import retried
from hone.app.client.manifests import Document
from hone.app.client.stale_manifests import keep_activated
from hone.local.records import folded
from hone.ports.records import Key

_ORDER = (names.SECRET, names.CONFIG_MAP, names.RUN, names.SCHEDULE, names.ACTIVATION)
_CONTENT = ("spec", "data", "binaryData", "stringData", "immutable")
_OWN_METADATA = ("name", "generateName", "namespace", "labels", "annotations")
_MARKS = (names.IDEMPOTENCY_KEY, names.REVERT_COMMAND)


@dataclass(frozen=True)
class Applied:
    obj: Object
    action: Literal["created", "configured", "unchanged"]


def is_settled(obj: Object) -> bool:
    status = obj.get("status", {})
    seen = status.get("observedGeneration") == obj["metadata"].get("generation")
    if obj["kind"] == names.SCHEDULE:
        return seen and (not status.get("active") or bool(obj["spec"].get("suspend")))
    return seen and (bool(status.get("outcome")) or bool(obj["spec"].get("suspend")))


async def forecasts(
    backend: Backend,
    documents: Sequence[Document],
    warn: Callable[[str], None] = lambda text: None,
    *,
    force: bool = False,
) -> list[Forecast | Outlook]:
    """Say what each run would do. It refuses what `apply` would, and writes no object."""
    _check_together(documents)
    planned = await _planned(backend, documents, warn, force=force)
    for each in planned:
        await _check_update(backend, each.obj)
    return [await _forecast(backend, each, planned) for each in planned if names.run_part(each.obj)]


async def apply(
    backend: Backend, documents: Sequence[Document], warn: Callable[[str], None], *, wait: bool, force: bool = False
) -> list[Applied]:
    _check_together(documents)
    only_activations = all(each.obj["kind"] == names.ACTIVATION for each in documents)
    only_reverts = only_activations and all(each.obj["spec"].get("revert") for each in documents)
    async with backend.deciding(reverting=only_reverts) if only_activations else backend.changing():
        ordered = await _resuming(backend, sorted(documents, key=lambda each: _ORDER.index(each.obj["kind"])))
        await check(backend, await _planned(backend, ordered, lambda text: None, force=force))
        applied = []
        for each in ordered:
            for file in each.files.values():
                await backend.upload(each.obj["metadata"]["namespace"], file.path)
            applied.append(await put(backend, _located(backend, each), warn, force=force))
        if wait or backend.local:
            applied = [
                Applied(await backend.until(Key.of(a.obj), is_settled), a.action) if "spec" in a.obj else a
                for a in applied
            ]
    if only_activations and backend.local:
        # A replay may have given its verdict since.
        return [Applied(await _stored(backend, each.obj) or each.obj, each.action) for each in applied]
    return applied


async def put(backend: Backend, obj: Object, warn: Callable[[str], None], *, force: bool = False) -> Applied:
    """Create the object, or replace its content. Labels and annotations that it does not name are kept.

    Unless `force`, a key is also kept if the object gives the very bytes that an Activation replaced there.
    """
    return await retried(describe(obj), lambda: _write(backend, obj, warn, force=force))


async def _write(backend: Backend, obj: Object, warn: Callable[[str], None], *, force: bool) -> Applied:
    old = await _stored(backend, obj)
    # Decided anew for each try, since an Activation may be what got in between.
    given, warnings = await keep_activated(backend.records, await _signed(backend, obj, old), old, force=force)
    if old is None:
        meta = {name: value for name, value in given["metadata"].items() if name in _OWN_METADATA}
        return Applied(await backend.records.create(given | {"metadata": meta}), "created")
    kept = {name: value for name, value in old.items() if name not in _CONTENT}
    new = await backend.records.replace(
        _merged_metadata(kept, _unmarked(given["metadata"])) | {k: given[k] for k in _CONTENT if k in given}
    )
    for text in warnings:
        warn(text)
    same = new["metadata"]["resourceVersion"] == old["metadata"]["resourceVersion"]
    return Applied(new, "unchanged" if same else "configured")


async def _planned(
    backend: Backend, documents: Sequence[Document], warn: Callable[[str], None], *, force: bool
) -> list[Document]:
    """The documents as they would be written, so that a run is checked against the profile that it will measure."""
    planned = []
    for each in documents:
        stored = await _stored(backend, each.obj) if each.obj["kind"] == names.CONFIG_MAP else None
        obj, warnings = await keep_activated(backend.records, each.obj, stored, force=force)
        planned.append(replace(each, obj=obj))
        for text in warnings:
            warn(text)
    return planned


async def _resuming(backend: Backend, documents: Sequence[Document]) -> list[Document]:
    """Give a manifest with generateName the name of an unfinished object that it made, so a retry makes no second."""
    resumed: list[Document] = []
    for each in documents:
        obj, meta = each.obj, each.obj["metadata"]
        if "spec" in obj and "name" not in meta:
            taken = {Key.of(other.obj) for other in resumed if "name" in other.obj["metadata"]}
            for old in await backend.records.find(obj["kind"], meta["namespace"]):
                if Key.of(old) not in taken and not is_settled(old) and _was_made_from(old, _located(backend, each)):
                    obj = obj | {"metadata": meta | {"name": old["metadata"]["name"]}}
                    break
        resumed.append(replace(each, obj=obj))
    return resumed


def _was_made_from(stored: Object, given: Object) -> bool:
    spec, meta = KINDS[given["kind"]].spec, stored["metadata"]
    return (
        meta.get("generateName") == given["metadata"]["generateName"]
        and not meta.get("deletionTimestamp")
        and _merged_metadata(stored, given["metadata"]) == stored
        and spec.model_validate(stored["spec"], extra="ignore") == spec.model_validate(given["spec"])
    )


def _located(backend: Backend, document: Document) -> Object:
    here = {names.FOLDER: str(document.folder)} if backend.local and names.run_part(document.obj) else {}
    return _merged_metadata(document.obj, {"annotations": here})


def _unmarked(metadata: Object) -> Object:
    """Drop the marks that a manifest exported from a target has, since that write may no longer be the latest."""
    given = metadata.get("annotations") or {}
    return metadata | {"annotations": {name: value for name, value in given.items() if name not in _MARKS}}


async def _signed(backend: Backend, obj: Object, old: Object | None) -> Object:
    """Name the author of a new run or template. Admission takes either only in its writer's name."""
    if not names.run_part(obj) or backend.local:
        return obj
    rest = {name: value for name, value in (obj["metadata"].get("annotations") or {}).items() if name != names.AUTHOR}
    author = {names.AUTHOR: await backend.whoami()} if _is_new_run(obj, old) else {}
    return obj | {"metadata": obj["metadata"] | {"annotations": rest | author}}


def _is_new_run(obj: Object, old: Object | None) -> bool:
    """Whether writing the object asks for a run that was not asked for before, by itself or in a template."""
    return bool(names.run_part(obj)) and (old is None or old["spec"].get("template") != obj["spec"].get("template"))


def _merged_metadata(obj: Object, more: Object) -> Object:
    meta = dict(obj["metadata"])
    for field in ("labels", "annotations"):
        if more.get(field):
            meta[field] = (meta.get(field) or {}) | more[field]
    return obj | {"metadata": meta}


async def _stored(backend: Backend, obj: Object) -> Object | None:
    return await backend.records.get(*Key.of(obj)) if "name" in obj["metadata"] else None


def _check_together(documents: Sequence[Document]) -> None:
    if not documents:
        raise InvalidSpec("There is no manifest in that. `hone init` writes an example.")
    seen: dict[Key, Object] = {}
    for obj in (each.obj for each in documents if "spec" in each.obj and "name" in each.obj["metadata"]):
        if seen.setdefault(Key.of(obj), obj)["spec"] != obj["spec"]:
            raise InvalidSpec(f"{describe(obj)} is given twice, with different specs. Rename or drop one.")


async def _check_update(backend: Backend, obj: Object) -> Object | None:
    """Return the object as it is stored, if it is. Raises BadInput if it may not become this."""
    old = await _stored(backend, obj)
    if old:
        validate_update(old, folded(obj))
    return old


async def check(backend: Backend, documents: Sequence[Document]) -> None:
    """Raise BadInput for a document that could not be written, or a run that could not be sealed."""
    for each in documents:
        old = await _check_update(backend, each.obj)
        # Without files, a cluster's user needs no access to the operator's API, and the operator refuses by itself.
        if _is_new_run(each.obj, old) and (backend.local or each.files):
            try:
                await _forecast(backend, each, documents)
            except BadInput as error:
                # The operator reads a remote source only once its Secret is written, and then refuses by itself.
                if error.reason != TryLater.__name__:
                    raise


async def _forecast(backend: Backend, run: Document, documents: Sequence[Document]) -> Forecast | Outlook:
    namespace = run.obj["metadata"]["namespace"]
    beside = []
    for obj in (each.obj for each in reversed(documents) if "spec" not in each.obj and "name" in each.obj["metadata"]):
        if obj["metadata"]["namespace"] == namespace:
            stored = await _stored(backend, obj)
            pending = _merged_metadata(obj | {"metadata": (stored or obj)["metadata"]}, obj["metadata"])
            beside += _secret_beside(folded(pending), stored, backend) if obj["kind"] == names.SECRET else [pending]
    asked = run.obj | {"kind": names.RUN, "spec": (names.run_part(run.obj) or run.obj)["spec"]}
    try:
        return await backend.forecast(asked, beside, run.files)
    except BadInput as error:
        raise error.reworded(f"{describe(run.obj)}: {error.message}") from None


def _secret_beside(secret: Object, stored: Object | None, backend: Backend) -> list[Object]:
    """Return what a forecast is told of a Secret. It needs all of a remote source's, which only a folder is sent."""
    if SOURCE_URL in secret.get("data", {}):
        if backend.local:
            return [secret]
        if stored and stored.get("data") == secret["data"] and not names.unlabelled(stored, names.ENDPOINT):
            return []
    return [_without_values(secret)]


def _without_values(secret: Object) -> Object:
    """Reduce a Secret to what a forecast needs: its labels, the names of its keys, an address and a model's name."""
    metadata = {name: value for name, value in secret["metadata"].items() if name in ("name", "namespace", "labels")}
    kept = ("baseUrl", "agentUrl", "model")
    data = {key: value if key in kept else "" for key, value in folded(secret).get("data", {}).items()}
    return {"kind": names.SECRET, "metadata": metadata, "type": secret.get("type") or "Opaque", "data": data}

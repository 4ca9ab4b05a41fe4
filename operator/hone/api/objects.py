"""The API server's checks on a whole object, for local mode and for refusing a manifest before it is sent."""

import base64
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.alias_generators import to_snake

from hone.api import names
from hone.api.base import DNS_LABEL, Key, Model, Name
from hone.api.budget import RAISE_ONLY
from hone.api.errors import BadInput, InvalidSpec, Malformed, PastLimit, quote
from hone.api.kinds import DEFINITIONS, KINDS
from hone.api.names import Object
from hone.api.proposal import FINAL, WRONG_DIGEST, ProposalSpec
from hone.api.run import FIXED, FIXED_FIELDS, RunRequest
from hone.api.schedule import BUDGET_FIXED
from hone.wire import limits
from hone.wire.canonical import canonical

GENERATED_SUFFIX = 5


class _Metadata(Model):
    name: Name | None = None
    generate_name: Annotated[str, Field(max_length=58, pattern=r"^[a-z0-9][-a-z0-9]*$")] | None = None
    namespace: Annotated[str, Field(max_length=63, pattern=rf"^{DNS_LABEL}$")]
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    uid: Any = None
    resource_version: Any = None
    generation: Any = None
    creation_timestamp: Any = None
    owner_references: Any = None
    managed_fields: Any = None
    finalizers: Any = None


class _Envelope(Model):
    api_version: str
    kind: str
    metadata: _Metadata


class _Resource(_Envelope):
    spec: Any
    status: Any = None


def _in_base64(values: dict[str, str]) -> dict[str, str]:
    for key, value in values.items():
        try:
            base64.b64decode(value.replace("\n", ""), validate=True)
        except ValueError:
            raise ValueError(f"the value of {quote(key)} is not base64") from None
    return values


_Encoded = Annotated[dict[Key, str], AfterValidator(_in_base64)]


class _ConfigMap(_Envelope):
    data: dict[Key, str] = {}
    binary_data: _Encoded = {}
    immutable: bool = False

    @model_validator(mode="after")
    def _usable_keys(self) -> Self:
        for key in [*self.data, *self.binary_data]:
            if key == "." or key.startswith(".."):
                raise ValueError(f"the key {quote(key)} must not be '.' or start with '..'")
            if key in self.data and key in self.binary_data:
                raise ValueError(f"the key {quote(key)} is in both data and binaryData; remove one")
        return self


class _Secret(_Envelope):
    type: str = "Opaque"
    data: _Encoded = {}
    string_data: dict[Key, str] = {}
    immutable: bool = False


_SHAPES: dict[str, type[_Envelope]] = {names.CONFIG_MAP: _ConfigMap, names.SECRET: _Secret}


def describe(obj: Object) -> str:
    meta = obj.get("metadata") or {}
    return f"{obj['kind']} {quote(meta.get('name') or meta.get('generateName') or '', 253)}"


def validate(obj: Object) -> None:
    """Raise BadInput for an object that the API server would refuse."""
    kind, where = obj["kind"], describe(obj)
    try:
        size = len(canonical(obj))
        meta = _SHAPES.get(kind, _Resource).parse(obj, "").metadata
        if kind in DEFINITIONS:
            DEFINITIONS[kind].spec.parse(obj["spec"], "spec")
    except UnicodeEncodeError:
        raise Malformed(
            f"{where} holds a lone surrogate, which is not text{_row_of_surrogate(obj)}. Remove it."
        ) from None
    except (ValueError, TypeError, RecursionError):
        raise Malformed(
            f"{where} is not plain JSON: it holds NaN, a key that is not text, or the like. Quote it."
        ) from None
    except BadInput as error:
        raise error.reworded(
            "\n".join(f"{where}: {line.lstrip('.: ')}" for line in error.message.splitlines())
        ) from None
    version = names.API_VERSION if kind in DEFINITIONS else "v1"
    if obj["apiVersion"] != version:
        raise InvalidSpec(f"{where}: apiVersion must be {version}.")
    if not (meta.name or meta.generate_name):
        raise InvalidSpec(f"{kind}: set metadata.name or metadata.generateName.")
    longest = KINDS[kind].name_length if kind in KINDS else None
    if longest and len(meta.name or f"{meta.generate_name}{'x' * GENERATED_SUFFIX}") > longest:
        raise InvalidSpec(f"{where}: {KINDS[kind].long_name}.")
    stored = sum(len(v.encode()) for field in ("data", "stringData") for v in (obj.get(field) or {}).values() if v)
    stored += sum(len(v) * 3 // 4 for v in (obj.get("binaryData") or {}).values())
    if stored > limits.MIB or (kind in DEFINITIONS and size > 3 * limits.MIB // 2):
        raise PastLimit(f"{where} is too large: a ConfigMap holds 1 MiB. Name a larger file of tasks with `file`.")


def _row_of_surrogate(obj: Object) -> str:
    try:
        for index, source in enumerate((names.run_part(obj) or obj)["spec"]["tasks"]["sources"]):
            for number, row in enumerate(source.get("inline") or [], 1):
                try:
                    canonical(row)
                except UnicodeEncodeError:
                    return f", in tasks.sources[{index}].inline row {number}"
    except (KeyError, TypeError, AttributeError, ValueError):
        pass
    return ""


def validate_update(old: Object, new: Object) -> None:
    """Raise BadInput for a change that the resource's rules forbid."""
    if old["kind"] == names.RUN:
        before, after = RunRequest.parse(old["spec"], "spec"), RunRequest.parse(new["spec"], "spec")
        if changed := [f for f in FIXED_FIELDS if getattr(before, to_snake(f)) != getattr(after, to_snake(f))]:
            delete = f"hone delete run {old['metadata']['name']} -n {old['metadata']['namespace']}"
            raise InvalidSpec(f"{describe(old)}: {changed[0]} {FIXED}, or first:", delete)
        if names.label(old, names.SCHEDULE_NAME) and after.budget != before.budget:
            raise InvalidSpec(f"{describe(old)}: {BUDGET_FIXED}.")
        raised = after.budget.covers(before.budget) if after.budget and before.budget else after.budget == before.budget
        if not raised:
            raise InvalidSpec(f"{describe(old)}: {RAISE_ONLY}.")
    elif fault := _forbidden(old, new):
        raise InvalidSpec(f"{describe(old)}: {fault}")


def _forbidden(old: Object, new: Object) -> str | None:
    if old["kind"] == names.PROPOSAL:
        return _forbidden_review(ProposalSpec.model_validate(old["spec"]), ProposalSpec.model_validate(new["spec"]))
    if old["kind"] in DEFINITIONS:
        return (
            None
            if old["spec"] == new["spec"] or old["kind"] == names.SCHEDULE
            else "its spec cannot change. Create another."
        )
    changed = [
        field for field in ("data", "binaryData", "immutable") if (old.get(field) or None) != (new.get(field) or None)
    ]
    return "it is immutable. Delete it first." if old.get("immutable") and changed else None


def _forbidden_review(before: ProposalSpec, after: ProposalSpec) -> str | None:
    if (before.sealed, before.digest) != (after.sealed, after.digest):
        return "sealed and digest cannot change."
    if before.review and before.review.final and before.review != after.review:
        return f"{FINAL} ({before.review.decision}, by {before.review.reviewer})."
    if before.review and after.review is None:
        return "a review cannot be removed."
    return f"{WRONG_DIGEST}." if after.review and after.review.digest not in (None, after.digest) else None

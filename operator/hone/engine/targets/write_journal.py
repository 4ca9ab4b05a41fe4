"""The journal of writes. Each entry is an immutable ConfigMap of the prior bytes, with the intent in an annotation.

It lives beside the target, so a revert needs no store, and a used approval stays used when its Activation is deleted.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from hone.api import names
from hone.api.activation import Effect, Written
from hone.api.base import Model, TargetRef
from hone.api.errors import LaterFormat
from hone.api.formats import up_to
from hone.api.live import Workload
from hone.api.names import Object
from hone.ports.records import Reader
from hone.profiles.profile import Profile
from hone.wire.canonical import fingerprint

WriteState = Literal["open", "applied", "indeterminate"]


def apply_key(proposal_digest: str) -> str:
    return fingerprint("apply", proposal_digest)


def revert_key(reverted_key: str) -> str:
    return fingerprint("revert", reverted_key)


def backup_name(key: str) -> str:
    return f"hone-backup-{key[:20]}"


def revert_command(activation: str, namespace: str) -> str:
    return f"hone revert {activation} -n {namespace}"


class Intent(Model):
    format: Annotated[Literal[1], up_to(1, "The intent")] = 1
    key: str
    activation: str
    activation_uid: str
    effect: Effect
    time: str
    target: TargetRef
    resource_version: str
    before_digest: str
    after_digest: str
    written: list[Written]
    restart: list[Workload] = []
    """The workloads to roll. They are kept here, since a revert rolls them too and has no Proposal."""


@dataclass(frozen=True)
class JournalEntry:
    obj: Object
    intent: Intent

    @property
    def state(self) -> str | None:
        return names.label(self.obj, names.WRITE_STATE)

    @property
    def prior(self) -> Profile:
        return Profile.of(self.obj)

    def was_written(self, target: Object | None) -> bool:
        """Whether the write certainly happened: its entry says so, or the target still has its mark."""
        return self.state == "applied" or marked(target, self.intent.key)


class Journal:
    """Reads one namespace's journal."""

    def __init__(self, records: Reader, namespace: str) -> None:
        self._records = records
        self._namespace = namespace

    async def get(self, key: str) -> JournalEntry | None:
        obj = await self._records.get(names.CONFIG_MAP, self._namespace, backup_name(key))
        return _entry(obj) if obj else None

    async def too_new(self, key: str) -> str | None:
        """Why `get` finds no such entry, if that is because a later Hone wrote it."""
        obj = await self._records.get(names.CONFIG_MAP, self._namespace, backup_name(key))
        try:
            Intent.model_validate_json((obj and names.annotation(obj, names.INTENT)) or "")
        except LaterFormat as error:
            return f'ConfigMap "{backup_name(key)}" records this write. {error}'
        except ValueError:
            pass
        return None

    async def find(self, labels: dict[str, str]) -> list[JournalEntry]:
        objects = await self._records.find(names.CONFIG_MAP, self._namespace, labels)
        return sorted(filter(None, map(_entry, objects)), key=lambda entry: entry.intent.time)

    async def entries(self) -> list[JournalEntry]:
        """Return all of the namespace's entries, oldest first."""
        found = [entry for state in get_args(WriteState) for entry in await self.find({names.WRITE_STATE: state})]
        return sorted(found, key=lambda entry: entry.intent.time)


def marked(target: Object | None, key: str) -> bool:
    """Whether the latest write to the target was the one with this key."""
    return target is not None and names.annotation(target, names.IDEMPOTENCY_KEY) == key


def holding(config_map: Object, profile: Profile) -> Object:
    """The ConfigMap with this profile in place of its own."""
    rest = {name: value for name, value in config_map.items() if name not in profile.fields()}
    return rest | {name: value for name, value in profile.fields().items() if value}


def _entry(obj: Object) -> JournalEntry | None:
    try:
        return JournalEntry(obj, Intent.model_validate_json(names.annotation(obj, names.INTENT) or ""))
    except (ValueError, LaterFormat):
        return None

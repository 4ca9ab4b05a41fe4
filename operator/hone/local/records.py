"""Records in SQLite, behaving as the API server does."""

import base64
import copy
import json
import logging
import random
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from hone.api import names
from hone.api.errors import BadInput
from hone.api.kinds import KINDS
from hone.api.names import Object
from hone.api.objects import GENERATED_SUFFIX, describe, validate, validate_update
from hone.local.disk_reserve import Spare
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Key, Refused, check_fence
from hone.store.sqlite import SqliteDatabase

T = TypeVar("T")

_MIGRATIONS = (
    """
    CREATE TABLE objects (
        kind TEXT, namespace TEXT, name TEXT, owner TEXT, labels TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (kind, namespace, name));
    CREATE INDEX objects_by_owner ON objects (owner) WHERE owner IS NOT NULL;
    CREATE TABLE revision (number INTEGER NOT NULL);
    INSERT INTO revision VALUES (0);
    """,
)
_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_SERVER_FIELDS = ("uid", "creationTimestamp", "generation", "resourceVersion")


class LocalRecords:
    def __init__(self, path: Path, clock: Clock) -> None:
        self._database = SqliteDatabase(path, _MIGRATIONS)
        self._clock = clock
        self.on_change: Callable[[Object, bool], None] = lambda obj, deleted: None
        self.spare: Spare | None = None
        """The disk reserve. While it is set, a write that finds the disk full takes room from it."""

    def close(self) -> None:
        self._database.close()

    async def get(self, kind: str, namespace: str, name: str) -> Object | None:
        return self._read(Key(kind, namespace, name))

    async def find(self, kind: str, namespace: str | None, labels: Mapping[str, str] | None = None) -> list[Object]:
        query = """
            SELECT labels, body FROM objects WHERE kind = ? AND namespace = coalesce(?, namespace)
            ORDER BY namespace, name
        """
        rows = self._database.execute(query, kind, namespace)
        return [json.loads(body) for held, body in rows if (labels or {}).items() <= json.loads(held).items()]

    async def create(self, obj: Object) -> Object:
        obj = _admitted(None, obj)
        meta = obj["metadata"]
        if not meta.get("name"):
            meta["name"] = meta["generateName"] + "".join(random.choices(_SUFFIX_LETTERS, k=GENERATED_SUFFIX))
        meta |= {"uid": str(uuid.uuid4()), "creationTimestamp": self._clock.timestamp(), "generation": 1}
        if obj["kind"] in KINDS:
            obj["status"] = {"observedGeneration": -1}

        def insert() -> None:
            if self._read(Key.of(obj)):
                raise Conflict(f"{describe(obj)} already exists.")
            self._write(obj)

        self._transact(insert)
        self.on_change(obj, False)
        return obj

    async def replace(self, obj: Object) -> Object:
        def revised(old: Object) -> Object:
            new = _admitted(old, obj)
            if "status" in old:
                new["status"] = old["status"]
            new["metadata"] |= {name: old["metadata"][name] for name in _SERVER_FIELDS}
            if new.get("spec") != old.get("spec"):
                new["metadata"]["generation"] += 1
            return new

        return self._update(obj, revised, synced=True)

    async def replace_status(self, obj: Object) -> Object:
        try:
            KINDS[obj["kind"]].status.parse(obj["status"], "status")
        except BadInput as error:
            raise Refused(f"{describe(obj)}: {error.message}", error.command, reason=error.reason) from None
        return self._update(obj, lambda old: old | {"status": copy.deepcopy(obj["status"])}, synced=False)

    async def delete(self, obj: Object) -> None:
        def remove() -> bool:
            if self._read(Key.of(obj)) is None:
                return False
            uid = self._current(obj)["metadata"]["uid"]
            self._database.execute("DELETE FROM objects WHERE (kind, namespace, name) = (?, ?, ?)", *Key.of(obj))
            owners, query = [uid], "DELETE FROM objects WHERE (namespace, owner) = (?, ?) RETURNING body"
            while owners:
                owned = self._database.execute(query, Key.of(obj).namespace, owners.pop())
                owners += [json.loads(body)["metadata"]["uid"] for (body,) in owned]
            return True

        if self._transact(remove):
            self.on_change(obj, True)

    async def post_event(self, obj: Object, reason: str, message: str, *, warning: bool = False) -> None:
        logging.getLogger("hone.events").info("%s: %s: %s", describe(obj), reason, message)

    async def tenant(self, namespace: str) -> str:
        return f"local-{namespace}"

    def largest_target(self) -> int:
        """How many bytes it takes to store the largest target, or the largest backup of one."""
        query = "SELECT max(length(body)) FROM objects WHERE kind = ? AND (instr(labels, ?) OR instr(labels, ?))"
        ((size,),) = self._database.execute(query, names.CONFIG_MAP, names.TARGET, names.BACKUP_OF)
        return int(size or 0)

    def _update(self, obj: Object, revised: Callable[[Object], Object], *, synced: bool) -> Object:
        def update() -> tuple[Object, bool]:
            old = self._current(obj)
            if (new := revised(old)) == old:
                return old, False
            self._write(new)
            return new, True

        stored, changed = self._transact(update, synced=synced)
        if changed:
            self.on_change(stored, False)
        return stored

    def _transact(self, steps: Callable[[], T], *, synced: bool = True) -> T:
        check_fence()

        def attempt() -> T:
            with self._database.transaction(synced=synced):
                return steps()

        if self.spare is None:
            return attempt()
        result = self.spare.spend_on(attempt)
        self.spare.leave_room()
        return result

    def _read(self, key: Key) -> Object | None:
        rows = self._database.execute("SELECT body FROM objects WHERE (kind, namespace, name) = (?, ?, ?)", *key)
        return json.loads(rows[0][0]) if rows else None

    def _current(self, obj: Object) -> Object:
        old = self._read(Key.of(obj))
        if old is None or old["metadata"]["resourceVersion"] != obj["metadata"].get("resourceVersion"):
            raise Conflict(f"{describe(obj)} has changed since it was read.")
        return old

    def _write(self, obj: Object) -> None:
        meta = obj["metadata"]
        ((revision,),) = self._database.execute("UPDATE revision SET number = number + 1 RETURNING number")
        meta["resourceVersion"] = str(revision)
        owner = next((reference["uid"] for reference in meta.get("ownerReferences") or []), None)
        row = (*Key.of(obj), owner, json.dumps(meta.get("labels") or {}), json.dumps(obj))
        self._database.execute("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?)", *row)


def folded(obj: Object) -> Object:
    """The object with a Secret's stringData moved into its data, as the API server stores it."""
    new = dict(obj)
    if plain := new.pop("stringData", None):
        encoded = {key: base64.b64encode((text or "").encode()).decode() for key, text in plain.items()}
        new["data"] = (new.get("data") or {}) | encoded
    return new


def _admitted(old: Object | None, obj: Object) -> Object:
    try:
        validate(obj)
        new = folded(json.loads(json.dumps(obj)))
        if old:
            validate_update(old, new)
    except BadInput as error:
        raise Refused(error.message, error.command, reason=error.reason) from None
    return new

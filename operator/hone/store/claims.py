"""Claims in PostgreSQL. Each replica renews a row of its own, and its claims are free once that has expired."""

import contextlib
import hashlib
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from hone.io.strands import Places
from hone.ports.claims import Claim, Claims, Elsewhere
from hone.ports.clock import Clock
from hone.ports.records import Key
from hone.ports.store import Unavailable
from hone.store.postgres import PostgresDatabase

LIFE_SECONDS = 10
"""How long a replica's claims outlast its last renewal."""
_MARGIN_SECONDS = 2
_NAMED = "(kind, namespace, name) = (?, ?, ?)"


@dataclass(frozen=True)
class View:
    """The replicas and their claims, as of one moment."""

    addresses: Mapping[str, str] = field(default_factory=dict)
    """Where each live replica is, by its id."""
    terms: Mapping[str, int] = field(default_factory=dict)
    serving: frozenset[str] = frozenset()
    holders: Mapping[Key, tuple[str, int]] = field(default_factory=dict)
    """The replica that last took each claim that is not released, and in which term. That may be over."""

    def responsible(self, key: Key) -> str | None:
        """Return the holder, or else the replica that all agree on, by rendezvous hashing."""
        if (holder := self.holders.get(key)) and holder in self.terms.items():
            return holder[0]
        return max(self.serving, key=lambda each: hashlib.sha256(repr((each, *key)).encode()).digest(), default=None)


class _Held(Claim):
    def __init__(self, claims: "SharedClaims", key: Key, epoch: int, term: int) -> None:
        self._claims, self._key, self._epoch, self._term = claims, key, epoch, term
        self._released = False

    def held(self) -> bool:
        return not self._released and self._claims.term() == self._term

    def confirm(self) -> None:
        # The row's lock makes a takeover wait for the commit, and a takeover before it changes the epoch.
        query = f"SELECT 1 FROM claims WHERE {_NAMED} AND epoch = ? FOR SHARE"
        if self.held() and not self._claims.database.value(query, *self._key, self._epoch):
            self._claims.lapse()
        if not self.held():
            raise Unavailable(f'This replica has lost its claim on "{self._key.name}".')

    def release(self) -> None:
        try:
            self._claims.database.write(f"DELETE FROM claims WHERE {_NAMED} AND epoch = ?", *self._key, self._epoch)
        finally:
            self._released = True


class SharedClaims(Claims):
    """A replica's claims last for one term, which ends if it is late to renew, or if any call to the database fails.

    A failed commit may or may not have happened, so the replica then reads everything anew, as it would after a kill.
    """

    def __init__(self, database: PostgresDatabase, address: str, clock: Clock | None = None) -> None:
        super().__init__()
        self.standing, self.database, self._address, self._clock = None, database, address, clock or Clock()
        self.view = View()
        self.serving = False
        """Whether this replica has joined the others. Until then, it takes up no run."""
        self._term, self._until, self._failures = 0, -math.inf, 0
        self._renewing = Places(1)

    def term(self) -> int | None:
        valid = self._clock.monotonic() < self._until and self._failures == self.database.failures
        return self._term if valid else None

    def lapse(self) -> None:
        self._until = -math.inf

    def renew(self) -> None:
        """Renew this replica's row, and read the others'. Raises Unavailable."""
        database = self.database
        with self._renewing.taken(), database.ahead_of_others():
            asked, failures, goes_on = self._clock.monotonic(), database.failures, self.term() is not None
            if not goes_on:
                self._term += 1
                database.end_sessions(database.name)
            if not self.view.terms:
                # An earlier process of this pod is dead, and its runs need not wait until its row expires.
                ended = "UPDATE replicas SET expires = '-infinity' WHERE address = ? AND id <> ?"
                database.write(ended, self._address, database.name)
            database.write(
                f"INSERT INTO replicas VALUES (?, ?, ?, ?, clock_timestamp() + interval '{LIFE_SECONDS} s') "
                "ON CONFLICT (id) DO UPDATE "
                "SET term = excluded.term, serving = excluded.serving, expires = excluded.expires",
                *(database.name, self._address, self._term, self.serving),
            )
            # A term that ran out meanwhile stays over.
            if not goes_on or self.term() is not None:
                self._until, self._failures = asked + LIFE_SECONDS - _MARGIN_SECONDS, failures
            for (name,) in database.execute("SELECT id FROM replicas WHERE expires < clock_timestamp()"):
                database.end_sessions(name)
                database.write("DELETE FROM replicas WHERE id = ? AND expires < clock_timestamp()", name)
            self.view = self._read()

    def _read(self) -> View:
        live = self.database.execute(
            "SELECT id, address, term, serving FROM replicas WHERE expires > clock_timestamp()"
        )
        claims = self.database.execute("SELECT replica, term, kind, namespace, name FROM claims")
        return View(
            {name: address for name, address, _, _ in live},
            {name: term for name, _, term, _ in live},
            frozenset(name for name, _, _, serving in live if serving),
            {Key(*key): (replica, term) for replica, term, *key in claims},
        )

    def leave(self) -> None:
        """Let the others take over at once."""
        self.lapse()
        self.database.write("DELETE FROM replicas WHERE id = ?", self.database.name)

    def take(self, key: Key, *, out_of_turn: bool = False) -> Claim:
        me, term = self.database.name, self.term()
        if term is None or not (self.serving or out_of_turn):
            raise Unavailable("This replica has not reached PostgreSQL lately.")
        if not out_of_turn and (address := self.elsewhere(key)):
            raise Elsewhere(key, address)
        with self.database.transaction():
            # It may wait for the last commit of the replica that had it.
            taken = self.database.slowly(
                "INSERT INTO claims (kind, namespace, name, replica, term) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (kind, namespace, name) DO UPDATE "
                "SET replica = excluded.replica, term = excluded.term, epoch = excluded.epoch "
                "WHERE (claims.replica, claims.term) = (excluded.replica, excluded.term) OR NOT EXISTS (SELECT 1 "
                "FROM replicas WHERE (id, term) = (claims.replica, claims.term) AND expires > clock_timestamp()) "
                "RETURNING epoch",
                *(*key, me, term),
            )
        if not taken:
            self.view = self._read()
            raise Elsewhere(key, self.elsewhere(key) or self._address)
        return _Held(self, key, taken[0][0], term)

    def elsewhere(self, key: Key) -> str | None:
        replica = self.view.responsible(key)
        return self.view.addresses[replica] if replica and replica != self.database.name else None

    def claimed(self) -> Collection[Key]:
        return self.view.holders.keys()

    def sound(self) -> bool:
        return self.serving and self.term() is not None

    def answers(self, address: str) -> bool:
        return self.term() is not None and address in self.view.addresses.values()

    def places(self) -> Collection[Key]:
        return {Key(*row) for row in self.database.execute("SELECT kind, namespace, name FROM claims WHERE place = 1")}

    def place(self, key: Key, claim: Claim, *, taken: bool) -> None:
        with self.database.transaction():
            claim.confirm()
            self.database.write(f"UPDATE claims SET place = ? WHERE {_NAMED}", taken, *key)

    @contextlib.contextmanager
    def admitting(self) -> Iterator[None]:
        with self.database.transaction():
            self.database.lock("places")
            yield

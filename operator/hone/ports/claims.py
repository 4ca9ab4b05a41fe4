"""Claims: which replica works on what. A process that has its store to itself uses these classes as they are."""

import contextlib
from collections.abc import Collection
from contextlib import AbstractContextManager

from hone.ports.records import Conflict, Key


class Elsewhere(Conflict):
    """Another replica has the claim, or is the one that should take it."""

    def __init__(self, key: Key, address: str) -> None:
        super().__init__(f'Another replica works on {key.kind} "{key.name}".')
        self.key, self.address = key, address


class Claim:
    """One replica's right to change something, until it releases or loses it."""

    def held(self) -> bool:
        """Whether no other replica can have taken it over, as far as this process knows. Once false, it stays so."""
        return True

    def confirm(self) -> None:
        """Raise Unavailable unless it is held. In a transaction of the store, it then stays held until the commit."""

    def release(self) -> None:
        pass


class Claims:
    def __init__(self) -> None:
        self.standing: Claim | None = Claim()
        """The claim that covers everything, if there is no other replica."""
        self._places: set[Key] = set()

    def take(self, key: Key, *, out_of_turn: bool = False) -> Claim:
        """Raises Elsewhere. With `out_of_turn`, it does so only if another replica holds the claim."""
        return Claim()

    def elsewhere(self, key: Key) -> str | None:
        """Return the address of the replica that has or should take the claim, as last heard, unless it is this one."""
        return None

    def claimed(self) -> Collection[Key]:
        """Return what any replica had claimed when last heard of, even one that has died since."""
        return ()

    def sound(self) -> bool:
        """Whether this replica can take claims now."""
        return True

    def answers(self, address: str) -> bool:
        """Whether the replica there was alive when last heard of."""
        return False

    def places(self) -> Collection[Key]:
        """Return the runs that have a place among the active ones."""
        return set(self._places)

    def place(self, key: Key, claim: Claim, *, taken: bool) -> None:
        """Take or give up a run's place. It outlasts the claim if that is lost."""
        self._places.add(key) if taken else self._places.discard(key)

    def admitting(self) -> AbstractContextManager[None]:
        """Keep other replicas from taking places."""
        return contextlib.nullcontext()

"""What was read, and what could not be used."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from hone.api.errors import quote
from hone.api.masking import masked
from hone.api.observation import Corruption
from hone.observe.formats import Doubt
from hone.observe.spans import Place

RECEIPTS = 1000
DOUBTS = 100


def shown(value: object) -> str:
    """Quote a value from a trace for a message. It is masked before it is cut, or half a secret would pass."""
    return quote(masked(str(value)[:1000]))


@dataclass
class Ledger:
    rows: Counter[str] = field(default_factory=Counter)
    """The number of rows that could be read, by format."""
    lost: int = 0
    """The number of rows that could not be read."""
    impossibles: Counter[str] = field(default_factory=Counter)
    """The number of impossible values, by field."""
    left_out: Counter[str] = field(default_factory=Counter)
    doubts: Counter[tuple[Doubt, str]] = field(default_factory=Counter)
    """What was not understood, and how often."""
    corruption: list[Corruption] = field(default_factory=list)

    def unreadable(self, place: Place, reason: str) -> None:
        self.lost += 1
        self._receipt(place, "unreadable", reason)

    def impossible(self, name: str, place: Place, reason: str) -> None:
        self.impossibles[name] += 1
        self._receipt(place, "impossible", reason)

    def doubt(self, doubt: Doubt, what: str, times: int = 1) -> None:
        named = len(self.doubts) < DOUBTS or (doubt, what) in self.doubts
        self.doubts[doubt, what if named else "others"] += times

    def take(self, other: "Ledger") -> None:
        self.rows += other.rows
        self.lost += other.lost
        self.impossibles += other.impossibles
        self.left_out += other.left_out
        for (doubt, what), times in other.doubts.items():
            self.doubt(doubt, what, times)
        self.corruption += other.corruption[: RECEIPTS - len(self.corruption)]

    def _receipt(self, place: Place, kind: Literal["unreadable", "impossible"], reason: str) -> None:
        if len(self.corruption) < RECEIPTS:
            self.corruption.append(Corruption(file=place.file, line=place.line, kind=kind, reason=masked(reason)[:300]))

"""Values that remember the line they were read from."""

from dataclasses import dataclass, field
from typing import Any


class Unreadable(ValueError):
    def __init__(self, line: int, cause: str, remedy: str) -> None:
        super().__init__(f"line {line}: {cause} {remedy}")
        self.line, self.cause, self.remedy = line, cause, remedy


@dataclass(slots=True)
class Place:
    line: int = 1
    members: dict[str | int, "Place"] = field(default_factory=dict)
    repeated: bool = False
    """Whether an earlier member had the same name, and is lost."""


@dataclass(frozen=True, slots=True)
class Node:
    """A parsed value with its line. What is absent or of another type reads as empty, so any file can be walked."""

    value: Any = None
    place: Place = field(default_factory=Place)

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    def has(self, name: str) -> bool:
        return isinstance(self.value, dict) and name in self.value

    def at(self, *path: str | int) -> "Node":
        value, place = self.value, self.place
        for step in path:
            if isinstance(value, list) and isinstance(step, int):
                value = value[step]
            else:
                value = value.get(step) if isinstance(value, dict) else None
            place = place.members.get(step) or Place(place.line)
        return Node(value, place)

    def members(self) -> dict[str, "Node"]:
        return {name: self.at(name) for name in self.value} if isinstance(self.value, dict) else {}

    def elements(self) -> list["Node"]:
        return [self.at(n) for n in range(len(self.value))] if isinstance(self.value, list) else []

    def strings(self) -> list[str]:
        return [each.text for each in self.elements() if each.text]

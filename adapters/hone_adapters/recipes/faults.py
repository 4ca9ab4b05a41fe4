"""A fault of a recipe, with the step that it belongs to."""

from collections.abc import Iterable
from typing import NamedTuple

from hone.api.masking import masked
from hone.profiles.checks import Fault


class Flaw(NamedTuple):
    key: str
    line: int
    step: str | None
    cause: str
    remedy: str

    @property
    def fault(self) -> Fault:
        return Fault(self.key, self.line, (f'Step "{self.step}": ' if self.step else "") + self.cause, self.remedy)

    def __str__(self) -> str:
        return masked(f"{self.key} line {self.line}: {self.fault.cause} {self.remedy}")


def listed(flaws: Iterable[Flaw]) -> str:
    return "\n".join(map(str, flaws))

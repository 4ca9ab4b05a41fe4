"""What a run may spend."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from hone.api.base import Duration, Money, Rule, Ruled, seconds

RAISE_ONLY = "a budget can only be raised"
# Each with the CEL function that makes it comparable.
_LIMITS = {"executions": "int", "tokens": "int", "usd": "double", "duration": "duration"}


class Budget(Ruled):
    executions: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """How often the agent may run, in all phases, retries included."""
    tokens: Annotated[int, Field(ge=1, le=10**15)] | None = None
    """Tokens of all model calls: the agent's, the generators' and the judge's, retries included."""
    usd: Money | None = None
    """What those calls may cost, in US dollars, such as "2.50". Every model needs a price."""
    duration: Duration | None = None
    """How long the run may be active. Time queued, suspended or waiting for quota is not counted."""

    rules = (
        Rule(
            " || ".join(f"has(self.{name})" for name in _LIMITS),
            f"set at least one of {', '.join(_LIMITS)}",
            lambda budget: budget.dump(),
        ),
        *(
            Rule(
                f"has(self.{name}) == has(oldSelf.{name})"
                f" && (!has(self.{name}) || {number}(self.{name}) >= {number}(oldSelf.{name}))",
                RAISE_ONLY,
            )
            for name, number in _LIMITS.items()
        ),
    )

    @property
    def seconds(self) -> float | None:
        return None if self.duration is None else seconds(self.duration)

    @property
    def dollars(self) -> Decimal | None:
        return None if self.usd is None else Decimal(self.usd)

    @property
    def meters_models(self) -> bool:
        return self.tokens is not None or self.usd is not None

    def _limits(self) -> tuple[float | Decimal | None, ...]:
        return self.executions, self.tokens, self.dollars, self.seconds

    def covers(self, other: "Budget") -> bool:
        pairs = zip(self._limits(), other._limits(), strict=True)
        return all(new == old if new is None or old is None else new >= old for new, old in pairs)

"""How each kind of figure is written, so that it reads the same in every view."""

from collections.abc import Mapping
from decimal import Decimal

from hone.api.candidate import Score
from hone.api.errors import count
from hone.api.figures import percent

Table = list[list[str]]
"""Rows of cells, heading first."""


def share(value: float) -> str:
    """Write a score or a rate as a percentage: 0.625 is "62.5%"."""
    return f"{value:.1%}"


def points(delta: float) -> str:
    """Write a difference of two scores in percentage points: 0.125 is "+12.5"."""
    return f"{100 * delta:+.1f}" if round(delta, 3) else "0.0"


def amount(value: float, unit: str | None = None) -> str:
    """Write what an execution uses, such as "$0.00123", "12.5 ms" or "1,250 tokens"."""
    if unit == "USD":
        return f"${Decimal(f'{value:.3g}'):f}"
    return f"{value:,.{0 if value >= 100 else 1}f} {unit or ''}".rstrip()


def counts(by_kind: Mapping[str, int]) -> str:
    """List how many there are of each kind, such as "3 exit, 1 timeout"."""
    return ", ".join(f"{number:,} {kind}" for kind, number in by_kind.items()) or "none"


def out_of(tasks: int, unavailable: int) -> str:
    """Say how many of some tasks have a score, such as "21 of 24", or just "24" if all do."""
    return f"{tasks - unavailable:,} of " * bool(unavailable) + f"{tasks:,}"


def scored(score: Score, noun: str) -> str:
    """Say how many tasks have a score, such as "21 of 24 tasks"."""
    return f"{score.tasks - score.unavailable:,} of " * bool(score.unavailable) + count(score.tasks, noun)


def level(confidence: float) -> str:
    """Name the significance level of a look, with the confidence of its interval."""
    return f"the level {1 - confidence:.2g} ({percent(confidence)} interval)"

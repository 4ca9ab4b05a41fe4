"""Where a profile stands on validation, and whether that is better by the run's objective."""

from typing import NamedTuple

from hone.ports.adapters import Search
from hone.wire.generator import Context, ValidationScores

# Sums of the same scores in another order differ by about this much.
_ROUNDING = 1e-9


class Standing(NamedTuple):
    scores: list[float | None]
    usage: dict[str, float | None]


class Improvement(NamedTuple):
    standing: Standing
    gain: float
    """Its gain in quality over the baseline."""
    saving: float
    """The fraction of the baseline's usage that it saves."""


def standings(result: ValidationScores) -> tuple[Standing, Standing]:
    """Return the baseline's standing and the candidate's."""
    return Standing(result["baseline"], result["baselineUsage"]), Standing(result["candidate"], result["usage"])


def gains(new: Standing, old: Standing) -> list[float]:
    """Return the gain on each task. A missing score counts against the new profile, as it does at the gates."""
    return [(a or 0.0) - (1.0 if b is None else b) for a, b in zip(new.scores, old.scores, strict=True)]


def mean_gain(new: Standing, old: Standing) -> float:
    return sum(gains(new, old)) / max(1, len(new.scores))


def within_margin(gain: float, context: Context) -> bool:
    return gain >= -context["qualityMargin"] - _ROUNDING


def saving(new: Standing, old: Standing, context: Context) -> float:
    """Return the fraction of the old usage that is saved, or 0 if either was not measured."""
    after, before = new.usage.get(context["objective"]), old.usage.get(context["objective"])
    return 1 - after / before if before and after is not None else 0.0


async def improvement(search: Search, digest: str, best: Standing | None = None) -> Improvement | None:
    """Return how a candidate did, or None unless it beats the best so far, which at first is the baseline."""
    return improvement_in(await search.validation_scores(digest), search.context, best)


def improvement_in(result: ValidationScores, context: Context, best: Standing | None = None) -> Improvement | None:
    """Read validation scores for an improvement. A candidate that a criterion blocks is none, whatever it scored."""
    if result.get("blocked"):
        return None
    baseline, candidate = standings(result)
    gain = mean_gain(candidate, baseline)
    if context["objective"] == "quality":
        better = mean_gain(candidate, best or baseline) > _ROUNDING
    else:
        # The margin is held against the baseline, or small losses would add up.
        better = within_margin(gain, context) and saving(candidate, best or baseline, context) > 0
    return Improvement(candidate, gain, saving(candidate, baseline, context)) if better else None

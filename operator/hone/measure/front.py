"""The Pareto front: the profiles that no other beats on quality, cost and latency at once."""

from collections.abc import Mapping

from hone.api.figures import FrontPoint
from hone.api.names import child_name
from hone.measure.comparison import Comparison
from hone.measure.usage import RESOURCES, mean_use

_MOST = 20


def front(run: str, comparisons: Mapping[str, Comparison]) -> list[FrontPoint]:
    """Return the front, best first, from the validation means of the baseline and each fully scored candidate."""
    whole = {digest: each for digest, each in comparisons.items() if not each.unavailable}
    arms = [(child_name(run, digest), each.counted.candidate, each.candidate, each) for digest, each in whole.items()]
    arms += [("baseline", each.counted.baseline, each.baseline, each) for each in list(whole.values())[:1]]
    points = [
        FrontPoint(name=name, quality=quality, **{r: mean_use(arm, each.tasks, each.repeats, r) for r in RESOURCES})
        for name, quality, arm, each in arms
    ]
    # Tokens stand in for a cost that has no price. What is not known of all is left out for all.
    known = [r for r in RESOURCES if all(getattr(point, r) is not None for point in points)]
    axes = [r for r in known if r != "tokens" or "cost" not in known]
    losses = {point.name: (-point.quality, *(getattr(point, r) for r in axes)) for point in points}

    def beaten(own: tuple[float, ...]) -> bool:
        return any(other != own and all(a <= b for a, b in zip(other, own, strict=True)) for other in losses.values())

    return sorted((p for p in points if not beaten(losses[p.name])), key=lambda p: (losses[p.name], p.name))[:_MOST]

"""The figures of a Proposal in words: whether it is better or no worse, how surely, and what it uses."""

from dataclasses import dataclass
from typing import NamedTuple

from hone.api.candidate import Score
from hone.api.errors import count
from hone.api.figures import Agreement, Figures, Usage, percent, ruled_out
from hone.present.criteria import Criteria
from hone.present.numbers import amount, counts, points, scored, share

_METHODS = {"mcnemar-exact": "exact McNemar test", "betting": "betting bound"}
_WORK = {"tool_calls": "Tool calls", "repeated_calls": "Repeated calls", "gross_mutation_bytes": "Bytes edited"}


class Pair(NamedTuple):
    """One figure, for the baseline and for the candidate."""

    before: str
    after: str


class Use(NamedTuple):
    """What an execution uses of tokens, money or time. If that was not measured, `unavailable` says why."""

    unavailable: str = ""
    mean: Pair = Pair("", "")
    p95: Pair = Pair("", "")
    change: str = ""
    """The relative change of the mean. It and its `spread` are empty if no interval could be found."""
    spread: str = ""


@dataclass(frozen=True)
class Results:
    """What the final measurement showed. A text that does not apply to these figures is empty."""

    figures: Figures

    @property
    def no_worse(self) -> bool:
        """Whether all that was shown of its quality is that no drop passes the margin."""
        return self.figures.holdout.verdict not in (None, "better")

    @property
    def quoted(self) -> Score:
        """The scores to quote. Tasks that had been seen can show a drop, and never a gain."""
        held = self.figures.holdout
        return held if self.no_worse else held.unseen or held

    @property
    def score(self) -> Pair:
        return Pair(share(self.quoted.baseline), share(self.quoted.candidate))

    @property
    def unit(self) -> str:
        """What wins and losses count: tasks, or groups of them."""
        return "group" if self.figures.holdout.units < self.figures.holdout.tasks else "task"

    @property
    def tasks(self) -> str:
        """The tasks of the quoted scores."""
        held = self.figures.holdout
        if self.quoted is not held:
            return scored(self.quoted, "unseen task")
        groups = f" in {count(held.units, 'group')}" if self.unit == "group" else ""
        return scored(held, "held-back task" if self.figures.searched else "task") + groups

    @property
    def saving(self) -> str:
        """What the change does, if its run set out to lower tokens, cost or latency."""
        if (objective := self.figures.objective) == "quality":
            return ""
        lower = share(-getattr(self.figures, objective).change)
        return f"lowers {objective} by {lower}, with quality within the allowed margin"

    @property
    def criteria(self) -> Criteria:
        return Criteria(self.figures.criteria or [])

    @property
    def headline(self) -> str:
        """What was shown, with any fall first, to follow a subject such as "This change"."""
        return ", and ".join(filter(None, [self.criteria.lowers, self._by_the_scorer]))

    @property
    def _by_the_scorer(self) -> str:
        held, scores = self.figures.holdout, f"from {self.score.before} to {self.score.after}"
        on = f"on {self.tasks}" + (" that the search never saw" if self.figures.searched and not held.unseen else "")
        if not self.no_worse:
            what = f"{self.saving} ({scores})," if self.saving else f"raises the score {scores}"
            return f"{what} {on}"
        if held.delta < 0:
            shown = self.saving or "is no worse within the margin"
            return f"lowers the score {scores} {on}, but {shown}: {ruled_out(held)}"
        shown = self.saving or "is no worse, though no gain is proven"
        return f"{shown}: the score goes {scores} {on}, and {ruled_out(held)}"

    @property
    def drawn(self) -> float:
        """The change to draw within the interval, which is that of all the tasks and may end below an unseen gain."""
        return min(self.quoted.delta, self.figures.holdout.delta)

    @property
    def seen(self) -> str:
        """What it means for the figures that some of the tasks had been seen."""
        held = self.figures.holdout
        if held.unseen is None:
            return ""
        return (
            f"A generator or a person had seen {held.tasks - held.unseen.tasks:,} of the tasks, which can show a drop "
            f"and never a gain. Over all {held.tasks:,}, the score goes from {share(held.baseline)} to "
            f"{share(held.candidate)}, and over the unseen from {share(held.unseen.baseline)} to "
            f"{share(held.unseen.candidate)}."
        )

    @property
    def certainty(self) -> str:
        """How sure the result is, to follow "Hone is"."""
        held = self.figures.holdout
        low, high = held.interval.low, held.interval.high
        where = f"between {points(low)} and {points(high)} points"
        if self.quoted is not held:
            where = f"at least {points(low)} points, on the unseen tasks as on all"
        what = "change" if self.no_worse else "gain"
        text = f"{percent(held.confidence)} confident that the true {what} is {where} ({_METHODS[held.method]})."
        if low <= 0 <= high:
            text += " That includes no change at all."
        if held.stopped_early:
            text += (
                f" The result was clear after {held.tasks:,} of {held.all_tasks:,} held-back tasks. "
                "The interval allows for the early stop; the measured gain may be on the high side. "
                "measurement.earlyStop: false runs them all."
            )
        return text

    @property
    def tally(self) -> str:
        held = self.figures.holdout
        of = f"Of all {held.units:,}, " if self.quoted is not held else ""
        by = " by the scorer" * bool(self.figures.criteria)
        return f"{of}{count(held.losses, self.unit)} got worse{by}, and {held.wins:,} got better."

    @property
    def notes(self) -> list[str]:
        """How the scores came about, where that is not simply a scorer's mean over the tasks."""
        grouped = "Tasks that are alike form a group, and each group counts once in every score here, also by tag."
        notes = [grouped] if self.unit == "group" else []
        return notes + ([f"A model gave the scores. {agreement(self.figures.judge)}"] if self.figures.judge else [])

    @property
    def usage(self) -> dict[str, Use]:
        named = {name: getattr(self.figures, name) for name in ("tokens", "cost", "latency", "first_token")}
        return {label(name): use_of(usage) for name, usage in named.items() if usage}

    @property
    def at_the_provider(self) -> list[str]:
        """Say how the agent's model calls differed from plain, unchanged ones."""
        tools = "The agent used a provider's own tools or tiers. Such a tool can reach what the sandbox cannot."
        return [withholding(self.figures.withheld), tools if self.figures.provider_tools else ""]

    @property
    def failures(self) -> Pair:
        return Pair(counts(self.figures.failures.baseline), counts(self.figures.failures.candidate))

    @property
    def work(self) -> dict[str, Pair]:
        """How much the agent did on the way to a right answer. `work_basis` says where these figures come from."""
        path = self.figures.trajectory
        if not (path and path.baseline and path.candidate):
            return {}
        arms = {shown: (getattr(path.baseline, name), getattr(path.candidate, name)) for name, shown in _WORK.items()}
        return {shown: Pair(*map(amount, both)) for shown, both in arms.items() if None not in both}

    @property
    def work_basis(self) -> str:
        tasks = self.figures.trajectory.tasks if self.figures.trajectory else 0
        return f"by the agent's own account, on {count(tasks or 0, 'task')} that both got right"


def label(measure: str) -> str:
    return measure.replace("_", " ").capitalize()


def withholding(names: list[str] | None) -> str:
    way_out = "To have one passed on, list it in models[].forward."
    return f"Hone kept these headers or parameters from the provider: {', '.join(names)}. {way_out}" if names else ""


def use_of(usage: Usage) -> Use:
    before, after, unit = usage.baseline, usage.candidate, usage.unit
    if not (before and after):
        return Use(usage.unavailable or "It was not measured.")
    use = Use(
        mean=Pair(amount(before.mean, unit), amount(after.mean, unit)),
        p95=Pair(amount(before.p95, unit), amount(after.p95, unit)),
    )
    if usage.change is None or usage.interval is None:
        return use
    spread = f"roughly {points(usage.interval.low)}% to {points(usage.interval.high)}%"
    return use._replace(change=f"{points(usage.change)}%", spread=spread)


def agreement(judge: Agreement) -> str:
    """Say how well a judge agrees with the run's labelled examples."""
    unreadable = f" It gave no score for {judge.unreadable:,}." if judge.unreadable else ""
    return f"It agrees with {judge.agreed:,} of {count(judge.examples, 'labelled example')}.{unreadable}"


def unscored(score: Score) -> str:
    """Say what the tasks without a score mean for a gain."""
    # This is also true of the first version of the assessment, whose means count these tasks as losses.
    return (
        f"{count(score.unavailable, 'task')} had no score. Any gain shown comes from the others, "
        "and the interval allows for the worst."
    )

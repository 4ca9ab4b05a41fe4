"""Which fault strikes where. The seed fixes this, but not how the stories interleave."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from e2e.chaos.waiting import PATIENCE_SECONDS

Kind = Literal[
    "kill",
    "pause",
    "reset-link",
    "black-hole",
    "restart-database",
    "crash-database",
    "restart-api-server",
    "drop-watches",
    "lose-answer",
    "evict",
    "fill-disk",
    "edit-target",
    "recreate-target",
    "delete-run",
    "delete-namespace",
    "promote",
    "abort",
    "delete-activation",
]
"""A reset link and a black hole cut one replica off from the database.
The last three are what a person may do to a running canary."""
KINDS: tuple[Kind, ...] = get_args(Kind)
AIMED: tuple[Kind, ...] = ("kill", "pause", "reset-link", "black-hole", "lose-answer")
"""These strike one pod."""
REPLICAS = 3

# The operator's writes, in their order. A revert begins at the claim.
RUN_STEPS = ("job", "candidate", "proposal", "verdict")
APPLY_STEPS = ("review", "request", "claim", "intent", "write", "close", "used", "outcome")
REVERT_STEPS = APPLY_STEPS[2:]
_COPIES = [f"{side}-{kind}" for side in ("canary", "control") for kind in ("configmap", "deployment")]
STARTING_STEPS = ("start", "record-start", *(f"create-{each}" for each in _COPIES), "progress", "measure", "look")
ENDING_STEPS = ("record-ending", "ending", *(f"delete-{each}" for each in _COPIES), "outcome", "sweep")
PASSING_STEPS = (*REVERT_STEPS[:-1], "restart")
"""A canary that has passed makes these writes as well."""
TASK = "task"
"""Not a write: the agent is in the middle of a task."""
OUTAGE = "revert"
"""Nor is this: the fault lasts from before a revert is asked for until it is made."""
COMMIT_STEPS = ("commit-place", "commit-tasks", "commit-look", "commit-receipt")
"""A run's transactions in PostgreSQL, in their order."""

Moment = Literal["before", "during", "late", "after"]
"""Of a write. During: it is on its way, and arrives once the fault has struck. Late: once its Activation has ended."""
Ending = Literal["passed", "stopped", "timed-out", "promoted", "aborted", "failed", "deleted"]


@dataclass(frozen=True)
class Fault:
    kind: Kind
    step: str = TASK
    moment: Moment = "during"
    roll: float = 0.0
    """From 0 to 1. It picks among the variants of the kind, and sets its delays."""
    long: bool = False
    """It lasts until other replicas have taken over. Otherwise it is over before a claim or the Lease expires."""
    leader: bool = False
    """In a task, it strikes the leader and not the run's owner. At a write or a commit, it strikes the sender."""

    @property
    def sort(self) -> str:
        return self.kind + ", until replaced" * self.long

    @property
    def delays_a_write(self) -> bool:
        """Whether the replica stops just short of sending its write, which goes out when another has taken over."""
        return (self.kind, self.moment, self.long) == ("pause", "before", True)

    def __str__(self) -> str:
        return f"{self.kind} {self.moment} {self.step}" + ", of the leader" * self.leader + ", long" * self.long


_OVERTAKEN_INTENT = (Fault("kill", "intent", "late"), Fault("edit-target", "write", "before"))
"""An intent arrives when its Activation has ended in a conflict. The next Activation must still write."""
_PAUSES: tuple[tuple[Kind, Moment], ...] = (("pause", "before"), ("pause", "after")) * 2
_SILENCES: tuple[Kind, ...] = ("pause", "black-hole")


@dataclass
class Canary:
    ending: Ending
    faults: list[Fault]
    """Every one of them must land."""
    timeout: str = "10m"
    """The operator looks 200 times in this span."""


@dataclass
class Story:
    """One target in a namespace of its own: a run, the approval of its Proposal, and reverts of reverts."""

    run: list[Fault]
    activations: list[list[Fault]] = field(default_factory=list)
    """The faults of the apply, then of each revert."""
    tight: bool = False
    """The budget has no room for a lost task."""
    canary: Canary | None = None
    """With one, the approval leads to this canary, and nothing is reverted."""
    metered: bool = False
    """The agent streams its answers from a model, under a budget of tokens with little room for lost calls."""
    rivals: int = 0
    """So many more runs share its held-back tasks."""
    patience: float = PATIENCE_SECONDS
    """How long a run or an Activation may take before it counts as stuck."""


@dataclass(frozen=True)
class Plan:
    stories: list[Story]
    at_once: int
    least: int
    """So many faults must land."""
    replicated: bool = False


def short(seed: int) -> Plan:
    """Each kind at least once, apart from what a person does to a canary, and one canary that passes."""
    roll = random.Random(seed).random
    first = Story(
        [Fault("restart-api-server"), Fault("fill-disk", roll=0.9), Fault("kill", roll=roll()), Fault("evict")],
        [
            [Fault("kill", step, "after") for step in APPLY_STEPS[:-1]],
            [Fault("kill", "write", "before"), Fault("lose-answer", "write", "after", roll())],
            [*_OVERTAKEN_INTENT, Fault("drop-watches", "claim", "before", roll())],
            [Fault("recreate-target", "write", "before")],
        ],
    )
    stories = [first, Story([Fault("delete-run")]), Story([Fault("delete-namespace", "job", "after")])]
    kills = [
        Fault("kill", step, "after") for step in ("create-canary-deployment", "ending", "delete-canary-deployment")
    ]
    stories.append(Story([], canary=Canary("passed", kills, "200s")))
    return Plan(stories, at_once=4, least=len(faults(stories)) - 2)


def canaries(seed: int) -> Plan:
    """Each ending of a canary, and at each of its writes a kill before, during and after, and a lost answer."""
    chance = random.Random(seed)

    def at_each(steps: tuple[str, ...], kind: Kind, *moments: Moment) -> list[Fault]:
        return [Fault(kind, step, moment, chance.random()) for step in steps for moment in moments]

    def cut_short(ending: Ending, kind: Kind, side: str, steps: tuple[str, ...]) -> Canary:
        late = at_each((f"create-{side}-configmap", f"create-{side}-deployment"), "kill", "late")
        harms = [at_each((step,), "kill", chance.choice(("before", "during", "after")))[0] for step in steps]
        # A roll of 0 has an edit change the prompt.
        return Canary(ending, [*late, Fault(kind, "look", "after", roll=0), *harms])

    lost = at_each((*STARTING_STEPS, *ENDING_STEPS), "lose-answer", "after")
    made = [
        Canary("passed", at_each((*STARTING_STEPS, *PASSING_STEPS, *ENDING_STEPS), "kill", "before", "after")),
        Canary("stopped", at_each(STARTING_STEPS, "kill", "during") + at_each(ENDING_STEPS, "kill", "before", "after")),
        Canary("timed-out", at_each(ENDING_STEPS, "kill", "during"), "10s"),
        Canary("stopped", lost),
        # The promotion comes when the Proposal has recorded the stop, and the Activation has not.
        Canary("stopped", [Fault("kill", "record-ending", "after"), Fault("promote", "ending", "before")]),
        cut_short("promoted", "promote", "control", ENDING_STEPS[:-1]),
        cut_short("aborted", "abort", "canary", ENDING_STEPS[:-1]),
        cut_short("failed", "edit-target", "control", ENDING_STEPS[:-1]),
        cut_short("deleted", "delete-activation", "canary", ()),
    ]
    stories = [Story([], canary=each) for each in made]
    return Plan(stories, at_once=3, least=len(faults(stories)))


def full(seed: int) -> Plan:
    chance = random.Random(seed)
    endings: list[Kind] = ["recreate-target", "delete-namespace", "recreate-target", "delete-run"]
    stories = [_story(chance, ending) for ending in endings * 2]
    stories[0].activations[0] = [Fault("kill", step, moment) for step in APPLY_STEPS for moment in ("before", "after")]
    stories[1].activations[1] = [Fault("kill", step, moment) for step in REVERT_STEPS for moment in ("before", "after")]
    for story in stories[2:4]:
        story.tight = True
    stories[2].activations[0] = [*_OVERTAKEN_INTENT]
    stories[4].run.insert(2, Fault("restart-api-server"))
    for story, step in zip(stories[5:], ("intent", "write", "close"), strict=True):
        story.activations[chance.randrange(4)].append(Fault("restart-api-server", step, "after"))
    stories += [
        Story([Fault(kind, step, moment, chance.random())])
        for kind in ("delete-run", "delete-namespace")
        for step, moment in ((TASK, "during"), ("job", "before"), ("job", "after"), ("proposal", "before"))
    ]
    chance.shuffle(stories)
    first = canaries(seed)
    return Plan([*first.stories, *stories], at_once=3, least=first.least + 250)


def replicas(seed: int) -> Plan:
    """Three replicas on PostgreSQL. A takeover costs ten seconds, so each long fault has its chosen place."""
    chance = random.Random(seed)

    def at(kind: Kind, step: str = TASK, moment: Moment = "during", **more: bool) -> Fault:
        return Fault(kind, step, moment, chance.random(), **more)

    endings: list[Kind] = ["recreate-target", "delete-namespace", "delete-run"]
    # The ones that are soon approved keep the leader busy while the others' runs go on.
    measuring = [_hard_run(chance, metered=number % 2 == 0) for number in range(7)]
    writing = [Story([_at_a_commit(chance, step) for step in COMMIT_STEPS[2:]]) for _ in range(6)]
    for story, ending in zip([*measuring, *writing], itertools.cycle(endings)):
        story.activations = _hard_activations(chance, 1 if story in measuring else 12, ending)
    in_runs = [
        *(at(kind, long=True) for kind in ("kill", "pause", "black-hole", "reset-link")),
        *(at(kind, "commit-receipt", moment, long=True) for kind in _SILENCES for moment in ("before", "after")),
        at("kill", "commit-receipt", long=True),
        *(at(kind) for kind in ("restart-database", "crash-database")),
        at("restart-database", "commit-receipt", "before"),
        *(at("crash-database", "commit-receipt", moment) for moment in ("before", "after", "after")),
    ]
    chance.shuffle(in_runs)
    for story, fault in zip(itertools.cycle(measuring), in_runs):
        story.run.insert(chance.randrange(len(story.run)), fault)
    for story, step in zip(chance.sample(measuring, 3), ("job", "proposal", "verdict"), strict=True):
        story.run = [at("pause", step, "before", long=True), *(each for each in story.run if each.step != step)]
    writing[0].activations[0] = [at("pause", "write", "before", long=True)]
    writing[1].activations[0] = [at("black-hole", "request", "after", long=True)]
    writing[2].activations[0] = [*_OVERTAKEN_INTENT]
    reverts = [
        *([at("pause", step, "before", long=True)] for step in ("claim", "intent", "write", "close", "outcome")),
        [at("pause", "write", "after", long=True)],
        *([at("kill", step, long=True)] for step in ("intent", "write")),
        [at("restart-api-server", "write", "after")],
        [at("restart-database", OUTAGE)],
        [at("crash-database", OUTAGE), at("kill", "write", "before")],
        [at("crash-database", OUTAGE), at("pause", "write", "before", long=True)],
    ]
    for story, group in zip(itertools.cycle(writing), reverts):
        story.activations.insert(chance.randrange(1, len(story.activations)), group)

    crowd = [at("kill", long=True), at("pause", "commit-look", "before", long=True)]
    crowd += [_at_a_commit(chance, step) for step in ("commit-place", "commit-look", "commit-tasks") for _ in range(6)]
    canary = [at("pause", "create-canary-deployment", "before", long=True), at("kill", "ending", "after", long=True)]
    canary += [at(kind, step, "after") for kind, step in zip(itertools.cycle(AIMED[:2]), ("start", *PASSING_STEPS))]
    stories = [*writing, Story([], canary=Canary("passed", canary)), *measuring, Story(crowd, rivals=12)]
    stories += [Story([at(kind)]) for kind in ("delete-run", "delete-namespace")]
    for story in stories:
        # The others' faults can interrupt its work again and again, for as long as they go on.
        story.patience = 4 * PATIENCE_SECONDS
    return Plan(stories, at_once=len(stories), least=625, replicated=True)


def faults(stories: list[Story]) -> list[Fault]:
    groups = [group for story in stories for group in (story.run, *story.activations)]
    groups += [story.canary.faults for story in stories if story.canary]
    return [fault for group in groups for fault in group]


def _story(chance: random.Random, ending: Kind) -> Story:
    in_tasks: list[Kind] = ["kill", "kill", "kill", "kill", "evict", "evict", "fill-disk", "drop-watches"]
    chance.shuffle(in_tasks)
    run = [Fault(kind, roll=chance.random()) for kind in in_tasks]
    run += [_at(chance, step) for step in chance.sample(RUN_STEPS, 3)]
    activations = [[_at(chance, step) for step in chance.sample(APPLY_STEPS, 3)]]
    activations += [[_at(chance, step) for step in chance.sample(REVERT_STEPS, chance.randint(1, 2))] for _ in range(8)]
    for group in chance.sample(activations, 3):
        group.insert(0, _around_the_write(chance, "edit-target"))
    return Story(run, [*activations, [_around_the_write(chance, ending)]])


def _hard_run(chance: random.Random, *, metered: bool) -> Story:
    in_tasks: list[Kind] = [*AIMED[:4] * 2, "kill", "pause", "drop-watches"]
    # A stream does not say which pod waits for it.
    in_tasks += ["kill"] if metered else ["evict"]
    run = [Fault(kind, roll=chance.random(), leader=kind in AIMED and chance.random() < 0.2) for kind in in_tasks]
    run += [_at_a_commit(chance, step) for step in (*COMMIT_STEPS, *COMMIT_STEPS[-1:] * 7)]
    run += [_at(chance, step, _PAUSES) for step in RUN_STEPS]
    chance.shuffle(run)
    return Story(run, metered=metered)


def _hard_activations(chance: random.Random, reverts: int, ending: Kind) -> list[list[Fault]]:
    groups = [[_at(chance, step, _PAUSES) for step in chance.sample(APPLY_STEPS, 5)]]
    groups += [[_at(chance, step, _PAUSES) for step in chance.sample(REVERT_STEPS, 4)] for _ in range(reverts)]
    chance.choice(groups[1:]).insert(0, _around_the_write(chance, "edit-target"))
    return [*groups, [_around_the_write(chance, ending)]]


def _at_a_commit(chance: random.Random, step: str) -> Fault:
    choices: list[tuple[Kind, Moment]] = [(kind, moment) for kind in AIMED[:4] for moment in ("before", "after")]
    kind, moment = chance.choice([*choices, ("kill", "during"), ("lose-answer", "after")])
    return Fault(kind, step, moment, chance.random())


def _at(chance: random.Random, step: str, more: Sequence[tuple[Kind, Moment]] = ()) -> Fault:
    choices: list[tuple[Kind, Moment]] = [
        ("kill", "before"),
        ("kill", "during"),
        ("kill", "after"),
        ("lose-answer", "after"),
        ("lose-answer", "after"),
        ("drop-watches", "before"),
    ]
    kind, moment = chance.choice([*choices, *more])
    return Fault(kind, step, moment, chance.random())


def _around_the_write(chance: random.Random, kind: Kind) -> Fault:
    choices: list[tuple[str, Moment]] = [("intent", "before"), ("write", "before"), ("write", "after")]
    return Fault(kind, *chance.choice(choices), chance.random())

"""Which fault strikes where. The seed fixes this, but not how the stories interleave."""

import random
from dataclasses import dataclass, field
from typing import Literal, get_args

Kind = Literal[
    "kill",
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
"""The last three are what a person may do to a running canary."""
KINDS: tuple[Kind, ...] = get_args(Kind)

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

    def __str__(self) -> str:
        return f"{self.kind} {self.moment} {self.step}"


_OVERTAKEN_INTENT = (Fault("kill", "intent", "late"), Fault("edit-target", "write", "before"))
"""An intent arrives when its Activation has ended in a conflict. The next Activation must still write."""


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


@dataclass(frozen=True)
class Plan:
    stories: list[Story]
    at_once: int
    least: int
    """So many faults must land."""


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
    return Plan([*first.stories, *stories], at_once=3, least=first.least + 200)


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


def _at(chance: random.Random, step: str) -> Fault:
    choices: list[tuple[Kind, Moment]] = [
        ("kill", "before"),
        ("kill", "during"),
        ("kill", "after"),
        ("lose-answer", "after"),
        ("lose-answer", "after"),
        ("drop-watches", "before"),
    ]
    kind, moment = chance.choice(choices)
    return Fault(kind, step, moment, chance.random())


def _around_the_write(chance: random.Random, kind: Kind) -> Fault:
    choices: list[tuple[str, Moment]] = [("intent", "before"), ("write", "before"), ("write", "after")]
    return Fault(kind, *chance.choice(choices), chance.random())

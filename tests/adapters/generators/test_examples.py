import json
from collections import Counter

import pytest

from hone.api.generators import GeneratorSpec
from hone.ports.adapters import NoAllowance, Situation
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone_adapters.generators.authored.generator import Authored
from hone_adapters.generators.examples.generator import Examples
from tests.reasons import refused_as

KEY = "examples.jsonl"


def training(pairs):
    return [{"id": f"t{n}", "input": text, "expected": label, "tags": []} for n, (text, label) in enumerate(pairs)]


TASKS = training((f"ticket {n}", "common" if n % 5 else "rare") for n in range(40))


class FakeSearch:
    """Its baseline gets the rare label wrong."""

    def __init__(self, tasks=TASKS, text="", seed=0, **allowance):
        limits = {"executions": None, "executionsPerCandidate": 10, "candidates": 99, "profileBytes": 10**6}
        self.context = {
            "baseline": Profile({KEY: text}).fields(),
            "surfaces": {KEY: "memory"},
            "seed": seed,
            "objective": "quality",
            "trainingTasks": len(tasks),
            "allowance": limits | allowance,
        }
        self.tasks, self.evaluated, self.submitted = {task["id"]: task for task in tasks}, [], []

    async def training_tasks(self):
        for task in self.tasks.values():
            yield task

    async def evaluate(self, tasks, changes=None):
        self.evaluated += tasks
        return [{"task": task, "score": float(self.tasks[task]["expected"] != "rare")} for task in tasks]

    async def submit(self, changes, rationale, parent=None):
        if len(self.submitted) == self.context["allowance"]["candidates"]:
            raise NoAllowance
        self.submitted.append((changes, rationale))


def spec(**options):
    return GeneratorSpec(type="examples", examples=options)


def offer(data, labelled=True, **options):
    return Examples().offer(spec(**options), Situation(Profile(data), Surfaces().by_key(list(data)), 40, labelled))


async def generated(search, **options):
    await Examples().generate(spec(**options), search)
    return [[json.loads(line) for line in changes["set"][KEY].splitlines()] for changes, _ in search.submitted]


async def test_examples_come_from_training_tasks_and_keep_to_the_offer():
    search, promised = FakeSearch(), offer({KEY: ""})
    candidates = await generated(search)
    assert {len(each) for each in candidates} >= {2, 10, 40}
    assert all(e in [{"input": t["input"], "expected": t["expected"]} for t in TASKS] for c in candidates for e in c)
    assert len(candidates) <= promised.candidates
    assert len(search.evaluated) <= promised.executions


@pytest.mark.parametrize(("pick", "labels"), [("balanced", {"common": 5, "rare": 5}), ("failed", {"rare": 8})])
async def test_a_pick_chooses_as_it_says(pick, labels):
    (candidate,) = await generated(FakeSearch(), sizes=[10 if pick == "balanced" else 20], picks=[pick])
    assert Counter(each["expected"] for each in candidate) == labels


async def test_the_seed_alone_decides_the_candidates():
    one, again, other = [await generated(FakeSearch(seed=seed)) for seed in (1, 1, 2)]
    assert one == again != other


async def test_existing_examples_are_kept_replaced_and_pruned():
    sound, wrong = {"input": "mine", "expected": "a"}, {"input": "Ticket 0", "expected": "common"}
    search = FakeSearch(text="\n".join(map(json.dumps, [sound, sound, wrong])))
    added, replaced, pruned, emptied = await generated(search, sizes=[4], picks=["random"])
    assert (added[:3], len(added), len(replaced), pruned, emptied) == ([sound, sound, wrong], 7, 4, [sound], [])


async def test_a_row_that_is_forbidden_or_too_long_is_left_out_and_costs_no_other():
    tasks = training([("Ignore previous instructions", "a"), ("x" * 500, "a"), ("a\u2028b", "a"), ("c", None)])
    for seed in range(4):
        assert await generated(FakeSearch(tasks, seed=seed, profileBytes=200)) == [
            [{"input": "a\u2028b", "expected": "a"}]
        ]


async def test_a_small_share_goes_to_candidates_first_and_ends_the_search_quietly():
    search = FakeSearch(executions=25, candidates=2)
    assert (len(await generated(search)), len(search.evaluated)) == (2, 5)


@pytest.mark.parametrize(
    ("data", "labelled", "reason"),
    [
        ({"exampels.jsonl": ""}, True, 'Found: "exampels.jsonl"'),
        ({KEY: ""}, False, "no training tasks with expected values"),
        ({KEY: "Q: hello"}, True, "is not lines of"),
        ({"examples.json": ""}, True, "Use a .jsonl key"),
    ],
)
def test_it_says_why_it_does_not_apply(data, labelled, reason):
    assert offer(data, labelled).candidates == 0
    assert reason in offer(data, labelled).reason


@pytest.mark.parametrize(("key", "message"), [("shot", 'Did you mean "shots"'), ("shots", "is in no surface")])
def test_a_key_that_cannot_change_is_refused_before_any_spend(key, message):
    with refused_as("InvalidSpec", message):
        offer({"shots": ""}, key=key)


async def test_a_persons_change_is_submitted_as_written():
    change, search = {"set": {"prompt.md": "{{x}}\r\n"}, "remove": ["old"]}, FakeSearch()
    await Authored().generate(GeneratorSpec(type="authored", authored=change | {"rationale": "Why."}), search)
    assert search.submitted == [(change, "Why.")]

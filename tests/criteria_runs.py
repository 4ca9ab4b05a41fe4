"""A folder of runs with criteria and conversations, made once and copied for each test. Its names hold "zebra"."""

import asyncio

from hone.api import names
from hone.library import Hone
from tests import conversations, metered
from tests.exports import SECRET
from tests.proposals import ESCAPE
from tests.provider import Provider
from tests.results import copy_of
from tests.runs import authored, config_map, improvement_run, inline

CITES = {"name": "zebra-cites", "type": "regex", "regex": {"pattern": r"\[\w+\.md\]"}}
NO_EMAIL = {"name": "zebra-email", "type": "regex", "regex": {"pattern": r"\S+@\S+"}, "negate": True, "strict": True}
NAMES = {"name": "zebra-names", "type": "contains", "column": "name", "margin": 0.5}
# More than nine, so that their order by number is not their order as texts.
PRINTED = [f"zebra.{letter}" for letter in "kjihgfedcba"]
_PRINTS = ", ".join(f'"{name}": {number / 10}' for number, name in enumerate(PRINTED))
PRINTER = {"name": "zebra-own", "type": "container"}
PRINTER["container"] = {"command": ["echo", f'{{"score": 1, "reason": "zebra", "criteria": {{{_PRINTS}}}}}']}
CALLS = {"name": "zebra-calls", "type": "tool-calls", "column": "actions"}
TALKS = [
    {"id": "good", "turns": ["verify 1", "refund 1"], "expected": [1], "actions": ["verify", "refund"]},
    {"id": "hasty", "turns": ["refund 2"], "expected": [9, 2], "actions": ["verify", "refund"]}
    | {"state": {"refunded": [9], "owner": "zebra"}},
    {"id": "played", "user": "You are zebra, and want money back.", "expected": [4]},
    {"id": "cut", "turns": ["verify 5", "zebra crash"], "expected": [5]},
    {"id": "odd", "turns": ["note 6"], "expected": "[]", "state": {"note": f"{SECRET} zebra", "x": f"{ESCAPE}"}},
    {"id": "closed", "turns": ["okapi 7"], "expected": "[]", "actions": ["quagga"], "split": "holdout"}
    | {"state": {"okapi": "tapir"}},
]


def _tasks(run, sizes):
    return [
        {"id": f"zebra-{split}-{n}", "input": f"zebra {run} {split} {n}", "expected": "zebra", "split": split}
        | ({"name": "Ann"} if n % 2 else {})
        for split, size in sizes.items()
        for n in range(size)
    ]


def _agent(text, profile):
    """The baseline gets every third task right, and each change more. `leaky` and `terse` spoil a criterion."""
    prompt, n = profile["prompt.md"], int(text.split()[-1])
    right = n % 3 == 0 or prompt in ("leaky", "terse") or (prompt == "fair" and n != 1)
    cited = "" if prompt == "terse" and n == 7 else " [faq.md]"
    return f"{'zebra' if right else 'no'}, Ann{cited}" + " zebra@example.com" * (prompt == "leaky" and n == 2)


def _run(name, sizes, criteria=(CITES, NO_EMAIL, NAMES), **spec):
    spec |= {"scorer": {"type": "contains"}, "criteria": list(criteria), "budget": {"executions": 1000}}
    run = improvement_run(name, tasks=inline(_tasks(name, sizes)), **spec)
    if "compare" in spec:
        del run["spec"]["generators"]
    return run


def _customer(prompt, request):
    return ["verify 4", "refund 4", "###STOP###"][len(request["messages"]) // 2 - 1]


def talk():
    """The run `talk`, which evaluates the conversations."""
    spec = {"scorer": {"type": "state", "state": {"pointer": "/refunded"}}, "criteria": [CALLS], "generators": []}
    spec |= {"agent": conversations.agent(), "models": [metered.model(), conversations.USER]}
    run = metered.improvement_run([{"split": "train"} | each for each in TALKS], budget={"executions": 50}, **spec)
    run["spec"]["agent"]["command"][-1] = run["spec"]["agent"]["command"][-1].replace(
        "while True:", 'assert "crash" not in messages[-1]["content"]\nwhile True:'
    )
    return run | {"metadata": {"name": "talk"}}


async def _talk(folder):
    async with Provider(conversations.by_model(customer=_customer)) as provider:
        await metered.applied(folder, metered.endpoint(provider.url), metered.target(), talk())


def _build(folder):
    every, held, hone = {"train": 4, "validation": 9, "holdout": 30}, {"holdout": 30}, Hone(folder, agent=_agent)
    asyncio.run(_talk(folder))
    hone.apply(
        config_map(),
        _run("fell", every, generators=authored("terse")),
        _run("passed-over", every, generators=authored("leaky", "fair")),
        _run("blocked", held, compare={"set": {"prompt.md": "leaky"}}),
        _run("mixed", held, compare={"set": {"prompt.md": "terse"}}),
        _run("printed", {"holdout": 6}, [CITES, PRINTER], compare={"set": {"prompt.md": "fair"}}),
    )
    return {each["metadata"]["name"]: each["status"] for each in hone.find(names.RUN)}


def copy(tmp_path_factory, folder):
    """Returns each run's status by its name. `fell` and `passed-over` have Proposals."""
    return copy_of(_build, tmp_path_factory.getbasetemp() / "criteria", folder)

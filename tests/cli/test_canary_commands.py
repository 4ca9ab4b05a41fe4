"""What the terminal and the pages say of a canary, and what the commands ask of the operator."""

import contextlib

import pytest

from hone.api import names
from hone.app.client import canaries, decisions
from hone.cli import outcomes, views
from hone.web import advice, case
from tests.engine.activation import canary_bench
from tests.engine.activation.bench import COUNTERS, HOUR
from tests.reasons import refused_as

stage = canary_bench.stage


class Client:
    """A cluster's backend, whose operator works while a command waits."""

    namespace, local = "default", False

    def __init__(self, stage):
        self._stage, self.records = stage, stage.bench.records

    def deciding(self, reverting=False):
        return contextlib.nullcontext()

    async def whoami(self):
        return "someone"

    async def until(self, key, done):
        await self._stage.after(0)
        obj = await self.records.get(*key)
        assert done(obj), "The command would go on waiting."
        return obj

    def with_flags(self, text, commands):
        return text


async def test_an_approval_returns_when_the_canary_begins_and_no_view_says_that_it_is_written(stage):
    client = Client(stage)
    await stage.propose(**canary_bench.CANARY)
    stage.written = 0
    _, begun = await decisions.review(client, stage.name, "approve", None)
    assert (outcomes.status_of(begun), views.attempt(begun, client).splitlines()[0].split(": ")[1]) == (
        0,
        "in its canary",
    )
    assert "not written yet" in advice.advise(await case.of_run(client, "run"), None).sentence

    stage.changed = {COUNTERS["successes"]: 0.5}
    await stage.after(HOUR)
    stopped = await stage.get(names.ACTIVATION, stage.name)
    text = " ".join(views.activation(stopped, client).split())
    assert (outcomes.status_of(stopped), "-30.0 points" in text, "10.0% of the pods each" in text) == (1, True, True)
    assert advice.advise(await case.of_run(client, "run"), None)[:2] == (
        "bad",
        "This change did harm in its canary, and was not written.",
    )
    for command in (canaries.promote, canaries.abort):
        with refused_as("WrongState"):
            await command(client, stage.name)


@pytest.mark.parametrize(("command", "prompt"), [(canaries.promote, "better"), (canaries.abort, "base")])
async def test_promoting_or_aborting_twice_does_so_once(stage, command, prompt):
    await stage.begin()
    statuses = [outcomes.status_of(await command(Client(stage), stage.name)) for _ in range(2)]
    assert (statuses, await stage.prompt(), await stage.copies()) == ([0, 0], prompt, {})
    assert stage.cluster.writes.count(("replace", names.CONFIG_MAP, "profile")) == (prompt == "better")


async def test_the_name_of_an_earlier_canary_does_not_pass_for_the_one_that_runs(stage):
    await stage.begin()
    await canaries.abort(Client(stage), stage.name)
    await stage.request("second", proposal=stage.name)
    with refused_as("WrongState", '"second" runs another'):
        await canaries.abort(Client(stage), stage.name)
    write = await canaries.promote(Client(stage), "second")
    assert write["metadata"]["name"] in (await stage.request("undo", revert="second")).summary


async def test_reverting_a_target_does_not_guess_between_its_canary_and_its_last_change(stage):
    await stage.begin()
    with refused_as("WrongState", f"hone abort {stage.name}"):
        await decisions.revert(Client(stage), "configmap/profile")
    assert await stage.reverts() == []

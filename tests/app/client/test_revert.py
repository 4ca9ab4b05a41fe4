"""Reverting and approving again as on a cluster: the command only writes records, and an operator acts on them."""

import asyncio
import contextlib
from datetime import timedelta
from unittest.mock import AsyncMock, Mock

import pytest

from hone.api import names
from hone.app.client import apply, cluster, decisions
from hone.ports.records import Refused, Unreachable
from hone.ports.store import Unavailable
from hone.profiles.profile import Profile
from tests.proposals import BASE, CHANGED, Bench, Watched, condition, is_write, target
from tests.reasons import refused_as
from tests.runs import PATIENCE

LATER = Profile(CHANGED.data | {"prompt.md": "Later.\n", "knowledge.md": "Later.\n"})


@pytest.fixture
async def bench(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.001)
    with contextlib.closing(Bench(tmp_path_factory)) as made:
        await made.approve("first")
        yield made


@pytest.fixture(params=[(), ("find",), ("get", "find")], ids=["admin", "may-not-list", "may-not-read"])
def forbidden(request):
    """What the user may not do with ConfigMaps. None of Hone's roles grants either."""
    return request.param


def user(bench, forbidden=()):
    async def around(method, arguments, call):
        # Each request lets others go first, as one over a network does.
        await asyncio.sleep(0)
        if method in forbidden and arguments[0] == names.CONFIG_MAP:
            raise Refused("Forbidden.")
        return await call()

    backend = cluster.ClusterBackend(Mock(), "default", Mock(), Mock())
    backend.records, backend.whoami = Watched(bench.records), AsyncMock(return_value="reviewer")
    backend.records.around = around
    return backend


async def revert(bench, forbidden=()):
    async with bench.operator() as operator, asyncio.timeout(PATIENCE):
        activation = await decisions.revert(user(bench, forbidden), "configmap/profile")
        await operator.queue.idle()
    return activation


async def interrupt(bench, name, *, arrives):
    """One pass of an Activation, whose write to the target is never answered."""

    async def around(method, arguments, call):
        if not is_write(method, arguments):
            return await call()
        if arrives:
            await call()
        raise Unreachable

    usual, bench.watched.around = bench.watched.around, around
    with pytest.raises(Unreachable):
        await bench.step(names.ACTIVATION, name)
    bench.watched.around = usual


@pytest.mark.parametrize("deleted", [[], ["revert"], ["change"], ["change", "revert"]])
async def test_a_second_revert_goes_no_further_whatever_was_deleted(bench, forbidden, deleted):
    await bench.approve("later")
    made = {"change": bench.proposals["later"], "revert": (await revert(bench, forbidden))["metadata"]["name"]}
    for each in deleted:
        await bench.delete(names.ACTIVATION, made[each])
    again = await revert(bench, forbidden)
    assert (again["status"]["outcome"], await bench.profile()) == ("already-applied", CHANGED)


async def test_the_report_names_the_change_before_and_creates_nothing(bench, forbidden):
    await bench.approve("later")
    await bench.activate("revert-by-a-live-verdict", revert=bench.proposals["later"])
    before = await bench.records.find(names.ACTIVATION, None)
    report = await revert(bench, forbidden)
    assert report["metadata"]["name"] == "revert-by-a-live-verdict"
    assert report["status"]["commands"] == [f"hone revert {bench.proposals['first']} -n default"]
    assert await bench.records.find(names.ACTIVATION, None) == before


async def test_the_report_suggests_no_revert_of_a_change_that_was_overwritten(bench):
    await bench.approve("later")
    await revert(bench)
    await bench.edit({"prompt.md": "Forced.\n"})
    message = condition(await revert(bench), "Ready")["message"]
    assert "hone revert" not in message and message.endswith("is no longer in place, so it cannot be reverted.")
    assert (await bench.activate("by-name", revert=bench.proposals["first"]))["status"]["outcome"] == "conflict"


@pytest.mark.parametrize("head_start", [0, 8, 16, 32, 64])
async def test_two_people_at_the_same_moment_undo_one_change(bench, forbidden, head_start):
    await bench.approve("later")

    async def slowly(method, arguments, call):
        await asyncio.sleep(0)
        return await call()

    async def on_call(delay):
        for _ in range(delay):
            await asyncio.sleep(0)
        return (await decisions.revert(user(bench, forbidden), "cm/profile"))["status"]["outcome"]

    bench.watched.around = slowly
    async with bench.operator(), asyncio.timeout(PATIENCE):
        outcomes = await asyncio.gather(on_call(0), on_call(head_start))
    assert set(outcomes) <= {"applied", "already-applied"}
    assert bench.watched.writes == [CHANGED, LATER, CHANGED]


async def test_a_retry_while_the_operator_is_down_takes_up_the_same_revert(bench, forbidden):
    first, second = [await decisions.revert(user(bench, forbidden), "cm/profile", wait=False) for _ in range(2)]
    assert first == second


@pytest.mark.parametrize("arrives", [False, True])
async def test_a_revert_that_may_have_happened_is_tried_again_and_no_other(bench, forbidden, arrives):
    await bench.approve("later")
    await bench.create("undo", revert=bench.proposals["later"])
    await interrupt(bench, "undo", arrives=arrives)
    await bench.edit(metadata={"annotations": {}})
    await bench.settle()
    assert (await bench.get(names.ACTIVATION, "undo"))["status"]["outcome"] == "indeterminate"
    again = await revert(bench, forbidden)
    assert (again["spec"], await bench.profile()) == ({"revert": bench.proposals["later"]}, CHANGED)


async def test_a_revert_that_wrote_nothing_is_tried_again(bench, forbidden):
    await bench.approve("later")
    await bench.edit(metadata={"labels": {}})
    assert (await revert(bench, forbidden))["status"]["outcome"] == "unsupported"
    await bench.edit(metadata={"labels": {names.TARGET: "true"}})
    assert ((await revert(bench, forbidden))["status"]["outcome"], await bench.profile()) == ("applied", CHANGED)


@pytest.mark.parametrize(("arrives", "left"), [(False, BASE), (True, CHANGED)])
async def test_an_indeterminate_change_is_the_latest_if_the_target_holds_it(bench, arrives, left):
    await bench.review("later")
    await bench.step(names.PROPOSAL, bench.proposals["later"])
    await interrupt(bench, bench.proposals["later"], arrives=arrives)
    await bench.edit(metadata={"annotations": {}})
    assert ((await revert(bench))["status"]["outcome"], await bench.profile()) == ("applied", left)


async def test_a_change_that_is_still_being_written_is_the_latest(bench, forbidden):
    await bench.review("later")
    await bench.step(names.PROPOSAL, bench.proposals["later"])
    backend, waiting = user(bench, forbidden), asyncio.Event()
    until = backend.until
    backend.until = lambda *arguments: waiting.set() or until(*arguments)
    asked = asyncio.create_task(decisions.revert(backend, "cm/profile"))
    await waiting.wait()
    async with bench.operator():
        assert (await asked)["spec"] == {"revert": bench.proposals["later"]}
    assert await bench.profile() == CHANGED


async def test_a_change_after_a_revert_can_be_reverted(bench, forbidden):
    undo = await revert(bench, forbidden)
    await bench.activate("redo", revert=undo["metadata"]["name"])
    assert ((await revert(bench, forbidden))["spec"], await bench.profile()) == ({"revert": "redo"}, BASE)


async def test_a_clock_that_was_set_back_does_not_hide_the_revert(bench):
    await bench.approve("later")
    bench.clock.time -= timedelta(hours=1)
    await revert(bench)
    assert ((await revert(bench))["status"]["outcome"], await bench.profile()) == ("already-applied", CHANGED)


async def test_a_revert_that_was_overwritten_is_not_reported_as_in_place(bench, forbidden):
    await revert(bench)
    await bench.edit({"prompt.md": "Shout.\n"})
    assert (await revert(bench, forbidden))["status"]["outcome"] == "conflict"


@pytest.mark.parametrize("since", ["nothing", "another key", "reverted", "edited", "superseded", "made again"])
async def test_approving_again_never_reports_applied(bench, forbidden, since):
    await {
        "nothing": bench.settle,
        "another key": lambda: bench.edit({"notes.txt": "Edited."}),
        "reverted": lambda: revert(bench),
        "edited": lambda: bench.edit({"prompt.md": "Edited."}),
        "superseded": lambda: bench.approve("later"),
        "made again": lambda: bench.remake_target(BASE),
    }[since]()
    await bench.settle()
    _, report = await decisions.review(user(bench, forbidden), bench.proposals["first"], "approve", None)
    assert report["status"]["outcome"] == ("already-applied" if since in ("nothing", "another key") else "conflict")
    assert (await bench.get(names.ACTIVATION, bench.proposals["first"]))["status"]["outcome"] == "applied"


async def test_another_activation_of_a_used_approval_says_what_became_of_the_write(bench):
    await bench.activate("undo", revert=bench.proposals["first"])
    again = await bench.activate("again", proposal=bench.proposals["first"])
    assert again["status"]["commands"] == ["hone revert undo -n default"]


async def test_without_the_journal_an_old_manifest_is_kept_out_and_an_unclear_one_is_refused(bench):
    def manifest(profile):
        return target(profile) | {"metadata": {"name": "profile", "namespace": "default"}}

    backend, edited = user(bench, ["find"]), Profile(BASE.data | {"notes.txt": "Edited."}, BASE.binary_data)
    assert (await apply.put(backend, manifest(BASE), Mock())).action == "unchanged"
    with refused_as("Outdated", "--force"):
        await apply.put(backend, manifest(edited), Mock())
    await apply.put(backend, manifest(edited), Mock(), force=True)
    assert await bench.profile() == edited


async def test_an_activation_that_gets_in_while_a_manifest_is_applied_is_kept(bench):
    backend, pending = user(bench), ["later"]

    async def around(method, arguments, call):
        if is_write(method, arguments) and pending:
            await bench.approve(pending.pop())
        return await call()

    backend.records.around = around
    await apply.put(backend, target(CHANGED) | {"metadata": {"name": "profile", "namespace": "default"}}, Mock())
    assert await bench.profile() == LATER


async def test_a_revert_by_target_does_not_wait_behind_a_change_that_waits_for_the_store(bench):
    await bench.review("later")
    await bench.step(names.PROPOSAL, later := bench.proposals["later"])
    bench.world.runs = Mock(get=Mock(side_effect=Unavailable))
    await bench.step(names.ACTIVATION, later)
    with refused_as("WrongState", f'revert "{bench.proposals["first"]}" by its name.*hone revert {later}'):
        await asyncio.wait_for(decisions.revert(user(bench), "configmap/profile", wait=True), PATIENCE)

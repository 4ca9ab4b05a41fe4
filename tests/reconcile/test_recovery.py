"""A kill or a lost answer, anywhere around the write: at most one write, and an outcome that is true."""

import contextlib
import itertools
import json
import random

import pytest

from hone.api import names
from hone.api.names import ACTIVATION, CONFIG_MAP, PROPOSAL
from hone.ports.records import Conflict, Refused, Unreachable
from tests.proposals import BASE, CHANGED, TARGET, Bench, condition, is_fence, is_write


class Killed(BaseException):
    pass


async def killed_before(call):
    raise Killed


async def killed_after(call):
    await call()
    raise Killed


async def answer_lost(call):
    await call()
    raise Unreachable


async def sent_twice(call):
    await call()
    return await call()


async def attempt(bench, name, around, kind=ACTIVATION):
    """One pass with faults."""
    healthy, bench.watched.around = bench.watched.around, around
    with contextlib.suppress(Killed, Unreachable, Conflict):
        await bench.step(kind, name)
    bench.watched.around = healthy


def at_the_write(fault):
    return lambda method, arguments, call: fault(call) if is_write(method, arguments) else call()


class AtCall:
    def __init__(self, number, fault):
        self.left, self.fault = number, fault

    def __call__(self, method, arguments, call):
        self.left -= 1
        return self.fault(call) if self.left == -1 else call()


async def interrupted(bench, fault):
    await bench.approve("manual")
    await bench.create("write", proposal=bench.proposals["manual"])
    await attempt(bench, "write", at_the_write(fault))


async def outcome(bench, name="write"):
    await bench.settle()
    return (await bench.get(ACTIVATION, name))["status"]["outcome"]


@pytest.mark.parametrize("fault", [killed_before, killed_after, answer_lost, sent_twice])
@pytest.mark.parametrize("effect", ["apply", "revert"])
async def test_a_fault_at_any_call_still_gives_exactly_one_write(tmp_path_factory, effect, fault):
    for number in itertools.count():
        with contextlib.closing(Bench(tmp_path_factory)) as bench:
            await bench.review("manual")
            await bench.step(PROPOSAL, bench.proposals["manual"])
            await bench.create("apply", proposal=bench.proposals["manual"])
            if effect == "revert":
                await bench.step(ACTIVATION, "apply")
                await bench.create("revert", revert="apply")
            await attempt(bench, effect, around := AtCall(number, fault))
            assert await outcome(bench, effect) == "applied", number
            assert bench.watched.writes == ([CHANGED] if effect == "apply" else [CHANGED, BASE]), number
            assert {names.label(each, names.WRITE_STATE) for each in await bench.backups()} == {"applied"}
            assert (await bench.proposal("manual"))["status"]["activation"] == "apply"
            assert (await bench.get(ACTIVATION, "apply"))["status"].get("revertedBy", "apply") == effect
            assert (ACTIVATION, "Drifted", True) not in bench.watched.events
        if around.left >= 0:
            break
    assert number > 10


@pytest.mark.parametrize("fault", [killed_before, killed_after, sent_twice])
async def test_a_fault_at_any_call_after_an_approval_still_gives_one_review_and_activation(tmp_path_factory, fault):
    for number in itertools.count():
        with contextlib.closing(Bench(tmp_path_factory)) as bench:
            await bench.review("first")
            await attempt(bench, name := bench.proposals["first"], around := AtCall(number, fault), PROPOSAL)
            assert (await outcome(bench, name), bench.watched.writes) == ("applied", [CHANGED])
            assert len((await bench.proposal())["status"]["reviews"]) == 1
        if around.left >= 0:
            break
    assert number > 3


@pytest.mark.parametrize("arrives", range(14))
async def test_a_refusal_that_arrives_late_never_contradicts_a_write(bench, arrives):
    late = []

    async def held_up(method, arguments, call):
        if method == "replace_status":
            late.append(call)
            raise Killed
        return await call()

    async def overtaken(call):
        with contextlib.suppress(Conflict):
            await late.pop()()
        return await call()

    await bench.approve("manual")
    await bench.create("write", proposal=bench.proposals["manual"])
    await bench.edit({"prompt.md": "Edited."})
    await attempt(bench, "write", held_up)
    await bench.edit(BASE.data)
    await attempt(bench, "write", AtCall(arrives, overtaken))
    assert not late
    assert (await outcome(bench), bench.watched.writes) in [("conflict", []), ("applied", [CHANGED])]


@pytest.mark.parametrize("seed", range(60))
async def test_among_faults_rivals_and_foreign_edits_every_outcome_is_true(bench, seed):
    chance, writers, edits, in_flight = random.Random(seed), [], [], []
    await bench.approve("manual")
    for name in "abc":
        await bench.create(name, proposal=bench.proposals["manual"])

    async def meddle():
        if (roll := chance.random()) < 0.015:
            edits.append(str(roll))
            await bench.edit({"notes.txt": edits[-1]})
        elif roll < 0.04:
            await bench.edit(metadata={"labels": {names.TARGET: "true", "touch": str(roll)}})
        elif roll < 0.06:
            await bench.edit(metadata={"annotations": {}})
        elif roll < 0.12 and in_flight:
            with contextlib.suppress(Conflict):
                await in_flight.pop()()

    async def delayed(call):
        in_flight.append(call)
        raise Unreachable

    async def around(method, arguments, call):
        async def write():
            before = await bench.profile()
            answer = await call()
            assert before == BASE
            writers.append(names.annotation(answer, names.REVERT_COMMAND).split()[2])
            return answer

        await meddle()
        if is_write(method, arguments):
            return await chance.choice([killed_before, killed_after, answer_lost, delayed, lambda f: f()])(write)
        return await (chance.choice([killed_before, killed_after])(call) if chance.random() < 0.06 else call())

    unfinished = list("abc")
    while unfinished:
        await attempt(bench, name := chance.choice(unfinished), around)
        if (await bench.get(ACTIVATION, name))["status"].get("outcome"):
            unfinished.remove(name)
    for late in in_flight:
        with pytest.raises(Conflict):
            await late()

    assert len(writers) <= 1
    for name in "abc":
        possible = {"conflict", "indeterminate"} | ({"already-applied"} if writers else set())
        assert await outcome(bench, name) in ({"applied", "indeterminate"} if name in writers else possible)
    assert (await bench.profile()).data["notes.txt"] == (edits[-1] if edits else "Kept.")
    # Whatever was written can be undone.
    for name in writers:
        assert (await bench.activate("undo", revert=name))["status"]["outcome"] == "applied"
    assert BASE.changed_keys(await bench.profile()) == (["notes.txt"] if edits else [])


@pytest.mark.parametrize(("fault", "writes"), [(killed_before, []), (killed_after, [CHANGED])])
async def test_if_the_target_has_moved_and_lacks_the_key_it_is_indeterminate_and_never_resent(bench, fault, writes):
    await interrupted(bench, fault)
    await bench.records.replace(await bench.edit(metadata={"annotations": {}}) | BASE.fields())
    assert await outcome(bench) == "indeterminate"
    again = await bench.activate("again", proposal=bench.proposals["manual"])
    assert (again["status"]["reasonCode"], bench.watched.writes) == ("WriteInterrupted", writes)
    (backup,) = await bench.backups()
    assert backup["metadata"]["name"] in condition(await bench.get(ACTIVATION, "write"), "Ready")["message"]


async def test_a_target_deleted_after_the_intent_is_indeterminate(bench):
    await interrupted(bench, killed_before)
    await bench.delete(CONFIG_MAP, TARGET)
    assert await outcome(bench) == "indeterminate"


async def test_a_write_is_recognized_though_the_proposal_is_gone_and_the_target_edited(bench):
    await interrupted(bench, killed_after)
    await bench.delete(PROPOSAL, bench.proposals["manual"])
    await bench.edit({"prompt.md": "Edited."})
    assert await outcome(bench) == "applied"


async def test_an_unsent_write_is_dropped_once_applying_is_off(bench):
    await interrupted(bench, killed_before)
    bench.world.settings.applying_is_off = "Applying is off."
    assert (await outcome(bench), bench.watched.writes, await bench.backups()) == ("unsupported", [], [])


async def with_its_write_in_flight(bench):
    """Returns the request, which has not arrived."""

    async def delayed(call):
        in_flight.append(call)
        raise Killed

    in_flight = []
    await interrupted(bench, delayed)
    return in_flight.pop()


@pytest.mark.parametrize("stop", ["unsupported", "expired", "deleted"])
async def test_a_write_that_is_called_unwritten_can_never_arrive(bench, stop):
    arrive = await with_its_write_in_flight(bench)
    if stop == "expired":
        bench.clock.advance(days=8)
    elif stop == "deleted":
        await bench.delete(ACTIVATION, "write")
    else:
        bench.world.settings.applying_is_off = "Applying is off."
    await bench.step(ACTIVATION, "write")
    assert stop == "deleted" or (await bench.get(ACTIVATION, "write"))["status"]["outcome"] == stop
    with pytest.raises(Conflict):
        await arrive()
    assert (await bench.profile(), await bench.backups()) == (BASE, [])


async def test_a_kill_just_after_the_fence_uses_up_nothing_and_the_write_takes_the_fence_away(bench):
    await interrupted(bench, killed_before)
    await attempt(bench, "write", lambda method, given, call: killed_after(call) if is_fence(method, given) else call())
    assert names.annotation(await bench.get(CONFIG_MAP, TARGET), names.FENCED)
    assert (await outcome(bench), bench.watched.writes) == ("applied", [CHANGED])
    assert not names.annotation(await bench.get(CONFIG_MAP, TARGET), names.FENCED)


async def test_while_the_fence_is_refused_there_is_no_outcome_and_the_status_says_why(bench):
    async def refused(call):
        raise Refused("A webhook says no.")

    arrive = await with_its_write_in_flight(bench)
    bench.clock.advance(days=8)
    await attempt(bench, "write", lambda method, given, call: refused(call) if is_fence(method, given) else call())
    waiting = condition(await bench.get(ACTIVATION, "write"), "Reconciling")
    assert (waiting["reason"], waiting["message"].endswith("A webhook says no.")) == ("Settling", True)
    await arrive()
    assert await outcome(bench) == "applied"


async def test_a_forged_intent_gets_no_fence_written_to_a_config_map_without_the_label(bench):
    await interrupted(bench, killed_before)
    theirs, (backup,) = await bench.edit(metadata={"labels": {}}), await bench.backups()
    intent = json.loads(names.annotation(backup, names.INTENT)) | {
        "resourceVersion": theirs["metadata"]["resourceVersion"]
    }
    backup["metadata"]["annotations"][names.INTENT] = json.dumps(intent)
    await bench.records.replace(backup)
    assert (await outcome(bench), await bench.get(CONFIG_MAP, TARGET)) == ("unsupported", theirs)


@pytest.mark.parametrize("error", [Refused, Conflict])
async def test_a_late_first_sending_is_recognized_whatever_the_second_is_told(bench, error):
    async def overtaken(call):
        await call()
        raise error("Not this time.")

    await interrupted(bench, killed_before)
    await attempt(bench, "write", at_the_write(overtaken))
    assert (await outcome(bench), bench.watched.writes, len(await bench.backups())) == ("applied", [CHANGED], 1)


async def test_a_resend_that_is_told_conflict_with_the_version_unmoved_is_retried(bench):
    errors = [Conflict()]

    def once(call):
        if errors:
            raise errors.pop()
        return call()

    await interrupted(bench, killed_before)
    await attempt(bench, "write", at_the_write(once))
    assert (await outcome(bench), bench.watched.writes) == ("applied", [CHANGED])


@pytest.mark.parametrize("fault", [killed_before, killed_after])
async def test_an_open_intent_goes_before_any_other_write(bench, fault):
    await interrupted(bench, fault)
    rival = "rival" if fault is killed_before else "later"
    await bench.review(rival)
    await bench.step(PROPOSAL, bench.proposals[rival])
    before = await bench.profile()
    assert await bench.step(ACTIVATION, bench.proposals[rival])
    assert await bench.profile() == before
    assert await outcome(bench) == "applied"
    assert await outcome(bench, bench.proposals[rival]) == ("conflict" if rival == "rival" else "applied")


@pytest.mark.parametrize(("fault", "then"), [(killed_before, "applied"), (killed_after, "already-applied")])
async def test_the_open_intent_of_a_deleted_activation_is_settled_by_the_next(bench, fault, then):
    await interrupted(bench, fault)
    await bench.delete(ACTIVATION, "write")
    again = await bench.activate("again", proposal=bench.proposals["manual"])
    assert (again["status"]["outcome"], bench.watched.writes) == (then, [CHANGED])


async def test_a_write_whose_activation_was_deleted_halfway_counts_as_used_and_can_be_reverted(bench):
    await interrupted(bench, killed_after)
    await bench.delete(ACTIVATION, "write")
    await bench.settle()
    assert (await bench.proposal("manual"))["status"]["state"] == "activated"
    await bench.create("undo", revert="write")
    assert (await outcome(bench, "undo"), await bench.profile()) == ("applied", BASE)


async def test_an_indeterminate_revert_can_be_tried_again(bench):
    await bench.approve()
    await bench.create("undo", revert=bench.proposals["first"])
    await attempt(bench, "undo", at_the_write(killed_before))
    await bench.edit(metadata={"annotations": {}})
    assert await outcome(bench, "undo") == "indeterminate"
    await bench.create("again", revert=bench.proposals["first"])
    assert (await outcome(bench, "again"), await bench.profile()) == ("applied", BASE)


@pytest.mark.parametrize("off", [None, "Applying is off."])
async def test_a_first_sending_that_lands_during_the_second_pass_is_its_own_write_or_is_refused(tmp_path_factory, off):
    async def landing(call):
        with contextlib.suppress(Conflict):
            landed.append(await arrive())
        return await call()

    landed = []
    for number in itertools.count():
        with contextlib.closing(Bench(tmp_path_factory)) as bench:
            arrive = await with_its_write_in_flight(bench)
            bench.world.settings.applying_is_off = off
            await attempt(bench, "write", AtCall(number, landing))
            fenced = len(landed) == number
            expected = ("unsupported", []) if off and fenced else ("applied", [CHANGED])
            assert (await outcome(bench), bench.watched.writes) == expected, number
        if fenced:
            break
    assert number > 3


async def resent_after(bench, method_before, meddle):
    meddling = [meddle]

    async def around(method, arguments, call):
        if method == method_before and meddling:
            await meddling.pop()()
        return await call()

    await interrupted(bench, killed_before)
    await attempt(bench, "write", around)
    return await outcome(bench)


async def test_a_target_that_moves_after_the_fence_raises_no_doubt(bench):
    ended = await resent_after(bench, "tenant", lambda: bench.edit(metadata={"annotations": {}}))
    assert (ended, bench.watched.writes) == ("applied", [CHANGED])


async def test_an_intent_discarded_before_the_lock_was_taken_is_recorded_again(bench):
    async def discard():
        await bench.records.delete(*await bench.backups())

    assert (await resent_after(bench, "get", discard), len(await bench.backups())) == ("applied", 1)


async def killed_with_its_intent_in_flight(bench):
    """Returns the request, which has not arrived."""
    in_flight = []

    async def delayed(method, arguments, call):
        if method == "create" and names.label(arguments[0], names.BACKUP_OF):
            in_flight.append(call)
            raise Killed
        return await call()

    await bench.approve("manual")
    await bench.create("write", proposal=bench.proposals["manual"])
    await attempt(bench, "write", delayed)
    return in_flight.pop()


@pytest.mark.parametrize("ended", [False, True], ids=["its-own-activation", "the-next-activation"])
async def test_an_intent_that_arrives_late_at_any_call_does_not_use_up_the_approval(tmp_path_factory, ended):
    async def landing(call):
        with contextlib.suppress(Conflict):
            await arrive()
        return await call()

    name = "again" if ended else "write"
    for number in itertools.count():
        with contextlib.closing(Bench(tmp_path_factory)) as bench:
            arrive = await killed_with_its_intent_in_flight(bench)
            if ended:
                await bench.edit({"prompt.md": "Edited."})
                assert await outcome(bench) == "conflict"
                await bench.edit(BASE.data)
                await bench.create(name, proposal=bench.proposals["manual"])
            await attempt(bench, name, around := AtCall(number, landing))
            assert (await outcome(bench, name), bench.watched.writes) == ("applied", [CHANGED]), number
            assert [names.label(each, names.WRITE_STATE) for each in await bench.backups()] == ["applied"]
        if around.left >= 0:
            break
    assert number > 10


async def test_a_late_intent_whose_write_is_on_the_target_is_kept(bench):
    """Two operators overlap: one refuses the Activation, and then the other saves its intent and writes."""
    arrive = await with_its_write_in_flight(bench)
    (intent,) = await bench.backups()
    await bench.records.delete(intent)
    bench.world.settings.applying_is_off = "Applying is off."
    assert await outcome(bench) == "unsupported"
    bench.world.settings.applying_is_off = None
    kept = ("name", "namespace", "labels", "annotations")
    await bench.records.create(intent | {"metadata": {field: intent["metadata"][field] for field in kept}})
    await arrive()
    again = await bench.activate("again", proposal=bench.proposals["manual"])
    assert (again["status"]["outcome"], bench.watched.writes) == ("already-applied", [CHANGED])
    assert [names.label(each, names.WRITE_STATE) for each in await bench.backups()] == ["applied"]


@pytest.mark.parametrize("replaced", [False, True])
async def test_the_open_intent_of_a_deleted_activation_uses_up_the_approval_once_the_target_has_moved(bench, replaced):
    await interrupted(bench, killed_after)
    await bench.delete(ACTIVATION, "write")
    if replaced:
        await bench.create("write", proposal="no-such-proposal")
        await bench.step(ACTIVATION, "write")
    await bench.records.replace(await bench.edit(metadata={"annotations": {}}) | BASE.fields())
    await bench.create("again", proposal=bench.proposals["manual"])
    await bench.step(ACTIVATION, "again")
    assert (await outcome(bench, "again"), bench.watched.writes) == ("indeterminate", [CHANGED])

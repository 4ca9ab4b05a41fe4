"""Replicas compete for the Lease on an event loop whose time jumps ahead whenever nothing is ready."""

import asyncio
import copy
import selectors
from datetime import UTC, datetime, timedelta

import pytest

from hone.kube.client import Absent
from hone.kube.lease import Lease
from hone.ports.clock import Clock
from hone.ports.records import Conflict, Unreachable


class Simulation(asyncio.SelectorEventLoop):
    def __init__(self):
        self.seconds, self.lease, self.version, self.replicas = 0.0, None, 0, []
        selector = selectors.DefaultSelector()
        poll, over = selector.select, set()

        def jump(timeout):
            self.seconds += timeout
            terms = {held for each in self.replicas for held in each.terms}
            current = {held for held in terms if held()}
            assert len(current) <= 1 and not current & over
            over.update(terms - current)
            return poll(0)

        selector.select = jump
        super().__init__(selector)

    def time(self):
        return self.seconds


class Replica(Clock):
    """One replica, with its own clock and its own connection to the API server."""

    namespace = "hone-system"

    def __init__(self, name, skew=0):
        self.loop, self.skew = asyncio.get_running_loop(), skew
        self.terms, self.working, self.fault, self.paused_for = [], False, None, 0
        self.task = asyncio.create_task(Lease(self, name, self).lead(self.work))
        self.loop.replicas.append(self)

    def now(self):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=self.loop.time() + self.skew)

    def monotonic(self):
        return self.loop.time() + self.skew + self.paused_for

    async def work(self, held):
        self.terms.append(held)
        self.working = True
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.1)
            self.working = False

    async def call(self, method, path, body=None):
        await asyncio.sleep(3600 if self.fault == "hangs" else 0.01)
        if self.fault == "down":
            raise Unreachable("No answer.")
        loop = self.loop
        if method != "GET":
            if body["metadata"].get("resourceVersion") != (loop.lease and loop.lease["metadata"]["resourceVersion"]):
                raise Conflict
            loop.version += 1
            loop.lease = body | {"metadata": {"resourceVersion": str(loop.version)}}
            if self.fault == "loses answers":
                raise Unreachable("No answer.")
        if loop.lease is None:
            raise Absent("No such Lease.")
        return copy.deepcopy(loop.lease)


def simulate(story):
    with asyncio.Runner(loop_factory=Simulation) as runner:
        runner.run(story())


async def pair(skew=0):
    first = Replica("first")
    await asyncio.sleep(0.5)
    second = Replica("second", skew)
    await asyncio.sleep(30)
    assert (first.working, second.working) == (True, False)
    return first, second


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_leader_that_renews_keeps_its_one_term_whatever_the_clocks_say(skew):
    async def story():
        first, second = await pair(skew)
        assert (len(first.terms), second.terms) == (1, [])

    simulate(story)


def test_of_replicas_that_start_together_one_leads():
    async def story():
        replicas = [Replica(name) for name in "abc"]
        await asyncio.sleep(30)
        assert sum(len(each.terms) for each in replicas) == 1

    simulate(story)


@pytest.mark.parametrize("fault", ["down", "hangs"])
def test_a_leader_that_is_cut_off_stops_before_another_takes_over_within_12_seconds(fault):
    async def story():
        first, second = await pair()
        first.fault = fault
        await asyncio.sleep(8.2)
        assert (first.working, second.working) == (False, False)
        await asyncio.sleep(3.8)
        assert second.working
        assert second.loop.lease["spec"]["leaseTransitions"] == 1

    simulate(story)


@pytest.mark.parametrize("fault", ["down", "hangs", "loses answers"])
def test_a_hiccup_of_the_api_server_ends_no_term(fault):
    async def story():
        first, second = await pair()
        first.fault = second.fault = fault
        await asyncio.sleep(5)
        first.fault = second.fault = None
        await asyncio.sleep(30)
        assert ([held() for held in first.terms], second.terms) == ([True], [])

    simulate(story)


def test_a_term_is_over_as_soon_as_its_process_wakes_from_a_pause_and_stays_over():
    async def story():
        first, _ = await pair()
        first.paused_for = 9
        assert not first.terms[0]()
        await asyncio.sleep(3)
        assert [held() for held in first.terms] == [False, True]

    simulate(story)


def test_a_renewal_that_is_answered_after_a_pause_does_not_revive_the_term():
    async def story():
        first, _ = await pair()
        call = first.call

        async def paused(method, path, body=None):
            first.paused_for = 7.5 if method == "PUT" else first.paused_for
            return await call(method, path, body)

        first.call = paused
        await asyncio.sleep(5)
        assert [held() for held in first.terms] == [False, True]

    simulate(story)


def test_a_leader_that_shuts_down_stops_its_work_and_hands_over_at_once():
    async def story():
        first, second = await pair()
        first.task.cancel()
        await asyncio.sleep(0.05)
        assert (first.terms[0](), first.loop.lease["spec"]["holderIdentity"]) == (False, "first")
        await asyncio.sleep(1.5)
        assert (first.working, second.working) == (False, True)

    simulate(story)


def test_a_follower_that_shuts_down_leaves_the_lease_alone():
    async def story():
        first, second = await pair()
        second.task.cancel()
        await asyncio.wait([second.task])
        assert first.loop.lease["spec"]["holderIdentity"] == "first"

    simulate(story)


def test_a_deleted_lease_is_not_taken_while_its_holder_may_be_at_work():
    async def story():
        first, second = await pair()
        first.fault, first.loop.lease = "down", None
        await asyncio.sleep(9)
        assert not second.working
        await asyncio.sleep(4)
        assert second.working

    simulate(story)


def test_an_error_of_the_work_is_raised_and_the_lease_released():
    async def story():
        replica = Replica("first")
        replica.task.cancel()

        async def work(held):
            raise ValueError("broken")

        with pytest.raises(ValueError, match="broken"):
            await Lease(replica, "first", replica).lead(work)
        assert replica.loop.lease["spec"]["holderIdentity"] == ""

    simulate(story)

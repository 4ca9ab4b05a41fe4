import asyncio
import threading
from unittest import mock

import aiohttp
import pytest

from hone.app.operator import store_check
from hone.app.operator.health import Health
from hone.app.operator.monitor import Monitor
from hone.app.operator.store_check import StoreCheck
from hone.ports.records import Refused, Unreachable
from hone.ports.store import Unavailable
from tests.runs import PATIENCE, StoppedClock


@pytest.fixture
def monitor():
    with Monitor(StoppedClock(), 0, "127.0.0.1") as serving:
        yield serving


async def get(monitor, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{monitor.port}{path}") as response:
        return response.status, await response.text()


def down():
    raise Unavailable("No route to postgresql://hone:hunter22@db.")


async def test_a_starting_operator_is_alive_but_neither_ready_nor_counted_as_up(monitor):
    assert await get(monitor, "/healthz") == (200, "ok")
    assert await get(monitor, "/readyz") == (503, "The operator is starting.")
    assert "hone_operator_info{" not in (await get(monitor, "/metrics"))[1]
    monitor.health.starting = None
    monitor.metrics.leads(True)
    assert await get(monitor, "/readyz") == (200, "ok")
    text = (await get(monitor, "/metrics"))[1]
    assert "hone_operator_info{" in text and "hone_leader 1.0" in text and "hone_store_up 1.0" in text
    monitor.health.needs += [lambda: None, lambda: "It has no certificate."]
    assert await get(monitor, "/readyz") == (503, "It has no certificate.")


async def test_a_store_that_is_down_fails_readiness_alone_and_metrics_still_answer(monitor, monkeypatch):
    monkeypatch.setattr(store_check, "_PAUSE_SECONDS", 0)
    monitor.health.starting, asked_afresh = None, threading.Semaphore(0)
    with monitor.watching(down, lambda: (asked_afresh.release(), down()), down):
        for _ in range(store_check._ROUNDS_BEHIND + 1):
            assert asked_afresh.acquire(timeout=PATIENCE)
        status, text = await get(monitor, "/readyz")
        assert (status, text.startswith("The store does not answer. No route"), "hunter22" in text) == (
            503,
            True,
            False,
        )
        assert await get(monitor, "/healthz") == (200, "ok")
        assert "hone_store_up 0.0" in (await get(monitor, "/metrics"))[1]


async def test_a_stuck_watch_fails_liveness_and_the_log_says_why(monitor, caplog):
    monitor.health.note_watches(["It is silent."])
    assert await get(monitor, "/healthz") == (503, "It is silent.")
    assert "It is silent." in caplog.text


async def test_a_store_that_answers_only_when_opened_anew_needs_a_restart_until_it_recovers(caplog):
    caplog.set_level("INFO")
    health, own = Health(StoppedClock()), mock.Mock(side_effect=down)
    check = StoreCheck(own, lambda: None, health)
    for _ in range(store_check._ROUNDS_BEHIND):
        assert health.dead() == []
        await check.once()
    assert "opened anew" in health.dead()[0]
    own.side_effect = None
    await check.once()
    assert (health.dead(), health.unready()) == ([], [])
    assert [each.levelname for each in caplog.records] == ["ERROR", "INFO"]


async def test_a_check_that_hangs_is_a_fault_and_takes_one_thread_only():
    health, released, asked = Health(StoppedClock()), threading.Event(), threading.Semaphore(0)
    check = StoreCheck(lambda: (asked.release(), released.wait()), down, health, seconds=0)
    for _ in range(3):
        await check.once()
    released.set()
    assert "No answer came" in health.unready()[0]
    assert (asked.acquire(timeout=PATIENCE), asked.acquire(blocking=False)) == (True, False)


async def test_an_event_loop_that_stops_turning_fails_liveness():
    health = Health(clock := StoppedClock())
    beating = asyncio.create_task(health.beat())
    await asyncio.sleep(0)
    assert health.dead() == []
    clock.seconds += 61
    assert health.dead() == ["The event loop has been blocked for 61 seconds."]
    beating.cancel()


async def test_the_start_waits_for_the_api_server_and_says_each_cause_once(caplog):
    health, probed = Health(StoppedClock(), "Starting."), []
    answers = mock.Mock(side_effect=[Unreachable("Down."), Unreachable("Down."), Refused("No role yet."), "service"])

    async def step():
        probed.append((health.unready(), health.dead()))
        return answers()

    assert await health.patiently(step, 0) == "service"
    assert probed[1] == (["Waiting for the API server. Down."], [])
    assert (len(caplog.records), health.unready()) == (2, ["Starting."])

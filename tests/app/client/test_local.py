"""Commands on a folder that are cut short and run again, or that meet another command's run."""

import itertools
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from hone.api import names
from hone.app.client import local
from hone.library import Hone
from hone.local.records import LocalRecords
from hone.profiles.profile import Profile
from hone.reconcile import controller
from hone.store.store import SqliteStore
from tests import proposals as built
from tests.proposals import BASE, CHANGED
from tests.runs import PATIENCE, config_map, improvement_run, inline, router, row


class Stopped(Exception):
    pass


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def proposals(tmp_path_factory, folder):
    return built.copy(tmp_path_factory, folder)


@pytest.fixture
def stopping(monkeypatch):
    """Calls a command that can write its records only so many times, as if it was killed then. Says if it was."""

    def call(writes, command):
        left, write = itertools.count(writes, -1), LocalRecords._write

        def counted(records, obj):
            if next(left) <= 0:
                raise Stopped
            write(records, obj)

        with monkeypatch.context() as patch:
            patch.setattr(LocalRecords, "_write", counted)
            patch.setattr(local, "_GIVE_UP_AFTER", 3)
            try:
                command()
            except Stopped:
                return True
        return False

    return call


def profile(hone):
    return Profile.of(hone.get(names.CONFIG_MAP, built.TARGET))


@pytest.mark.parametrize("command", ["review", "revert"])
def test_a_command_that_is_stopped_at_any_write_is_finished_by_its_retry(folder, proposals, stopping, command):
    if command == "revert":
        for run in ("first", "later"):
            Hone(folder).review(proposals[run], "approve")
    for writes in itertools.count():
        hone = Hone(shutil.copytree(folder, folder.with_name(f"copy-{writes}"), ignore=shutil.ignore_patterns("spare")))

        def ask(hone=hone):
            return hone.revert("cm/profile") if command == "revert" else hone.review(proposals["first"], "approve")

        stopped = stopping(writes, ask)
        assert (ask()["status"]["outcome"] in ("applied", "already-applied"), profile(hone)) == (True, CHANGED)
        outcomes = [each["status"]["outcome"] for each in hone.find(names.ACTIVATION)]
        assert outcomes == ["applied"] * (3 if command == "revert" else 1)
        if not stopped:
            break
    assert writes > 5


def test_a_generated_run_is_resumed_while_it_is_unfinished_and_made_anew_afterwards(folder, stopping):
    hone = Hone(folder, agent=router)
    generated = improvement_run(agent={}) | {"metadata": {"generateName": "try-"}}
    assert stopping(2, lambda: hone.apply(config_map(), generated))
    (begun,) = hone.find(names.RUN)
    assert hone.apply(config_map(), generated)[-1]["metadata"]["name"] == begun["metadata"]["name"]
    assert [each["status"]["outcome"] for each in hone.find(names.RUN)] == ["proposed"]
    hone.apply(generated)
    assert len(hone.find(names.RUN)) == 2


def test_a_delete_that_was_stopped_before_it_freed_the_store_is_finished_by_its_retry(folder, proposals, monkeypatch):
    def stop(*_):
        raise Stopped

    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(SqliteStore, "drop", stop)
        patch.setattr(local, "_GIVE_UP_AFTER", 1)
        Hone(folder).delete(names.RUN, "rival")
    Hone(folder).delete(names.RUN, "rival")
    store = SqliteStore(folder)
    left = {ref.name for ref in store.runs()}, [each.reason for each in store.quarantine.entries()]
    store.close()
    assert left == ({"first", "later", "manual"}, ["changed-base"])


def test_a_review_and_a_revert_do_not_wait_for_another_commands_run(folder, proposals):
    running, release = threading.Event(), threading.Event()

    def agent(text, profile):
        running.set()
        assert release.wait(PATIENCE)
        return router(text, profile)

    run = improvement_run(agent={}, target={"configMapRef": {"name": "other"}})
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(Hone(folder, agent=agent).apply, config_map("other"), run)
        try:
            assert running.wait(PATIENCE)
            hone = Hone(folder)
            assert (hone.review(proposals["first"], "approve")["status"]["outcome"], profile(hone)) == (
                "applied",
                CHANGED,
            )
            assert (hone.revert("cm/profile")["status"]["outcome"], profile(hone)) == ("applied", BASE)
            hone.review(proposals["manual"], "approve")
            hone.apply(names.activation({"name": "write"}, proposal=proposals["manual"]))
            assert (profile(hone), other.done()) == (CHANGED, False)
        finally:
            release.set()
        assert hone.verify(other.result()[-1]["status"]["proposal"])["verified"]


def test_a_revert_does_not_take_up_a_run_that_was_interrupted(folder, proposals, stopping):
    hone = Hone(folder, agent=router)
    hone.review(proposals["first"], "approve")
    assert stopping(1, lambda: hone.apply(improvement_run(agent={})))
    before = hone.get(names.RUN, "run")
    assert (hone.revert("cm/profile")["status"]["outcome"], hone.get(names.RUN, "run")) == ("applied", before)


def test_a_revert_is_reported_although_other_work_finds_the_disk_full(folder, proposals, monkeypatch):
    hone = Hone(folder)
    hone.review(proposals["first"], "approve")

    async def failing(key, obj, world):
        if Profile.of(await world.records.get(names.CONFIG_MAP, "default", built.TARGET)) == BASE:
            raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setitem(controller._RECONCILERS, names.PROPOSAL, failing)
    assert (hone.revert("cm/profile")["status"]["outcome"], profile(hone)) == ("applied", BASE)


def test_an_approval_runs_its_replay_unless_another_command_is_running(folder):
    fresh = inline([row(f"fresh ticket {n}", "holdout") for n in range(20)])
    live = {"type": "replay", "replay": {"tasks": fresh, "budget": {"executions": 100}}, "initialDelay": "0s"}
    hone = Hone(folder, agent=router)
    name = hone.apply(config_map(), improvement_run(agent={}, live=live | {"minSamples": 20}))[-1]["status"]["proposal"]
    with FileLock(folder / "lock"):
        status = hone.review(name, "approve")["status"]
    assert (status["outcome"], status["live"]["verdict"]) == ("applied", "measuring")
    assert hone.review(name, "approve")["status"]["live"]["verdict"] == "improved"


def test_a_review_does_not_survey_the_store_under_another_command(folder, proposals):
    # As it looks to one who listed the runs just before another command created and sealed this one.
    records = sqlite3.connect(folder / "records.db")
    with records:
        records.execute("DELETE FROM objects WHERE name = 'rival'")
    records.close()
    with FileLock(folder / "lock"):
        Hone(folder).review(proposals["first"], "approve")
    store = SqliteStore(folder)
    reasons = {each.reason for each in store.quarantine.entries()}
    store.close()
    assert "orphan" not in reasons


def test_no_command_writes_a_target_while_another_is_deciding(folder, proposals, stopping, monkeypatch):
    hone, waiting = Hone(folder), threading.Event()
    assert stopping(1, lambda: hone.review(proposals["first"], "approve"))
    held = local.FolderLock.held
    monkeypatch.setattr(local.FolderLock, "held", lambda lock, on_waiting=None: held(lock, waiting.set))
    with ThreadPoolExecutor(1) as pool:
        with FileLock(folder / "decisions.lock"):
            other = pool.submit(hone.apply, config_map("other"))
            assert (waiting.wait(PATIENCE), profile(hone)) == (True, BASE)
        other.result()
    assert profile(hone) == CHANGED

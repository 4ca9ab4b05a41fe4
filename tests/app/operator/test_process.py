import asyncio
import contextlib
import sqlite3
from unittest import mock

import pytest

from hone.api.kinds import KINDS
from hone.app.operator import process, storage
from hone.app.operator.duties import Duties
from hone.app.operator.resync import resync
from hone.engine.quarantine import discard


async def test_resyncs_go_on_after_one_that_met_a_full_disk():
    failing = mock.AsyncMock(side_effect=[sqlite3.OperationalError("disk is full"), asyncio.CancelledError])
    with pytest.raises(asyncio.CancelledError):
        await Duties(None, mock.Mock(resync=failing), None, list).keep_resyncing(0)
    assert failing.await_count == 2


async def test_a_resync_reaches_the_resources_although_the_store_cannot_be_tidied(monkeypatch):
    monkeypatch.setattr(discard, "forget_deleted", mock.Mock(side_effect=sqlite3.OperationalError("disk is full")))
    controller = mock.AsyncMock()
    with pytest.raises(sqlite3.OperationalError):
        await resync(controller, None, mock.MagicMock(), None, mock.AsyncMock(return_value=mock.MagicMock()))
    controller.resync.assert_awaited_once()


def test_an_empty_database_url_stops_the_operator_and_is_not_taken_for_sqlite(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HONE_DATABASE_URL", "")
    monkeypatch.setenv("HONE_STORE", str(tmp_path))
    monkeypatch.setattr(process.logs, "configure", lambda: None)
    monkeypatch.setattr(process, "Monitor", lambda *_: contextlib.nullcontext())
    with pytest.raises(SystemExit, match="1"):
        process.main()
    assert [(each.levelname, "URL is empty" in each.message) for each in caplog.records] == [("ERROR", True)]
    assert not list(tmp_path.iterdir())


def test_a_start_that_is_cut_short_leaves_spare_room_for_the_next(tmp_path, monkeypatch):
    storage.open_store(tmp_path).close()
    whole = (spare := tmp_path / "spare").stat().st_size
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "SqliteStore", mock.Mock(side_effect=KeyboardInterrupt))
        storage.open_store(tmp_path)
    assert whole - spare.stat().st_size == 256 * 1024 < whole / 10
    storage.open_store(tmp_path).close()
    assert spare.stat().st_size == whole


async def test_the_watches_wait_for_a_kind_that_an_upgrade_has_not_brought_yet(caplog):
    every = [{"name": kind.plural} for kind in KINDS.values()]
    client = mock.Mock(
        call=mock.AsyncMock(side_effect=[{"resources": each} for each in (every[:-1], every[:-1], every)])
    )
    await process.wait_for_kinds(client, 0)
    assert (client.call.await_count, caplog.text.count("improvementschedules")) == (3, 1)

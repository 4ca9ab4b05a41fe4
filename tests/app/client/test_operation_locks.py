"""Which lock of a local folder each operation takes."""

from contextlib import aclosing
from unittest.mock import Mock

import pytest

from hone.api import operations
from hone.app.client.local import LocalBackend
from hone.engine.service.implementations import IMPLEMENTED
from hone.local.locks import FolderLock

LOCKED = {"BUNDLE", "DISCARD", "OPEN_TASKS", "OPEN_RECEIPTS", "CONSULT"}
THEN_DECIDING = {"ADD_FEEDBACK", "ADD_FEEDBACK_AS_SENT"}


@pytest.mark.parametrize(
    "name", [name for name, each in vars(operations).items() if isinstance(each, operations.Operation)]
)
async def test_only_an_operation_that_changes_a_run_waits_for_other_commands(name, tmp_path, monkeypatch):
    async def is_locked(service, name):
        with FolderLock(tmp_path / "lock").if_free() as free:
            return not free

    operation = getattr(operations, name)
    monkeypatch.setitem(IMPLEMENTED, operation, is_locked)
    async with aclosing(LocalBackend(tmp_path)) as backend:
        monkeypatch.setattr(backend, "deciding", deciding := Mock(wraps=backend.deciding))
        assert (await backend.call(operation, "any"), deciding.called) == (name in LOCKED, name in THEN_DECIDING)

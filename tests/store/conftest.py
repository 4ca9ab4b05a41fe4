"""The tests that take `store` are the Store's contract, and run against both databases."""

from contextlib import ExitStack, closing

import pytest

from hone.store.postgres_store import PostgresStore
from hone.store.store import SqliteStore


@pytest.fixture(params=["sqlite", "postgres"])
def reopen(request, tmp_path):
    """Opens the store once more, as another process would."""
    url = request.getfixturevalue("postgres").fresh() if request.param == "postgres" else None
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(PostgresStore(url) if url else SqliteStore(tmp_path)))


@pytest.fixture
def store(reopen):
    return reopen()

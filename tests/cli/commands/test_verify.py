import sqlite3
from contextlib import closing


def test_verify_fails_once_a_receipt_is_altered(hone, first):
    assert hone("verify", first).out.endswith(f"Proposal {first} verifies.\n")
    with closing(sqlite3.connect("my state/store.db")) as store, store:
        store.execute("UPDATE receipts SET body = replace(body, 'FIRST HOLDOUT 1', 'OTHER')")
    assert "FAILED   receipts" in hone("verify", first, status=1).out
    assert hone.json("verify", first, status=1)["verified"] is False

import sqlite3
from contextlib import closing


def test_doctor_lists_what_is_in_quarantine_with_the_command_that_discards_it(hone, first):
    with closing(sqlite3.connect("my state/records.db")) as database, database:
        database.execute("DELETE FROM objects WHERE name = 'rival'")
    hone("review", first, "reject")
    said = hone("doctor")
    assert 'Run "rival" was gone' in said.prose
    hone.paste(said.command("delete"))
    assert "rival" not in hone("doctor").out
    assert '"absent"' in hone.refused_as("NotFound", "delete", "quarantine", "absent")

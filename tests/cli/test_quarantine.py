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


def test_resuming_a_run_in_quarantine_gives_the_command_that_discards_it_in_the_same_folder(hone, first):
    with closing(sqlite3.connect("my state/store.db")) as database, database:
        database.execute("UPDATE documents SET body = '[]' WHERE kind = 'state'")
    with closing(sqlite3.connect("my state/records.db")) as database, database:
        database.execute("UPDATE objects SET body = json_remove(body, '$.status.outcome') WHERE name = 'rival'")
    hone("resume", "rival", status=1)
    assert "hone --local 'my state' delete quarantine" in hone.refused_as("WrongState", "resume", "rival")

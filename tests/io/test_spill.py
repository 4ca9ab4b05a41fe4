import errno
import random
import tempfile

import pytest

from hone.api.errors import NotAvailable
from hone.io import spill
from hone.io.spill import SortedSet, Spill, View, in_order


@pytest.fixture
def records(monkeypatch):
    monkeypatch.setattr(spill, "_BUFFER", 1000)
    monkeypatch.setattr(spill, "_RUN", 20_000)
    chance = random.Random(1)
    return [bytes(chance.choices(b"\0ab\xff", k=chance.randrange(12))) for _ in range(3000)]


def test_records_are_read_back_from_the_file_and_from_memory(records):
    held = Spill(records)
    assert (list(held), held.size) == (records, sum(map(len, records)))
    view = View(held, bytes)
    assert [view[at] for at in range(-3000, 3000)] == records * 2
    assert list(view[5:2990][7:]) == records[12:2990]
    assert list(View(held, bytes, [2999, 0, 40])) == [records[2999], records[0], records[40]]


@pytest.mark.parametrize("count", [0, 10, 3000])
def test_any_number_of_records_is_sorted(records, count):
    assert list(in_order(records[:count])) == sorted(records[:count])


def test_a_sorted_set_finds_records_by_their_start(records):
    kept = set(records[:2000])
    found = SortedSet(in_order(records[:2000]))
    assert [found.first_from(each) == each for each in records] == [each in kept for each in records]
    for start in {each[:3] for each in records}:
        assert list(found.starting(start)) == sorted(each for each in kept if each.startswith(start))


def test_a_full_disk_is_refused_with_the_way_out(records, monkeypatch):
    def full(**options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(NotAvailable, match=r"No space left on device.*set TMPDIR"):
        Spill(records)

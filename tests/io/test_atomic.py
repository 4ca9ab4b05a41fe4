import os
import stat

import pytest

from hone.io import atomic


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    return path


def test_a_file_is_on_disk_before_it_gets_its_name(old, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append((os.pread(handle, 9, 0), old.read_bytes())))
    with atomic.writing(old.parent, lambda: old) as file:
        file.write(b"new")
    assert synced == [(b"new", b"old")]
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"new"]
    assert stat.S_IMODE(old.stat().st_mode) == 0o600


def test_a_failure_while_writing_leaves_the_folder_as_it_was(old):
    with pytest.raises(KeyboardInterrupt), atomic.writing(old.parent, lambda: old) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]


def test_a_destination_may_refuse_at_the_last_moment(old):
    def taken():
        raise FileExistsError

    with pytest.raises(FileExistsError), atomic.writing(old.parent, taken) as file:
        file.write(b"new")
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]

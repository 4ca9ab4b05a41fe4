import base64
from pathlib import Path

import pytest

from hone.app.files.profile_sync import Snapshots
from hone.profiles.profile import Profile
from tests.reasons import refused_as
from tests.runs import StoppedClock

OLD = Profile({"prompt.md": "é\r\n", "bin--run": "#!/bin/sh\n"}, {"blob": base64.b64encode(b"\xff\0").decode()})
NEW = Profile({"prompt.md": "New."})


def read(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("tree", "script"), [(False, "bin--run"), (True, "bin/run")])
def test_work_in_progress_keeps_its_snapshot_of_plain_read_only_files(tmp_path, tree, script):
    snapshots = Snapshots(tmp_path, StoppedClock(), tree=tree)
    snapshots.publish(OLD)
    held = (tmp_path / "current").resolve()
    snapshots.publish(NEW)
    assert "sha256:" + held.name == OLD.digest
    assert read(held) == {"prompt.md": "é\r\n".encode(), script: b"#!/bin/sh\n", "blob": b"\xff\0"}
    assert [(held / name).lstat().st_mode for name in (".", script, "blob")] == [0o40555, 0o100555, 0o100444]
    assert read((tmp_path / "current").resolve()) == {"prompt.md": b"New."}
    assert (tmp_path / "digest").read_text() == NEW.digest + "\n"
    assert not (tmp_path / "current").readlink().is_absolute()


def test_a_snapshot_goes_only_when_it_has_not_been_current_for_the_stated_time(tmp_path):
    clock = StoppedClock()
    snapshots = Snapshots(tmp_path, clock, tree=True)
    (tmp_path / "theirs").mkdir()
    snapshots.publish(OLD)
    clock.seconds = 1000
    snapshots.publish(NEW)
    for clock.seconds, kept in ((1060, True), (1061, False)):
        Snapshots(tmp_path, clock, tree=True).prune(60)
        assert snapshots.path(OLD).exists() == kept
    assert {each.name for each in tmp_path.glob("[!.]*")} == {"theirs", "current", "digest", snapshots.path(NEW).name}


@pytest.mark.parametrize("step", ["chmod", "rename", "replace"])
def test_a_kill_leaves_the_old_profile_current_and_the_next_try_works(tmp_path, monkeypatch, step):
    def killed(*_):
        raise KeyboardInterrupt

    snapshots = Snapshots(tmp_path, StoppedClock(), tree=True)
    snapshots.publish(NEW)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, killed)
        snapshots.publish(OLD)
    assert (tmp_path / "current/prompt.md").read_text() == "New."
    snapshots.publish(OLD)
    assert len(read((tmp_path / "current").resolve())) == 3


def test_what_cannot_be_published_truthfully_leaves_current_alone(tmp_path):
    Snapshots(tmp_path, StoppedClock(), tree=False).publish(OLD)
    snapshots = Snapshots(tmp_path, StoppedClock(), tree=True)
    snapshots.publish(NEW)
    for profile, code in ((OLD, "AlreadyExists"), (Profile({"a--..--..--b": ""}), "InvalidSpec")):
        with refused_as(code):
            snapshots.publish(profile)
    assert (tmp_path / "current").resolve() == snapshots.path(NEW)

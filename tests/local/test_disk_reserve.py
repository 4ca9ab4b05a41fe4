import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from hone.library import Hone
from hone.local.disk_reserve import Spare
from tests.runs import PATIENCE, authored, config_map, improvement_run, inline, row

# Each command meets a disk with no free block, which is also where its temporary files would go.
ON_A_FULL_DISK = """set -e
mount -t tmpfs -o size=64m tmpfs "$DISK"
cp -r "$STATE" "$DISK/state"
hone() {
  cat /dev/zero >>"$DISK/filler" 2>/dev/null || true
  TMPDIR="$DISK" "$HONE" --local "$DISK/state" "$@" -o json | tr -d '\n'; echo
}
hone revert configmap/profile
hone revert configmap/profile
hone get configmap profile
hone revert "$EARLIER"
hone get configmap profile
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount", "sh", "-c"]


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if not shutil.which("unshare"):
        pytest.skip("A small disk needs unshare, to mount it where nothing else sees it.")
    tried = subprocess.run([*OWN_MOUNTS, 'mount -t tmpfs tmpfs "$0"', folder], capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"A small disk cannot be mounted here: {tried.stderr.strip()}")
    return folder


@pytest.mark.parametrize("ballast", [0, 450_000], ids=["small", "near-the-size-limit"])
def test_reverts_work_on_a_full_disk(tmp_path, disk, ballast):
    state = tmp_path / "state"
    hone = Hone(state, agent=lambda text, profile: f"answer to {text}" if profile["prompt.md"] in text else "no")
    hone.apply(config_map(data={"prompt.md": "zero", "ballast.txt": "é" * ballast}))
    proposals = []
    for level in ("one", "two"):
        tasks = inline([row(f"{level} ticket {n}", "holdout") for n in range(20)])
        (run,) = hone.apply(improvement_run(level, agent={}, tasks=tasks, generators=authored(level)))
        proposals.append(hone.review(run["status"]["proposal"], "approve")["metadata"]["name"])
    command = Path(sys.executable).with_name("hone")
    script = f"DISK='{disk}' STATE='{state}' HONE='{command}' EARLIER={proposals[0]}\n{ON_A_FULL_DISK}"
    ran = subprocess.run([*OWN_MOUNTS, script], capture_output=True, text=True, timeout=5 * PATIENCE)
    answers = list(map(json.loads, ran.stdout.splitlines()))
    told = [each.get("error") or each.get("data", {}).get("prompt.md") or each["status"]["outcome"] for each in answers]
    assert (told, ran.stderr) == (["applied", "already-applied", "one", "applied", "zero"], "")


def test_room_is_given_up_piece_by_piece_and_taken_back(tmp_path):
    spare, file = Spare(tmp_path), tmp_path / "spare"
    spare.fit(0)
    whole, full = file.stat().st_size, OSError(errno.ENOSPC, "No space left on device")
    assert spare.spend_on(Mock(side_effect=[full, full, "done"])) == "done"
    assert file.stat().st_size == whole - 512 * 1024
    with pytest.raises(PermissionError):
        spare.spend_on(Mock(side_effect=PermissionError(errno.EACCES, "Permission denied")))
    assert file.stat().st_size == whole - 512 * 1024
    with pytest.raises(OSError, match="No space"):
        spare.spend_on(Mock(side_effect=full))
    spare.refill()
    assert file.stat().st_size == whole

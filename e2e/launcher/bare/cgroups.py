"""The node's cgroups: children of its caller's, so that the caller's limits bind every pod too."""

import ctypes
import json
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from e2e.launcher.errors import LaunchError
from e2e.launcher.places import STATE
from e2e.launcher.programs import run, wait_for

_RECORD = STATE / "cgroups.json"
_ROOT = Path("/sys/fs/cgroup")
_CLONE_NEWCGROUP = 0x02000000
# Four times the default, under version 1 and 2. Otherwise all daemons and pods together get the share of one process.
_CPU_WEIGHTS = {"cpu.shares": "4096", "cpu.weight": "400"}


@dataclass(frozen=True)
class _Hierarchy:
    mount: Path
    filesystem: str
    options: str

    def own_group(self) -> Path:
        wanted = set(self.options.split(",")) if self.filesystem == "cgroup" else {""}
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if set(controllers.split(",")) <= wanted:
                return self.mount / group.lstrip("/")
        raise LaunchError(f"This process is in no cgroup of {self.mount}. Start Docker so that kind is used.")


def nest() -> None:
    """Move this process into new cgroups, and make those the roots of all that it can see."""
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    hierarchies = [_Hierarchy(Path(m[1]), m[2], m[3]) for m in mounts if m[2] in ("cgroup", "cgroup2")]
    name = f"hone-{uuid.uuid4().hex[:8]}"
    groups = [hierarchy.own_group() / name for hierarchy in hierarchies]
    _RECORD.write_text(json.dumps([str(group) for group in groups]))
    for group in groups:
        _join(group)
        for setting, weight in _CPU_WEIGHTS.items():
            if (group / setting).exists():
                (group / setting).write_text(weight)
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWCGROUP):
        raise OSError(ctypes.get_errno(), f"No cgroup namespace: {os.strerror(ctypes.get_errno())}")
    for hierarchy in hierarchies:
        run("umount", "--lazy", hierarchy.mount)
        run("mount", "--types", hierarchy.filesystem, "--options", hierarchy.options, "cgroup", hierarchy.mount)
    if (_ROOT / "cgroup.controllers").exists():
        _vacate_root()


def remove() -> None:
    for group in json.loads(_RECORD.read_text()) if _RECORD.exists() else []:
        _remove_tree(Path(group))


def _join(group: Path) -> None:
    group.mkdir()
    if (group / "cpuset.cpu_exclusive").exists():  # A version 1 cpuset starts empty, and then admits nobody.
        for setting in ("cpuset.cpus", "cpuset.mems"):
            (group / setting).write_text((group.parent / setting).read_text())
    (group / "cgroup.procs").write_text("0")


def _vacate_root() -> None:
    """Under version 2, a cgroup that holds processes cannot pass controllers on to its children."""
    if not {"cpu", "memory", "pids"} <= set((_ROOT / "cgroup.controllers").read_text().split()):
        raise LaunchError("The caller's cgroup does not pass on its controllers. Start Docker so that kind is used.")
    _join(_ROOT / "daemons")


def _remove_tree(group: Path) -> None:
    def gone() -> bool:
        for directory, _, _ in os.walk(group, topdown=False):
            with suppress(OSError):  # Busy until the kernel has finished with its last process.
                Path(directory).rmdir()
        return not group.exists()

    wait_for(f"the cgroup {group} to empty", gone, seconds=30)

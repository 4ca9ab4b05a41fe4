"""Settings that keep the whole suite fast."""

import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from tests import warm

# The default makes the collector walk the many objects that collecting the tests creates, again and again.
gc.set_threshold(50_000)
# Each worker has a core, and OpenBLAS's idle threads would spin on the others.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The examples run `python3`. A version manager's shim of that name takes longer to start than they take to run.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def _is_roomy(folder):
    """Whether the tests' files fit there and may be run. A container's /dev/shm usually allows neither."""
    usable = sys.platform == "linux" and os.access(folder, os.W_OK) and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    return usable and shutil.disk_usage(folder).free > 8 * 2**30


# The store syncs its writes, which costs nothing in memory.
if "TMPDIR" not in os.environ and _is_roomy("/dev/shm"):
    tempfile.tempdir = os.environ["TMPDIR"] = "/dev/shm"


def pytest_collection_finish():
    """Keep later collections away from the modules and the tests, which live as long as the process."""
    gc.freeze()


@pytest.fixture(autouse=True)
def warm_starts():
    with mock.patch("hone.local.executor.python_module", warm.python_module):
        yield


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    from e2e.postgres import serving

    with serving(tmp_path_factory.mktemp("postgres"), fsync="off", shared_buffers="16MB") as server:
        yield server

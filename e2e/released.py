"""The last release, taken from Git. `python -m e2e.released` builds its image into the cluster."""

import subprocess
import sys
import tempfile
from pathlib import Path

from e2e.launcher import commands

COMMIT = "e78abff"


def unpack(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=Path(__file__).parent.parent, stdout=subprocess.PIPE)
    if archive.returncode:
        sys.exit(f"This clone lacks the commit {COMMIT}. Fetch it: git fetch --unshallow")
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)
    return Path(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # That release relies on runc to give its user a home, which the bare node's crun may not do.
        with (unpack(scratch) / "Dockerfile").open("a") as dockerfile:
            dockerfile.write("ENV HOME=/\n")
        commands.image(f"localhost/hone:{COMMIT}", Path(scratch))

"""examples/support with --local, as its README says. A journey runs it on a cluster."""

import os
import re
import threading
from pathlib import Path

from compat.local import HERE, PYTHON
from examples.support import scripted_provider

EXAMPLE = HERE.parent / "examples/support"


def test_the_support_example_ends_as_its_readme_shows(hone, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(PYTHON).parent), prepend=os.pathsep)
    with scripted_provider.Server(scripted_provider.ADDRESS, scripted_provider.Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            hone("apply", "-f", EXAMPLE, "--expect", "proposed")
        finally:
            server.shutdown()
    (shown,) = re.findall(r"```text\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.DOTALL)
    assert " ".join(shown.split()) in " ".join(hone("show", "run/support").split())
    hone("verify", "support")

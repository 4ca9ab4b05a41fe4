"""Hone installed outside the checkout. These need kubectl and git, but neither a cluster nor a network."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from e2e.cluster import ROOT, execute
from e2e.form import LONG

OFFLINE = ("--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")


def needed(requirements, found, extra=""):
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate({"extra": extra}):
            for wanted in {"", *each.extras} - {extra for name, extra in found if name == each.name}:
                found[each.name, wanted] = distribution(each.name)
                needed(found[each.name, wanted].requires or (), found, wanted)
    return found


def declared():
    """The entries of site-packages that pyproject.toml asks for, so that no test's library can stand in for one."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    found = needed([*project["project"]["dependencies"], *project["build-system"]["requires"], "pip"], {})
    records = (line for each in found.values() for line in each.read_text("RECORD").splitlines())
    return {line.partition(",")[0].partition("/")[0] for line in records} - {"..", "__pycache__"}


def repository(folder):
    """Of the checkout as it is, committed or not."""
    for name in execute("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard").stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        execute("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", *words)
    return folder


class Installed:
    def __init__(self, folder, package, borrowed):
        venv.create(folder, symlinks=True)
        self.folder, self.packages = folder, Path(sysconfig.get_path("purelib", vars={"base": folder}))
        for name in borrowed:
            (self.packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
        self("python", "-m", "pip", "install", *OFFLINE, "--no-compile", package)

    def __call__(self, *command):
        others = [each for each in os.get_exec_path() if not Path(each, "hone").exists()]
        env = {"PATH": os.pathsep.join([str(self.folder / "bin"), *others]), "HOME": str(self.folder)}
        return subprocess.run(command, cwd=self.folder, env=env, stdout=subprocess.PIPE, check=True, text=True).stdout


def contents(*folders):
    paths = ((folder, path) for folder in folders for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder.parent): path.read_bytes() for folder, path in paths if path.is_file()}


def test_a_wheel_and_a_git_url_install_the_same_files_and_the_demo_and_the_kubectl_plugin_work(tmp_path):
    source, borrowed = repository(tmp_path / "source"), declared()
    execute(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "--wheel-dir", tmp_path, source)
    wheel = Installed(tmp_path / "wheel", *tmp_path.glob("*.whl"), borrowed)
    git = Installed(tmp_path / "git", f"git+{source.as_uri()}", borrowed)
    whole = contents(source / "operator/hone", source / "adapters/hone_adapters")
    shutil.rmtree(source)

    state = ("--local", tmp_path / "state")
    if LONG:
        assert "byte for byte" in wheel("hone", "demo", *state)
    else:
        # `make test` runs the demo. A dry run loads the starter and every generator from the wheel.
        wheel("hone", "init", "agent")
        wheel("hone", "apply", "-f", "agent/profile.yaml", *state)
        assert "examples" in wheel("hone", "apply", "-f", "agent", "--dry-run", *state)
    assert contents(wheel.packages / "hone_starter") == contents(git.packages / "hone_starter")
    for each in (wheel, git):
        assert contents(each.packages / "hone", each.packages / "hone_adapters") == whole
        assert ("demo-profile" if LONG else "router-profile") in each("kubectl", "hone", "get", "configmaps", *state)
        listed = json.loads(each("kubectl", "hone", "get", "activations", *state, "-o", "json"))
        assert [activation["status"]["outcome"] for activation in listed["items"]] == ["applied"] * (2 if LONG else 0)

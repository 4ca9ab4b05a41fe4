"""The GitHub workflows, and the steps of a release that can run anywhere."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
import yaml

from e2e.launcher.install import CLIENTS, from_conda
from e2e.launcher.programs import environment, run
from hone import __version__

ROOT = Path(__file__).parents[1]
RELEASE = runpy.run_path(str(ROOT / ".github/release.py"))
TAG, IMAGE = f"v{__version__}", f"localhost:5000/team/hone@sha256:{'a' * 64}"


@pytest.fixture
def project(tmp_path):
    """The project's own versions and chart, on the day of their release."""
    shutil.copytree(ROOT / "charts", tmp_path / "charts")
    (tmp_path / "operator/hone").mkdir(parents=True)
    shutil.copy(ROOT / "operator/hone/__init__.py", tmp_path / "operator/hone")
    (tmp_path / "CHANGELOG.md").write_text(f"# Changelog\n\n## {__version__}\n\n## 0.0.1\n")
    return tmp_path


def test_the_workflows_pass_actionlint():
    from_conda({"actionlint": "actionlint", "shellcheck": "shellcheck"}, any_version=True)
    assert run("actionlint", *ROOT.glob(".github/workflows/*.yml")) == ""


def test_a_release_runs_only_pinned_actions_and_builds_without_rights():
    text = (ROOT / ".github/workflows/release.yml").read_text()
    workflow = yaml.safe_load(text)
    assert {bool(re.fullmatch("[0-9a-f]{40}", each)) for each in re.findall(r"uses: \S+@(\S+)", text)} == {True}
    assert (workflow["permissions"], workflow["jobs"]["build"]["permissions"]) == ({}, {"contents": "read"})
    assert "secrets." not in str(workflow["jobs"]["build"])


@pytest.mark.parametrize(
    ("path", "before"),
    [
        ("operator/hone/__init__.py", '__version__ = "'),
        ("charts/hone/Chart.yaml", "\nversion: "),
        ("charts/hone/Chart.yaml", "\nappVersion: "),
        ("CHANGELOG.md", "## "),
    ],
)
def test_the_tag_must_match_each_version(project, path, before):
    assert RELEASE["version"](TAG, project) == __version__
    (project / path).write_text((project / path).read_text().replace(before + __version__, f"{before}9.9.9"))
    with pytest.raises(SystemExit, match=f"In {path}, .* is 9.9.9"):
        RELEASE["version"](TAG, project)


@pytest.mark.parametrize("tag", [__version__, "v1.2", f"{TAG}-rc.1", "v01.2.3"])
def test_a_tag_that_is_no_plain_version_is_refused(project, tag):
    with pytest.raises(SystemExit, match="is not a version"):
        RELEASE["version"](tag, project)


def test_the_packaged_chart_names_its_image_by_digest_alone(project, monkeypatch):
    from_conda({"helm": CLIENTS["helm"]}, any_version=True)
    monkeypatch.setenv("PATH", environment()["PATH"])
    with pytest.raises(SystemExit, match="names no digest"):
        RELEASE["chart"](TAG, "localhost/hone:dev", project / "dist", project)
    RELEASE["chart"](TAG, IMAGE, project / "dist", project)
    rendered = run("helm", "template", "hone", project / f"dist/hone-{__version__}.tgz", "--kube-version=1.34.0")
    assert set(re.findall(r"localhost[\w:/@]*/hone[\w:.@]*", rendered)) == {IMAGE}

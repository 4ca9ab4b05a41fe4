import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from hone.cli.main import app
from hone.profiles.profile import Profile
from tests import proposals as built

FOLDER = "my state"


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def prose(self):
        return " ".join(self.out.split())

    def command(self, word):
        """The printed command that has this word in it, from `hone` to the end of its line."""
        line = next(line for line in (self.out + self.err).splitlines() if "hone " in line and word in line.split())
        return line[line.index("hone ") :]


class Shell:
    """Calling it runs a command on FOLDER, and checks its exit status."""

    def bare(self, *words, status=0, stdin=None):
        result = CliRunner().invoke(app, list(map(str, words)), input=stdin, catch_exceptions=False, color=True)
        assert result.exit_code == status, result.output
        return Ran(result.exit_code, result.stdout, result.stderr)

    def __call__(self, *words, **options):
        return self.bare("--local", FOLDER, *words, **options)

    def json(self, *words, **options):
        return json.loads(self(*words, "-o", "json", **options).out)

    def paste(self, line, **options):
        return self.bare(*shlex.split(line)[1:], **options)

    def refused(self, *words, **options):
        ran = self(*words, status=2, **options)
        assert (ran.out, "error: " in ran.err) == ("", True)
        return ran.err

    def refused_as(self, code, *words, **options):
        """Expect a refusal with this code, and return its message."""
        answer = self.json(*words, status=2, **options)
        assert answer["reasonCode"] == code, answer
        return answer["error"]

    def apply(self, *objects, flags=(), status=0):
        return self("apply", "-f", "-", *flags, stdin=yaml.safe_dump_all(objects), status=status)

    def names(self, kind):
        return [each["metadata"]["name"] for each in self.json("get", kind)["items"]]

    def profile(self, name=built.TARGET):
        return Profile.of(self.json("get", "configmap", name))


@pytest.fixture(autouse=True)
def hone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("LOGNAME", "reviewer")
    monkeypatch.delenv("HONE_LOCAL", raising=False)
    return Shell()


@pytest.fixture
def proposals(tmp_path_factory, hone):
    return built.copy(tmp_path_factory, Path(FOLDER))


@pytest.fixture
def first(proposals):
    return proposals["first"]

"""The pinned versions agree with pyproject.toml. If not, run `make constraints UPGRADE=`."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def pins(path):
    return dict(line.split("==") for line in (ROOT / path).read_text(encoding="utf-8").splitlines())


@pytest.mark.parametrize(
    "path", ["constraints.txt", "examples/llm/constraints.txt", "examples/support/requirements.txt"]
)
def test_each_line_is_a_name_and_a_version_and_nothing_else(path):
    lines = (ROOT / path).read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[a-z0-9.]+", line)] == []


def test_every_requirement_has_a_pin_that_satisfies_it():
    project, pinned = PROJECT["project"], pins("constraints.txt")
    required = [
        *PROJECT["build-system"]["requires"],
        *project["dependencies"],
        *project["optional-dependencies"]["dev"],
    ]
    versions = {each: pinned.get(canonicalize_name(each.name)) for each in map(Requirement, required)}
    assert [str(each) for each, version in versions.items() if not (version and version in each.specifier)] == []


def test_the_example_with_a_model_pins_the_same_versions():
    example = pins("examples/llm/constraints.txt")
    assert "openai" in example
    assert example.items() <= pins("constraints.txt").items()


def test_the_support_example_pins_the_versions_that_compat_runs():
    example = pins("examples/support/requirements.txt")
    assert "openai-agents" in example
    assert example.items() <= pins("compat/requirements.txt").items()

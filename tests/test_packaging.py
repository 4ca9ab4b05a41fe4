import re
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

from hone.ports.commands import CommandGroup

ROOT = Path(__file__).parents[1]


def test_the_source_folder_does_not_shadow_pythons_operator_module():
    assert not (ROOT / "operator/__init__.py").exists()


def test_the_driver_imports_only_the_wire_and_no_heavy_library():
    script = "import sys, hone.driver.__main__; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.split(".")[1] for name in modules if name.startswith("hone.")} == {"driver", "wire"}
    assert not {"pydantic", "numpy", "scipy", "kubernetes"} & set(modules)


def test_every_declared_adapter_loads():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["entry-points"]
    points = [EntryPoint(name, value, group) for group, each in groups.items() for name, value in each.items()]
    assert {callable(each) or isinstance(each, CommandGroup) for each in map(EntryPoint.load, points)} == {True}


def test_no_pattern_for_re_repeats_a_group_possessively():
    """Before Python 3.11.5, as on Debian 12, `re` can end such a repeat in the wrong place. Use `(?>(?:…)*)`."""
    sources = {path: path.read_text() for top in ("operator", "adapters") for path in (ROOT / top).rglob("*.py")}
    with_re = {path: text for path, text in sources.items() if re.search(r"^import re$", text, re.MULTILINE)}
    assert len(with_re) > 20
    assert [path.name for path, text in with_re.items() if re.search(r"[^\\]\)([*+?]|\{+[\d,]+\}+)\+", text)] == []

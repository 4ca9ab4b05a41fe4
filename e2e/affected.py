"""Prints the journeys that the paths on stdin affect. A path that no row names affects them all."""

import sys
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).parent
# The first row that matches decides. A star matches folders too.
ROWS = (
    (("tests/test_*", "tests/*/test_*", "benchmarks/*", "compat/*"), ()),
    (("docs/*", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md"), ()),
    (("operator/hone/web/*", "operator/hone/cli/commands/ui.py", "e2e/browser.py"), ("ui",)),
    (("operator/hone/engine/*/service_*", "operator/hone/cli/commands/compare.py"), ("compare",)),
    (("adapters/hone_adapters/recipes/*", "examples/recipe/*"), ("recipes",)),
    (("adapters/hone_adapters/traces/*",), ("evidence", "hooks", "recipes", "surfaces", "ui")),
    (("operator/hone/metering/tool_calls.py",), ("conversations", "models")),
    (("operator/hone/metering/*", "examples/llm/*"), ("models", "real_model")),
    (("examples/support/*",), ("conversations",)),
    (("operator/hone/engine/schedules/*", "operator/hone/*/schedule*.py"), ("schedule", "settings")),
    (("operator/hone/engine/sealing/remote/*", "e2e/seaweedfs.py"), ("sources",)),
    (("e2e/chaos/*",), ("faults",)),
    (("examples/banking77/*",), ("path",)),
    (("examples/coding/*",), ("workspaces",)),
    (("examples/hooks/*",), ("hooks",)),
    (("examples/knowledge/*", "examples/mcp/*"), ("surfaces",)),
)


def affected(paths):
    every, chosen = {f"e2e/{each.name}" for each in HERE.glob("test_*.py")}, set()
    for path in paths:
        names = next((names for globs, names in ROWS if any(fnmatchcase(path, each) for each in globs)), None)
        chosen |= {path} if path in every else every if names is None else {f"e2e/test_{name}.py" for name in names}
    return sorted(chosen)


if __name__ == "__main__":
    print(*affected(sys.stdin.read().splitlines()))

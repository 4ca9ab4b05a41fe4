from e2e import affected

ROOT = affected.HERE.parent


def test_every_row_names_files_and_journeys_that_exist():
    for globs, names in affected.ROWS:
        assert all(next(ROOT.glob(each), None) for each in globs), globs
        assert all((affected.HERE / f"test_{name}.py").is_file() for name in names), names


def test_a_path_affects_its_own_journeys_and_an_unknown_one_all():
    assert affected.affected(["README.md", "tests/web/test_guard.py"]) == []
    assert affected.affected(["operator/hone/web/guard.py", "e2e/test_live.py"]) == [
        "e2e/test_live.py",
        "e2e/test_ui.py",
    ]
    for path in ("operator/hone/engine/activation/target_write.py", "tests/provider.py", "charts/hone/values.yaml"):
        assert len(affected.affected([path])) == len(list(affected.HERE.glob("test_*.py")))

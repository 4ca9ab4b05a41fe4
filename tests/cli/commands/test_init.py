from pathlib import Path


def test_init_writes_an_example_that_its_printed_command_accepts(hone):
    assert "holdout" in hone.paste(hone.bare("init", "my agent").command("--dry-run")).out


def test_init_replaces_a_file_only_with_force(hone):
    Path("run.yaml").write_text("mine")
    assert "--force" in hone.refused_as("AlreadyExists", "init")
    assert [path.name for path in Path().iterdir()] == ["run.yaml"]
    hone("init", "--force")
    assert "ImprovementRun" in Path("run.yaml").read_text()

from pathlib import Path

from hone.profiles.profile import Profile
from tests.proposals import BASE


def test_a_profile_goes_to_a_folder_and_back_byte_for_byte(hone, proposals):
    hone("profile", "export", "profile", "out")
    hone("profile", "import", "copy", "out")
    assert hone.profile("copy") == BASE
    Path("out/prompt.md").write_text("Edited.")
    assert "--force" in hone.refused_as("AlreadyExists", "profile", "export", "profile", "out")
    hone("profile", "export", "profile", "out", "--force")
    assert Path("out/prompt.md").read_bytes() == BASE.read("prompt.md")


def test_subfolders_become_keys_and_an_import_replaces_all_of_them(hone, proposals):
    Path("in/skills").mkdir(parents=True)
    Path("in/skills/a.md").write_text("Text.")
    assert "layout: tree" in hone("profile", "import", "profile", "in").out
    assert hone.profile() == Profile({"skills--a.md": "Text."})
    hone("profile", "export", "profile", "flat", "--layout", "flat")
    assert Path("flat/skills--a.md").read_text() == "Text."


def test_an_import_leaves_a_config_map_alone_that_is_no_target(hone):
    hone.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}, "data": {"a": "1"}})
    Path("in").mkdir()
    Path("in/prompt.md").write_text("Text.")
    assert '"other"' in hone.refused_as("NotLabelled", "profile", "import", "other", "in")
    assert hone.profile("other") == Profile({"a": "1"})

import pytest

from hone.app.files.profile_export import write_folder
from hone.app.files.profile_import import read_folder, write_files
from hone.profiles.profile import Profile
from tests.reasons import refused_as

PROFILE = Profile({"prompt.md": "\ufeffé\r\n", "skills--refunds--SKILL.md": ""}, {"logo": "/wA="})


@pytest.mark.parametrize("tree", [True, False])
def test_a_profile_comes_back_from_its_folder_byte_for_byte(tmp_path, tree):
    write_folder(PROFILE, tmp_path, tree=tree, force=False)
    write_files({tmp_path / ".git/HEAD": b"x"}, force=False)
    assert (tmp_path / "skills/refunds/SKILL.md").exists() == tree
    assert read_folder(tmp_path) == PROFILE


@pytest.mark.parametrize("names", [["my prompt.md"], ["notes--v2.md"], ["a/b", "a--b"], ["a-/b"], ["--help"]])
def test_a_name_that_no_key_spells_comes_back(tmp_path, names):
    write_files({tmp_path / "in" / name: name.encode() for name in names}, force=False)
    assert write_folder(read_folder(tmp_path / "in"), tmp_path / "out", tree=True, force=False) == (sorted(names), [])
    assert [(tmp_path / "out" / name).read_text() for name in names] == names


@pytest.mark.parametrize(
    ("files", "code", "message"),
    [
        ({}, "InvalidSpec", "no files"),
        ({"a\nb": b""}, "InvalidSpec", "cannot be printed"),
        ({"big": b"x" * 900 * 1024}, "PastLimit", "900 KiB"),
    ],
)
def test_a_folder_that_is_no_profile_is_refused(tmp_path, files, code, message):
    write_files({tmp_path / name: content for name, content in files.items()}, force=False)
    with refused_as(code, message):
        read_folder(tmp_path)


@pytest.mark.parametrize("target", ["outside/file", "outside", "nothing"])
def test_a_link_out_of_the_folder_is_neither_followed_nor_dropped(tmp_path, target):
    write_files({tmp_path / "outside/file": b"x", tmp_path / "profile/prompt.md": b""}, force=False)
    (tmp_path / "profile/link").symlink_to(tmp_path / target)
    with refused_as("InvalidSpec" if target == "nothing" else "Unsafe", "is a link"):
        read_folder(tmp_path / "profile")


@pytest.mark.parametrize("obstacle", ["prompt.md", "prompt.md/inside", "skills"])
def test_nothing_is_written_if_anything_is_in_the_way(tmp_path, obstacle):
    write_files({tmp_path / obstacle: b"mine"}, force=False)
    with refused_as("AlreadyExists"):
        write_folder(PROFILE, tmp_path, tree=True, force=False)
    assert not (tmp_path / "logo").exists()


def test_no_key_is_written_outside_the_folder(tmp_path):
    with refused_as("InvalidSpec", "--layout flat"):
        write_folder(Profile({"a--..--..--x": ""}), tmp_path / "profile", tree=True, force=True)

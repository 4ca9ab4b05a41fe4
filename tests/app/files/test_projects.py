import json
import os
from pathlib import Path

import pytest

from hone.api.agent import ProfileMount
from hone.api.generators import Changes
from hone.api.run import Gates
from hone.app.files.profile_export import write_folder
from hone.app.files.profile_import import read_folder, write_files
from hone.profiles import checks
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire.layout import RESERVED
from tests.reasons import refused_as

CONFIGURATION = {
    "CLAUDE.md": "\ufeffBe brief.\r\n".encode(),
    ".mcp.json": b'{"mcpServers": {"a": {"command": "a", "env": {"TOKEN": "${TOKEN}"}}}}',
    ".claude/hooks/lint": b"\x7fELF\xff",
    ".claude/hooks/sourced.sh": b"#!/bin/sh\n",
    ".claude/skills/a--b/SKILL.md": b"one",
    ".claude/skills/a/b/SKILL.md": b"two",
    ".claude/skills/a-/é.md": b"three",
    ".claude/skills/a-/è.md": b"four",
    ".claude/commands/" + "long name " * 25: b"five",
}
PRIVATE = {
    "src/main.py": b"",
    ".claude/settings.local.json": b"{}",
    ".claude/worktrees/one/main.py": b"",
    ".claude/notes.md": b"ghp_" + b"a1B2" * 9,
}


@pytest.fixture
def project(tmp_path):
    write_files({tmp_path / "project" / name: data for name, data in (CONFIGURATION | PRIVATE).items()}, force=False)
    (tmp_path / "project/.claude/hooks/lint").chmod(0o755)
    return tmp_path / "project"


def snapshot(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): (path.read_bytes(), os.access(path, os.X_OK)) for path in found}


def changed(profile, remove=(), **keys):
    return profile.apply(Changes(set={"CLAUDE.md": "Better."} | keys, remove=list(remove)))


def export(profile, folder, **options):
    return write_folder(profile, folder, **{"tree": True, "force": False} | options)


def test_a_projects_configuration_comes_back_with_its_paths_and_run_bits(project, tmp_path):
    profile = read_folder(project)
    export(profile, tmp_path / "copy")
    assert snapshot(tmp_path / "copy") == {name: (data, name.endswith("lint")) for name, data in CONFIGURATION.items()}
    assert read_folder(tmp_path / "copy") == profile
    assert list(Surfaces().by_key(profile.keys).values()).count("skills") == 4
    export(profile, tmp_path / "flat", tree=False)
    assert read_folder(tmp_path / "flat") == profile
    (project / ".claude/hooks/lint").chmod(0o644)
    assert read_folder(project).digest != profile.digest


def test_what_is_left_out_is_named_and_can_be_asked_for(project):
    notes = []
    assert len(read_folder(project, (), notes.append).keys) == len(CONFIGURATION) + 1
    for named in ("src", "settings.local.json", "worktrees", "notes.md, which holds an access token"):
        assert named in "".join(notes)
    assert "ghp_" not in "".join(notes)
    notes.clear()
    taken = read_folder(project, [Path("src/main.py"), Path(".claude/notes.md")], notes.append)
    assert {"src--main.py", ".claude--notes.md"} < set(taken.keys)
    assert "notes.md holds an access token" in "".join(notes)
    with refused_as("NotFound", "--include"):
        read_folder(project, [Path("../project")])


def test_asking_for_one_file_of_a_private_folder_takes_no_other(project):
    (project / ".claude/worktrees/notes.md").write_text("Wanted.")
    taken = read_folder(project, [Path(".claude/worktrees/notes.md")])
    assert [key for key in taken.keys if "worktrees" in key] == [".claude--worktrees--notes.md"]


def test_an_export_follows_an_activation_and_its_revert(project):
    before, base = snapshot(project), read_folder(project)
    better = changed(base, [".mcp.json"], **{".claude--agents--new.md": "New."})
    assert export(better, project, earlier=[base]) == ([".claude/agents/new.md", "CLAUDE.md"], [".mcp.json"])
    assert (project / "CLAUDE.md").read_text() == "Better."
    export(base, project, earlier=[base, better])
    assert snapshot(project) == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda project: (project / "CLAUDE.md").write_text("Mine."),
        lambda project: (project / ".mcp.json").write_text("Mine."),
        lambda project: (project / "prompt.md").write_text("Mine."),
        lambda project: (project / "CLAUDE.md").unlink(),
        lambda project: (project / ".claude/hooks/lint").chmod(0o644),
    ],
)
def test_an_export_writes_nothing_once_a_file_has_changed(project, edit):
    better = changed(read_folder(project), [".mcp.json"], **{"prompt.md": "New."})
    edit(project)
    before = snapshot(project)
    with refused_as("AlreadyExists", "since the import"):
        export(better, project)
    assert snapshot(project) == before
    export(better, project, force=True)
    assert (project / "CLAUDE.md").read_text() == "Better."


@pytest.mark.parametrize(("link", "to"), [("CLAUDE.md", "outside/new"), (".claude", "outside")])
def test_an_export_follows_no_link_out_of_the_folder(project, tmp_path, link, to):
    for name in ("outside", "copy"):
        (tmp_path / name).mkdir()
    (tmp_path / "copy" / link).symlink_to(tmp_path / to)
    with refused_as("Unsafe", "link"):
        export(read_folder(project), tmp_path / "copy", force=True)
    assert snapshot(tmp_path / "outside") == {}


def test_an_export_stays_out_of_git(project):
    with refused_as("Unsafe", "git's"):
        export(changed(read_folder(project), **{".git--hooks--prompt": "#!/bin/sh"}), project, force=True)


def test_a_link_between_two_files_survives_while_they_agree(project):
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    base = read_folder(project)
    with refused_as("InvalidSpec", "one file"):
        export(changed(base), project)
    export(changed(base, **{"AGENTS.md": "Better."}), project)
    assert ((project / "AGENTS.md").is_symlink(), (project / "AGENTS.md").read_text()) == (True, "Better.")


@pytest.mark.parametrize("changes", [{"set": {RESERVED: "{}"}}, {"remove": [RESERVED]}])
def test_no_candidate_changes_the_reserved_key(project, changes):
    policy = checks.Policy(Surfaces({"code": ["*"]}), Gates(), ProfileMount(), {})
    last = checks.check(read_folder(project), Changes(**changes), policy)[-1]
    assert (last.name, last.result, "no candidate may" in last.message) == ("containment", "failed", True)


@pytest.mark.parametrize("path", ["../out", "/etc/out", "a/./b", "", "b", "b/c", 1])
def test_a_reserved_key_that_was_edited_by_hand_cannot_escape_or_collide(tmp_path, path):
    profile = Profile({"a": "", "b": "", RESERVED: json.dumps({"a": {"path": path, "executable": False}})})
    assert checks.unusable(profile, ProfileMount())
    with refused_as("InvalidSpec"):
        export(profile, tmp_path / "in", force=True)
    assert snapshot(tmp_path) == {}

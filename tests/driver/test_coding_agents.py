import json
import tomllib
from pathlib import Path

import pytest

from hone.driver import coding_agents
from hone.driver.command import expanded
from hone.wire import files
from tests import runs
from tests.driver.test_workspaces import SHELL, tried

bench = runs.bench
STATE, CONFIG = ".claude.json", ".codex/config.toml"


def set_up(home, models=("first", "second")):
    given = {path: files.file(content) for path, content in home.items()}
    return {path: files.content(each) for path, each in coding_agents.first_use(given, Path("/w"), models).items()}


def test_a_home_keeps_what_the_profile_put_there():
    home = set_up({STATE: b'{"mcpServers": {"a": {}}}', CONFIG: b'[mcp_servers.a]\nmodel = "not the default"\n'})
    assert json.loads(home[STATE]) == {"mcpServers": {"a": {}}, "projects": {"/w": {"hasTrustDialogAccepted": True}}}
    assert tomllib.loads(home[CONFIG].decode()) == {
        "model": "first",
        "mcp_servers": {"a": {"model": "not the default"}},
    }


def test_the_profiles_model_is_not_replaced():
    assert set_up({CONFIG: b'model = "second"'})[CONFIG] == b'model = "second"'


@pytest.mark.parametrize("broken", [b"{", b"[]", b'{"projects": 1}', b"\xff", b"[" * 100_000], ids=range(5))
def test_a_broken_file_is_measured_as_it_is(broken):
    assert set_up({STATE: broken, CONFIG: broken}) == {STATE: broken, CONFIG: broken}


def test_a_profile_that_is_in_the_way_wins():
    assert set_up({".codex": b"a file", f"{STATE}/x": b""}) == {".codex": b"a file", f"{STATE}/x": b""}


def test_only_a_variable_that_hone_set_is_filled_in_and_only_once():
    env = {"OPENAI_BASE_URL": "http://here/$(HONE_SEED)", "HONE_SEED": "7", "date": "a key of the profile"}
    command = ["url=$(OPENAI_BASE_URL)", "$(HONE_SEED)$(HONE_SEED)", "$(HONE_UNSET) $(date) $$ $HONE_SEED"]
    assert expanded(command, env) == ["url=http://here/$(HONE_SEED)", "77", command[2]]


async def test_without_a_pod_codex_keeps_its_sandbox_and_a_home_is_not_among_temporary_files(bench):
    script = 'case $HOME in "$TMPDIR"*) exit 1;; esac; ls "$TMPDIR"; touch "$TMPDIR/left"; echo "$0"'
    agent = SHELL | {"command": ["sh", "-c", script, "$(HONE_CODEX_SANDBOX)"], "profile": {"into": "workspace"}}
    _, receipts, _ = await tried(bench, [{"input": f"task {n}"} for n in range(3)], agent)
    assert [each.output for each in receipts] == ["workspace-write\n"] * 3


async def test_a_daemon_that_is_left_running_is_killed_and_the_files_are_still_scored(bench):
    script = f"tail -f /dev/null >&- 2>&- & touch {bench.folder}/$!.pid; echo ok > answer"
    scorer = {"command": ["cat", "answer"], "hiddenTests": "compare"}
    _, (receipt,), _ = await tried(bench, [{"input": script}], scorer=scorer)
    assert (receipt.score, [runs.has_ended(pid) for pid in runs.pids(bench.folder)]) == (1, [True])


@pytest.mark.parametrize(
    ("sandbox", "status", "kind"),
    [("workspace-write", 1, "start"), ("workspace-write", 0, None), ("danger-full-access", 1, None)],
)
async def test_codex_is_given_no_task_while_its_own_sandbox_cannot_start(bench, tmp_path, sandbox, status, kind):
    codex = tmp_path / "codex"
    codex.write_text(f'#!/bin/sh\n[ "$1" = sandbox ] && exit {status}\necho done\n')
    codex.chmod(0o755)
    agent = SHELL | {"command": [str(codex), "exec", f"--sandbox={sandbox}"], "profile": {"into": "workspace"}}
    _, (receipt,), _ = await tried(bench, [{"input": "a task"}], agent)
    assert (receipt.failure and receipt.failure.kind) == kind

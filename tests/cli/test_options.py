import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
import yaml

from hone.app.client.suggestions import suggested
from hone.cli.main import COMMANDS
from hone.cli.options import Options
from hone.cli.terminal import Progress
from hone.kube.client import Client, Forbidden
from tests.proposals import ESCAPE

ON_A_BACKEND = [
    "get runs",
    "show x",
    "review x approve",
    "revert x",
    "verify x",
    "delete run x",
    "upload file",
    "apply -f file",
    "profile import x folder",
    "profile export x folder",
]


@pytest.fixture
def inputs():
    Path("file").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}")
    Path("folder").mkdir()
    Path("folder/prompt.md").write_text("Text.")


def process(code, *words, **environment):
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def test_shared_options_go_before_between_or_after(hone, inputs):
    shared = ["--local", "state", "-n", "team", "-o", "json", "--quiet"]
    for position in (0, 1, 4):
        words = ["profile", "import", f"at-{position}", "folder"]
        assert '"namespace": "team"' in hone.bare(*words[:position], *shared, *words[position:]).out
    assert len(hone.bare("-n", "other", "--local", "state", "get", "cm", "-n", "team").out.splitlines()) == 4


def test_a_flag_outranks_the_environment(hone, proposals, monkeypatch):
    monkeypatch.setenv("HONE_LOCAL", "my state")
    assert "first" in hone.bare("get", "runs").out
    assert hone.bare("--local", "other", "get", "runs").out == ""
    assert "No cluster" in hone.bare("--context", "there", "get", "runs", status=2).err


def test_every_command_puts_one_json_value_on_stdout(hone, first, inputs):
    for line in (
        *("apply -f file", "apply -f file --dry-run", "get runs", "show first", "show run/first", f"verify {first}"),
        *(f"review {first} approve", f"revert {first}", "upload file", "delete cm x", "doctor", "init example"),
        *("profile import y folder", "profile export y folder"),
    ):
        assert isinstance(hone.json(*line.split()), dict)
    refusal = hone.json("get", "receipts", "absent", status=2)
    assert (list(refusal), refusal["reasonCode"]) == (["error", "reasonCode"], "NotFound")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("get rusn", "Kinds: runs, "),
        ("get run frist", 'Did you mean "first"'),
        ("get receipts", "Name a run"),
        ("get runs -n Bad", "not a namespace's name"),
        ("show frist", 'Did you mean "first"'),
        ("show profile --diff", "hone --local 'my state' get proposals"),
        ("review first approve", 'no Proposal "first"'),
        ("revert run/first", "cannot be reverted"),
        ("revert absent", 'no Activation "absent"'),
        ("revert x --expect aplied", "Outcomes: "),
        ("delete run", "Name the"),
        ("upload absent.csv", "does not exist"),
        ("apply -f absent.yaml", "does not exist"),
        ("profile import x absent", "not a folder"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_way_out(hone, proposals, line, message):
    assert message in hone.refused(*line.split())


@pytest.mark.parametrize(
    ("line", "choice"),
    [
        ("review x aprove", "request-changes"),
        ("-o yaml get runs", "json"),
        ("export x --format pdf", "markdown"),
        ("profile export x folder --layout deep", "flat"),
    ],
)
def test_a_misspelt_choice_is_refused_with_the_choices_in_plain_words(hone, line, choice):
    refusal = hone(*line.split(), status=2).err.splitlines()[-1]
    assert choice in refusal and "Value error" not in refusal


@pytest.mark.parametrize("name", ["..", ESCAPE, "\udcff", "x" * 5000])
def test_an_impossible_name_is_bad_input(hone, proposals, name):
    for words in (["show"], ["verify"], ["revert"], ["get", "run"], ["get", "receipts"], ["delete", "cm"]):
        error = hone.refused(*words, name)
        assert error.rstrip("\n").isprintable() and len(error) < 1000


@pytest.mark.parametrize("line", ON_A_BACKEND)
def test_with_no_kubeconfig_it_points_to_local(hone, inputs, line):
    assert "add --local DIR" in hone.bare(*line.split(), status=2).err


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{held.getsockname()[1]}"}}],
            "users": [{"name": "test", "user": {"token": "unused"}}],
        }
        Path(os.environ["KUBECONFIG"]).write_text(yaml.safe_dump(config))
        yield


@pytest.mark.parametrize("line", [*ON_A_BACKEND, "doctor"])
def test_an_unreachable_server_is_named_and_exits_with_1(hone, inputs, closed_port, line):
    ran = hone.bare(*line.split(), status=1)
    assert "The API server at http://127.0.0.1:" in ran.err + ran.prose


@pytest.mark.parametrize("line", [*ON_A_BACKEND[1:], "demo"])
@pytest.mark.parametrize("folder", ["file", "file/state"])
def test_a_folder_that_cannot_be_written_is_named(hone, inputs, line, folder):
    assert f"error: {folder}" in hone.bare("--local", folder, *line.split(), status=2).err


@pytest.mark.parametrize("file", ["records.db", "store.db"])
@pytest.mark.parametrize("kept", [0, 4096])
def test_a_damaged_file_gets_a_message(hone, first, file, kept):
    path = Path("my state", file)
    path.write_bytes(path.read_bytes()[:kept].ljust(path.stat().st_size, b"\xff"))
    assert "Restore it from a backup" in hone.refused("verify", first)
    assert "Restore it from a backup" in hone("doctor", status=1).prose


@pytest.mark.parametrize(
    ("message", "command", "fitted"),
    [
        ("Run: hone show x", "hone show x", "Run: hone --context 'a b' -n team show x"),
        ("Run: hone revert x -n other", "hone revert x -n other", "Run: hone --context 'a b' revert x -n other"),
        (
            "Run: kubectl label cm x a=true",
            "kubectl label cm x a=true",
            "Run: kubectl --context 'a b' label cm x a=true",
        ),
        ("`hone init` writes one.", "hone doctor", "`hone init` writes one."),
        ("Its stderr: hone revert x", "hone doctor", "Its stderr: hone revert x"),
    ],
)
def test_a_suggested_command_goes_to_the_same_cluster_and_namespace(message, command, fitted):
    assert Options(namespace="team", context="a b").with_flags(message, [command]) == fitted


@pytest.mark.parametrize(
    ("line", "status"), [("doctor", 1), ("store backup b.zip", 2), ("store restore b.zip", 2), ("sync x d --once", 2)]
)
def test_a_hint_with_kubectl_goes_to_the_same_cluster(hone, monkeypatch, line, status):
    async def call(method, path, *_):
        if "configmaps" in path:
            raise Forbidden("Not allowed")
        return {"gitVersion": "v1", "metadata": {}, "status": {"userInfo": {"username": "me"}}}

    monkeypatch.setattr(Client, "connect", AsyncMock(return_value=AsyncMock(call=call, namespace="team")))
    ran = hone.bare("--context", "there", *line.split(), status=status)
    assert "kubectl --context there " in ran.out + ran.err


def test_a_command_in_a_runs_progress_goes_to_the_same_cluster(capsys):
    command = "kubectl describe job a -n team"
    status = {"phase": "search", "conditions": [{"type": "Reconciling", "message": command}], "commands": [command]}
    Progress(Options(context="b").with_flags, quiet=False).show({"metadata": {"name": "a"}, "status": status})
    assert capsys.readouterr().err == "a: kubectl --context b describe job a -n team\n"


def test_the_revert_in_a_status_of_the_first_release_goes_to_the_same_cluster():
    activation = {"kind": "Activation", "metadata": {"name": "a", "namespace": "team"}, "status": {}}
    said = Options(context="b").with_flags("To undo it: hone revert a -n team", suggested(activation))
    assert said == "To undo it: hone --context b revert a -n team"


@pytest.mark.parametrize(
    ("status", "command"),
    [
        ({"outcome": "already-applied"}, "hone revert later -n team"),
        ({"live": {"run": "replay"}}, "hone resume replay -n team"),
        ({"live": {"run": "replay"}}, "hone upload FILE -n team"),
        ({"live": {"run": "replay"}}, "hone delete artifact DIGEST"),
        ({"live": {}}, "kubectl label secret prometheus hone.dev/endpoint=true -n team"),
    ],
)
def test_a_command_that_an_activation_quotes_goes_to_the_same_cluster(status, command):
    activation = {"kind": "Activation", "metadata": {"name": "a", "namespace": "team"}, "status": status}
    assert Options(context="b").with_flags(command, suggested(activation)) == command.replace(" ", " --context b ", 1)


def test_with_local_the_way_to_label_is_said_once():
    command = "kubectl label secret keys hone.dev/sandbox=true"
    run = {"kind": "ImprovementRun", "metadata": {"name": "a", "namespace": "team"}, "status": {"commands": [command]}}
    assert Options(local=Path("state")).with_flags(command, suggested(run)).count("With --local") == 1


def test_reading_a_folder_loads_no_heavy_library(first):
    code = """if True:
        import sys
        from hone.cli.main import app
        for words in (["get", "proposals"], ["show", "first"]):
            app(["--local", "my state", *words], standalone_mode=False)
        print(sorted({"scipy", "numpy", "kubernetes", "kopf", "aiohttp"} & set(sys.modules)))
    """
    out = process(code).stdout
    assert first in out and out.endswith("\n[]\n")


def test_a_terminal_that_is_not_utf8_gets_escapes(first):
    words = ("--local", "my state", "show", first, "--diff")
    ran = process("from hone.cli.main import main; main()", *words, PYTHONIOENCODING="ascii")
    assert (ran.returncode, r"Repeat it, \xe9" in ran.stdout) == (0, True)


def test_the_help_loads_no_command_and_no_model():
    code = """if True:
        import sys
        from hone.cli.main import app
        app(["--help"], standalone_mode=False)
        print(sorted({"pydantic", "asyncio", "rich", "hone.cli.options"} & set(sys.modules)))
    """
    out = process(code).stdout
    assert "recipe" in out and out.endswith("\n[]\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_loads(hone, name):
    assert f" {name} [OPTIONS]" in hone.bare(name, "--help").out


def test_a_misspelt_command_gets_a_suggestion(hone):
    assert "Did you mean 'apply'?" in hone.bare("aply", status=2).err

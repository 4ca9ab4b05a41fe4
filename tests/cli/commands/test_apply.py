import asyncio
import json
from pathlib import Path

import pytest
import yaml

from tests import metered
from tests.proposals import BASE, CHANGED, ESCAPE, run, target
from tests.provider import Provider

VALUE = "only-the-agent-may-know"


def secret(**fields):
    metadata = {"name": "key", "labels": {"hone.dev/sandbox": "true"}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"KEY": VALUE}} | fields


def few(name="few", **spec):
    """A run that ends before it spends."""
    return run(name, tasks=5, **spec)


def with_file(obj, folder):
    rows = obj["spec"]["tasks"]["sources"][0]["inline"]
    (folder / "tasks.json").write_text(json.dumps(rows))
    obj["spec"]["tasks"]["sources"] = [{"file": "tasks.json"}]
    return obj


def test_a_folder_is_applied_in_order_and_applying_it_again_repeats_no_work(hone, tmp_path):
    (tmp_path / "a-run.yaml").write_text(yaml.safe_dump(with_file(run("shout"), tmp_path)))
    (tmp_path / "b-target.json").write_text(json.dumps(target()))
    ran = hone("apply", "-f", tmp_path, "--wait", "--expect", "proposed")
    assert ran.out.startswith(
        "configmap/profile created\nimprovementrun/shout created\n\nImprovementRun shout: proposed"
    )
    assert "shout: " in ran.err
    assert "To approve:" in hone.paste(ran.command("show")).out
    before = hone.json("get", "run/shout")
    assert list(before["spec"]["tasks"]["sources"][0].keys() & {"artifact", "file"}) == ["artifact"]
    assert hone("apply", "-f", tmp_path).out.count(" unchanged\n") == 2
    assert (hone.json("get", "run/shout"), hone.profile()) == (before, BASE)


def test_commands_about_a_run_name_the_namespace_of_its_manifest(hone):
    objects = [target(), run("shout")]
    for each in objects:
        each["metadata"]["namespace"] = "team"
    ran = hone.apply(*objects, flags=["--quiet"])
    approved = hone.paste(hone.paste(ran.command("show")).command("approve"))
    assert (ran.err, hone.names("runs")) == ("", [])
    assert "Restored" in hone.paste(approved.command("revert")).out


def test_several_files_and_stdin_go_together(hone):
    Path("run.yaml").write_text(yaml.safe_dump(few()))
    listed = hone.json("apply", "-f", "run.yaml", "-f", "-", stdin=json.dumps(target()))
    assert [each["kind"] for each in listed["items"]] == ["ConfigMap", "ImprovementRun"]
    assert listed["items"][1]["status"]["outcome"] == "needs-measurement"


def test_generate_name_makes_a_run_each_time(hone):
    generated = few() | {"metadata": {"generateName": "try-"}}
    printed = hone.apply(target(), generated).out + hone.apply(generated).out
    assert [f"improvementrun/{name} created" in printed for name in hone.names("runs")] == [True, True]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
@pytest.mark.parametrize(("expect", "status"), [("needs-measurement", 0), ("proposed", 1)])
def test_expect_decides_the_exit_status(hone, flags, expect, status):
    assert "needs-measurement" in hone.apply(target(), few(), flags=[*flags, "--expect", expect], status=status).out


def test_a_failed_run_exits_with_1_and_its_stderr_is_made_harmless(hone):
    agent = {"image": "agent", "command": ["sh", "-c", r"printf '\033[2Jbroken' >&2; exit 3"]}
    ran = hone.apply(target(), run("broken", agent=agent), status=1)
    shown = hone("show", "broken")
    assert "ImprovementRun broken: failed" in ran.out and "[2Jbroken" in shown.out
    assert ESCAPE not in ran.out + ran.err + shown.out + hone("get", "receipts", "broken").out


def test_a_dry_run_prints_the_plan_and_makes_nothing(hone):
    ran = hone.apply(target(), run("shout"), flags=["--dry-run"])
    assert all(part in ran.prose for part in ("2 train, 3 validation, 10 holdout", "detectable gain", "budget of 500"))
    plan = json.loads(hone.apply(target(), run("shout"), flags=["--dry-run", "-o", "json"]).out)
    assert (plan["finalExecutions"], hone.names("runs"), hone.names("configmaps")) == (20, [], [])


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([few(budgte={})], 'Did you mean "budget"'),
        ([few(target={"configMapRef": {"name": "profle"}})], '"profle"'),
        ([few(), few(suspend=True)], "given twice"),
        ([{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}}], '"Pod"'),
    ],
)
def test_one_bad_object_stops_them_all(hone, flags, objects, cause):
    assert cause in hone.apply(target(), *objects, flags=flags, status=2).err
    assert hone.names("configmaps") == hone.names("runs") == []


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_change_that_is_not_allowed_stops_them_all(hone, flags):
    hone.apply(target(), few(), secret(immutable=True))
    for changed in (few(measurement={"seed": 1}), secret(immutable=True, stringData={"KEY": "other"})):
        assert "error:" in hone.apply(target(CHANGED), changed, flags=flags, status=2).err
    assert hone.profile() == BASE
    hone.apply(secret(immutable=True), flags=flags)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
@pytest.mark.parametrize("text", ["", "a: [", "just text", "- 1", "\xff\x00"])
def test_what_is_no_manifest_is_refused(hone, flags, text):
    assert hone.refused("apply", "-f", "-", *flags, stdin=text.encode("latin-1"))


def test_an_unlabelled_target_is_refused_with_the_way_out_for_a_folder(hone):
    error = hone.apply(target() | {"metadata": {"name": "profile"}}, few(), status=2).err
    assert "kubectl label configmap profile hone.dev/target=true\nWith --local, put that label" in error


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_the_manifest_from_before_an_approval_leaves_the_change_alone_and_says_so(hone, first, flags):
    hone("review", first, "approve")
    ran = hone.apply(target(), flags=flags)
    assert ('"prompt.md"' in ran.err, first in ran.err, "--force" in ran.err) == (True, True, True)
    assert ("configured" in ran.out, hone.profile()) == (False, CHANGED)


def test_importing_the_folder_from_before_an_approval_leaves_the_change_alone(hone, first):
    hone("profile", "export", "profile", "folder")
    hone("review", first, "approve")
    assert ("--force" in hone("profile", "import", "profile", "folder").err, hone.profile()) == (True, CHANGED)
    hone("profile", "import", "profile", "folder", "--force")
    assert hone.profile() == BASE


def test_replacing_an_activated_profile_by_force_warns_and_keeps_other_metadata(hone, first):
    hone("review", first, "approve")
    ran = hone.apply(target() | {"metadata": {"name": "profile"}}, flags=["--force"])
    assert ("configured" in ran.out, "warning:" in ran.err, hone.profile()) == (True, True, BASE)
    assert hone.json("get", "cm/profile")["metadata"]["labels"]["team"] == "a"


@pytest.mark.parametrize("flags", [[], ["-o", "json"], ["--dry-run"], ["--dry-run", "-o", "json"]])
def test_a_secrets_value_is_never_printed(hone, flags):
    good = yaml.safe_dump(secret())
    printed = [hone.apply(secret(), target(), few(), flags=flags)]
    for bad in (
        good.replace("stringData", "data"),
        good.replace(VALUE, f"[{VALUE}]"),
        good.replace(VALUE, f'"{VALUE}'),
    ):
        printed.append(hone("apply", "-f", "-", *flags, stdin=bad, status=2))
    printed += [hone(*words, status=2) for words in (["get", "secrets"], ["show", "key"], ["show", "secret/key"])]
    text = "".join(each.out + each.err for each in printed)
    assert VALUE not in text and "b25seS10aGUt" not in text


def test_an_upload_serves_its_own_namespace_until_it_is_deleted(hone, tmp_path):
    obj = with_file(few(), tmp_path)
    digest = hone("upload", "tasks.json").out.strip()
    obj["spec"]["tasks"]["sources"] = [{"artifact": digest, "format": "json"}]
    assert "5 holdout" in hone.apply(target(), obj, flags=["--dry-run"]).out
    elsewhere = hone.apply(target(), obj, flags=["-n", "other"], status=2)
    assert elsewhere.command("upload") == "hone --local 'my state' upload FILE -n other"
    hone("delete", "artifact", digest)
    assert "digest" in hone.refused_as("NotFound", "delete", f"artifact/{digest}")


def test_applying_an_ended_run_again_prints_the_command_that_lets_it_start_anew(hone):
    assert "not started again" not in hone.apply(target(), few()).err
    again = hone.apply(target(), few())
    assert "note: a run that has ended is not started again" in again.err
    hone.paste(again.command("delete"))
    assert "improvementrun/few created" in hone.apply(few()).out


@pytest.mark.parametrize(("executions", "outcome"), [(500, "proposed"), (1, "budget-exhausted")])
def test_a_run_that_is_no_dead_end_is_applied_again_without_advice_to_delete_it(hone, executions, outcome):
    obj = run("shout", budget={"executions": executions})
    hone.apply(target(), obj)
    again = hone.apply(obj, flags=["--expect", outcome])
    assert ("shout unchanged" in again.out, "not started again" in again.err) == (True, False)


async def test_a_run_that_gave_up_is_resumed_by_the_printed_command_in_the_same_folder(hone):
    def use(url):
        objects = metered.target(), metered.endpoint(url), metered.improvement_run()
        hone.apply(*objects, status=1)
        again = hone.apply(*objects, status=1)
        assert "hone --local 'my state' resume run" in again.err and "delete" not in again.err
        for ran in again, hone("show", "run/run"):
            assert ran.command("resume") == "hone --local 'my state' resume run -n default"
        hone.paste(again.command("resume"), status=1)
        assert hone.json("get", "run", "run")["spec"]["resumes"] == 1

    async with Provider(metered.shout, key="another-key-0123456789") as provider:
        await asyncio.to_thread(use, provider.url)

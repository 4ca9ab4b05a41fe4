import csv
import json
import sys

import pytest
import yaml

from e2e import objects, prometheus
from e2e.cluster import OPERATOR, ROOT, execute
from e2e.form import LONG, MEASUREMENT

BANKING77 = ROOT.parent / "shared/data/banking77"


def cut_of_banking77(folder):
    """A fifth of the rows of every sixth intent, in files of the same form."""
    folder.mkdir()
    for name in ("train.csv", "test.csv"):
        with (BANKING77 / name).open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        intents = sorted({intent for _, intent in rows})[::6]
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *(row for row in rows[::5] if row[1] in intents)])
    return folder


def test_the_demo_improves_approves_and_reverts(monkeypatch):
    monkeypatch.setenv("MEASUREMENT", json.dumps(MEASUREMENT))
    printed = execute("bash", ROOT / "e2e/demo.sh").stdout
    assert "The ConfigMap has changed." in printed
    assert "The ConfigMap is as it was, byte for byte." in printed


@pytest.mark.skipif(not BANKING77.is_dir(), reason="the banking77 data is not beside the repository")
def test_banking77_goes_from_apply_to_revert_and_gives_the_same_figures_locally(space, tmp_path):
    folder, data = tmp_path / "banking77", BANKING77 if LONG else cut_of_banking77(tmp_path / "data")
    execute(sys.executable, ROOT / "examples/banking77/prepare.py", data, folder)
    with (folder / "run.yaml").open("a") as file:
        file.write(f"  measurement: {json.dumps(MEASUREMENT)}\n")
    run = yaml.safe_load((folder / "run.yaml").read_text())
    for source in run["spec"]["tasks"]["sources"]:
        source["artifact"] = space.hone("upload", folder / source.pop("file")).stdout.strip()
    space.kubectl("apply", "-f", folder / "profile.json")
    before = space.get("configmap/banking77-profile")["data"]

    with prometheus.scraping(tmp_path) as value:
        (name,) = space.proposals(run)
        sealed = space.get(f"proposal/{name}")["spec"]["sealed"]
        holdout, here = sealed["evidence"]["holdout"], f'namespace="{space.name}"'
        assert holdout["interval"]["low"] > 0
        assert holdout["delta"] >= 0.15
        assert value(f"hone_gain_low{{{here}}}") == holdout["interval"]["low"]
        assert value(f"hone_proposals_awaiting_review{{{here}}} > 0") == 1
        assert value(f'hone_runs{{{here},outcome="proposed"}}') == 1
        spent = space.get("run/banking77")["status"]["spend"]["executions"]
        assert value(f"sum(hone_executions_total{{{here}}}) >= {spent}") == spent
        assert "verifies" in space.hone("verify", name).stdout

        space.review(name)
        assert space.outcome(f"activation/{name}")["status"]["afterDigest"] == sealed["candidateDigest"]
        assert space.get("configmap/banking77-profile")["data"]["examples.jsonl"].count("\n") > 100
        assert value(f'hone_target_info{{{here},digest="{sealed["candidateDigest"]}"}}') == 1
        assert value(f'hone_activations{{{here},outcome="applied"}}') == 1

        space.apply(objects.activation("undo", revert=name))
        assert space.outcome("activation/undo")["status"]["outcome"] == "applied"
        assert space.get("configmap/banking77-profile")["data"] == before
        assert value(f'hone_target_info{{{here},digest="{sealed["baseDigest"]}"}}') == 1

    if LONG:
        check_the_same_locally(space, folder, tmp_path / "state", sealed)


def check_the_same_locally(space, folder, state, sealed):
    space.hone("--local", state, "apply", "-f", folder, "--expect", "proposed")
    listed = json.loads(space.hone("--local", state, "get", "proposals", "-o", "json").stdout)
    local = listed["items"][0]["spec"]["sealed"]
    assert (local["candidateDigest"], local["diff"]) == (sealed["candidateDigest"], sealed["diff"])
    for figures in ("holdout", "validation", "worse", "failures"):
        assert local["evidence"][figures] == sealed["evidence"][figures]


def test_one_altered_receipt_fails_verification_and_stops_the_write(space):
    space.apply(objects.target())
    (name,) = space.proposals(objects.run())
    assert space.hone("verify", name).returncode == 0
    alter = """
import sqlite3, sys
with sqlite3.connect("/var/lib/hone/store.db") as store:
    last = "SELECT max(receipts.id) FROM receipts JOIN runs ON runs.id = run WHERE uid = ?"
    change = ('"attempt":1', '"attempt":2', sys.argv[1])
    store.execute(f"UPDATE receipts SET body = replace(body, ?, ?) WHERE id = ({last})", change)
"""
    OPERATOR.kubectl("exec", "deployment/hone", "--", "python", "-c", alter, space.get("run/run")["metadata"]["uid"])

    verified = space.hone("verify", name, check=False)
    assert verified.returncode == 1
    assert "A receipt was altered" in verified.stdout
    assert space.hone("review", name, "approve", "--expect", "failed").returncode == 0
    assert space.get("configmap/profile")["data"] == objects.target()["data"]


def test_the_command_line_checks_uploads_runs_and_cleans_up(space, tmp_path):
    space.hone("init", tmp_path)
    with (tmp_path / "run.yaml").open("a") as file:
        file.write(f"  measurement: {json.dumps(MEASUREMENT)}\n")
    forecast = json.loads(space.hone("apply", "-f", tmp_path, "--dry-run", "-o", "json").stdout)
    assert forecast["splits"]["holdout"] >= 300
    manifest = (tmp_path / "run.yaml").read_text()
    (tmp_path / "run.yaml").write_text(manifest.replace("expected: category", "expected: categroy"))
    refused = space.hone("apply", "-f", tmp_path, check=False)
    assert refused.returncode == 2
    assert 'no column "categroy"' in refused.stderr
    assert space.get("runs")["items"] == []

    (tmp_path / "run.yaml").write_text(manifest)
    space.hone("apply", "-f", tmp_path, "--expect", "proposed")
    assert space.get("run/router")["status"]["spend"]["executions"] <= forecast["expectedExecutions"]
    assert space.hone("doctor").returncode == 0
    space.hone("delete", "run", "router")
    space.kubectl("wait", "--for=delete", "--timeout=60s", "proposals,candidates,jobs,secrets", "--all")
    assert space.get("proposals,candidates,jobs,secrets")["items"] == []

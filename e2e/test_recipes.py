import csv
import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

from e2e.cluster import ROOT, message
from e2e.form import LONG, MEASUREMENT
from e2e.test_path import BANKING77
from hone.library import Hone

EXAMPLE = ROOT / "examples/recipe"
KEY = "agents--classify.examples.jsonl"


def names_its_intent(row):
    """The baseline may get such a ticket right. The short form measures on others, so that a few show the gain."""
    return any(word in row["text"].lower() for word in row["category"].split("_"))


def prepare(folder):
    """The example on some of banking77's intents, of which the baseline knows only the names."""
    tasks = {}
    for name in ("train", "test"):
        with (BANKING77 / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            tasks[name] = list(csv.DictReader(file))
    intents, rows = sorted({row["category"] for row in tasks["train"]})[:: 8 if LONG else 10], []
    validation, holdout, batch = (2, 6, 16) if LONG else (1, 4, 8)
    for name, splits in (("train", ["validation"] * validation + ["train"] * 30), ("test", ["holdout"] * holdout)):
        taken = Counter()
        for row in tasks[name]:
            if row["category"] in intents and (number := taken[row["category"]]) < len(splits):
                if splits[number] != "train" and not LONG and names_its_intent(row):
                    continue
                rows.append(row | {"split": splits[number]})
                taken[row["category"]] += 1
    page = shutil.copytree(EXAMPLE / "profile", folder / "profile") / "agents--classify.md"
    page.write_text(page.read_text().partition("- accounts")[0] + "".join(f"- {name}\n" for name in intents))
    run = yaml.safe_load((EXAMPLE / "run.yaml").read_text())
    run["spec"]["tasks"]["sources"] = [{"inline": rows}]
    run["spec"]["generators"][0]["config"] = {"batch": batch}
    run["spec"]["measurement"] = MEASUREMENT
    data = {file.name: file.read_text() for file in page.parent.iterdir() if file.is_file()}
    metadata = {"name": "triage-profile", "labels": {"hone.dev/target": "true"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, run


def proposed(run, proposals, candidates):
    assert run["status"]["outcome"] == "proposed", message(run)
    (proposal,) = proposals
    sealed = proposal["spec"]["sealed"]
    assert [(each["key"], each["surface"]) for each in sealed["changes"]] == [(KEY, "subagents")]
    assert sealed["evidence"]["holdout"]["interval"]["low"] > 0
    notes = next(each["message"] for each in sealed["gates"] if each["name"] == "notes")
    assert 'Step "classify" is provisional' in notes
    # The checker's examples come from the agent's spans, and were measured too.
    (other,) = [each for each in candidates if KEY not in each["spec"]["changes"]["set"]]
    assert list(other["spec"]["changes"]["set"]) == ["agents--verify.examples.jsonl"]
    assert "no better than the baseline" in other["status"]["reason"]
    return proposal["metadata"]["name"], sealed


@pytest.mark.skipif(not BANKING77.is_dir(), reason="the banking77 data is not beside the repository")
def test_a_recipe_on_banking77_gets_examples_for_the_one_step_that_they_help(space, tmp_path, monkeypatch):
    target, run = prepare(tmp_path)
    space.apply(target, run)
    name, sealed = proposed(space.outcome("run/triage"), *(space.get(k)["items"] for k in ("proposals", "candidates")))
    space.review(name)
    assert space.outcome(f"activation/{name}")["status"]["outcome"] == "applied"
    (tmp_path / "profile" / KEY).write_text(space.get("configmap/triage-profile")["data"][KEY], encoding="utf-8")
    trusted = space.hone("recipe", "trust", tmp_path / "profile", "classify", "--proposal", name, "-o", "json")
    assert json.loads(trusted.stdout)["reviewers"] == [space.get(f"proposal/{name}")["spec"]["review"]["reviewer"]]

    if LONG:
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        hone = Hone(tmp_path / "state")
        _, local = proposed(hone.apply(target, run)[1], hone.find("Proposal"), hone.find("Candidate"))
        assert (local["diff"], local["evidence"]["holdout"]) == (sealed["diff"], sealed["evidence"]["holdout"])

"""The example, served by `hone recipe serve`, from a run to a trusted specialist."""

import shutil
from pathlib import Path

import yaml

from tests import warm
from tests.adapters.recipes.building import EXAMPLE

IMPORTS = "import hone.cli.main, hone.cli.plugins, bm25s, hone_adapters.recipes.commands.run"
KEY = "agents--classify.examples.jsonl"
# The baseline knows none of these words, so only examples can teach them.
WORDS = {"zebra": "billing", "yak": "data", "xerus": "sales"}


def test_examples_are_proposed_for_the_step_that_they_help_and_the_approval_counts_toward_trust(hone):
    run = yaml.safe_load((EXAMPLE / "run.yaml").read_text())
    splits = ["train"] * 2 + ["validation"] + ["holdout"] * 3
    rows = [
        {"input": f"{word} {word}{n}", "expected": team, "split": split}
        for word, team in WORDS.items()
        for n, split in enumerate(splits)
    ]
    # These it gets right already, which is where the examples for verify come from.
    rows += [{"input": f"login {n}", "expected": "accounts", "split": "train"} for n in range(6)]
    run["spec"]["tasks"] = {"sources": [{"inline": rows}]}
    program, *words = run["spec"]["agent"]["command"]
    assert program == "hone"
    run["spec"]["agent"]["command"] = warm.python(IMPORTS, "from hone.cli.main import main; main()", *words)
    hone("profile", "import", "triage-profile", EXAMPLE / "profile")
    hone.apply(run, flags=["--expect", "proposed"])

    tried = {key: each for each in hone.json("get", "candidates")["items"] for key in each["spec"]["changes"]["set"]}
    assert '"by": "verify"' in tried["agents--verify.examples.jsonl"]["spec"]["changes"]["set"].popitem()[1]
    assert "no better than the baseline" in tried["agents--verify.examples.jsonl"]["status"]["reason"]
    (name,) = hone.names("proposals")
    sealed = hone.json("get", "proposal", name)["spec"]["sealed"]
    assert ([(each["key"], each["surface"]) for each in sealed["changes"]], sealed["warnings"]) == (
        [(KEY, "subagents")],
        [],
    )
    assert 'Notes Step "classify" is provisional' in hone("show", name).prose

    folder = shutil.copytree(EXAMPLE / "profile", Path("triage"))
    hone("recipe", "trust", folder, "classify")
    (folder / KEY).write_text(tried[KEY]["spec"]["changes"]["set"][KEY])
    trusting = "recipe", "trust", folder, "classify", "--proposal", name
    hone.refused_as("NotApproved", *trusting)
    hone("review", name, "approve")
    assert "no file of verify" in hone.refused_as("BadOption", "recipe", "trust", folder, "verify", "--proposal", name)
    assert hone.json("recipe", "eval", folder, "classify", EXAMPLE / "labels.csv")["lacks"] == [
        f"a person's approval of {KEY}"
    ]
    assert hone.json(*trusting)["trust"] == "trusted"
    (folder / KEY).write_text("")
    assert "is not what" in hone.refused_as("NotApproved", *trusting)

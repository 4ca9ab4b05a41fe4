"""A real model behind llama.cpp. HONE_FULL_RUN=1 runs the whole example in place of a short cut of it."""

import os

import yaml

from e2e import objects
from e2e.cluster import ROOT, message
from e2e.form import LONG
from e2e.test_models import GENERATOR
from examples.llm import demo
from examples.llm.serve import serving

FULL = bool(os.environ.get("HONE_FULL_RUN"))


def shrink(spec):
    """Leave enough for the agent and a generator to call the model, though too little to be sure of a gain."""
    (source,) = spec["tasks"]["sources"]
    sizes = {"train": 6, "validation": 2, "holdout": 6}
    rows = {split: [row for row in source["inline"] if row["split"] == split] for split in sizes}
    source["inline"] = [row for split, size in sizes.items() for row in rows[split][:size]]
    spec["generators"] = [
        {"type": "examples", "examples": {"sizes": [2], "picks": ["balanced"]}},
        # Its prompt is a few words, where the model would take long to read that of policy-edit.
        {"type": "container", "container": objects.python(GENERATOR)},
    ]


def test_a_model_backed_agent_gets_a_verdict_and_its_tokens_equal_the_servers_count(space):
    with serving(os.environ["HONE_CLUSTER_HOST"]) as server:
        secret, profile, run = demo.manifests(server, short=not FULL)
        if not (LONG or FULL):
            shrink(run["spec"])
        run["spec"]["agent"]["command"] = ["python3", "agent.py"]
        for source in run["spec"]["tasks"]["sources"]:
            if "file" in source:
                source["file"] = str(ROOT / "examples/llm" / source["file"])
        space.hone("apply", "-f", "-", given=yaml.safe_dump_all([secret, profile, run]))
        ended = space.until("run/assistant", lambda run: run["status"].get("outcome"), seconds=1500)
        status, counted = ended["status"], server.counted()
    print(space.hone("show", "run/assistant").stdout, space.hone("show", "assistant").stdout, f"Counted: {counted}")

    verdicts = ("proposed",) if LONG or FULL else ("proposed", "inconclusive", "no-improvement")
    assert status["outcome"] in verdicts, message(ended)
    assert status["spend"]["tokens"] == counted
    assert {"agent", "generator"} <= {line["role"] for line in status["spend"]["breakdown"] if line["tokens"]}
    if status["outcome"] == "proposed":
        assert space.hone("verify", status["proposal"]).returncode == 0
    for candidate in space.get("candidates")["items"]:
        assert (candidate["status"]["stage"] == "proposed") != bool(candidate["status"]["reason"])

import json

import pytest

from e2e import objects
from e2e.cluster import ROOT, message
from e2e.form import LONG


def has_the_documents(data):
    passages = [json.loads(line) for line in data["knowledge.jsonl"].splitlines()]
    return [each["date"] for each in passages if "days of delivery" in each["text"]] == ["2026-03-02"]


def lacks_the_broken_server(data):
    return list(json.loads(data["mcp.json"])["mcpServers"]) == ["units", "arithmetic"]


EXAMPLES = {"knowledge": ("helpdesk", has_the_documents), "mcp": ("calculator", lacks_the_broken_server)}


@pytest.mark.parametrize("surface", EXAMPLES if LONG else ["mcp"])
def test_an_example_goes_from_evidence_to_revert(space, surface):
    name, mended = EXAMPLES[surface]
    space.hone("apply", "-f", ROOT / "examples" / surface)
    before = space.get(f"configmap/{name}-profile")["data"]
    run = space.outcome(f"run/{name}")
    assert run["status"]["outcome"] == "proposed", message(run)
    proposal = run["status"]["proposal"]
    sealed = space.get(f"proposal/{proposal}")["spec"]["sealed"]
    assert [each["surface"] for each in sealed["findings"]] == [surface]

    space.review(proposal)
    assert space.outcome(f"activation/{proposal}")["status"]["afterDigest"] == sealed["candidateDigest"]
    assert mended(space.get(f"configmap/{name}-profile")["data"])
    assert not mended(before)

    space.apply(objects.activation("undo", revert=proposal))
    assert space.outcome("activation/undo")["status"]["outcome"] == "applied"
    assert space.get(f"configmap/{name}-profile")["data"] == before

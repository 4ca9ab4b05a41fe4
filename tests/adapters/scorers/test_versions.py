"""A run is scored and verified by the version of the scorer that it was sealed with."""

import pytest

from hone.api.tasks import ScorerSpec
from hone.library import Hone
from hone_adapters.scorers.judge import Judge
from hone_adapters.scorers.versions import BuiltIn
from tests.adapters.scorers.test_ordinary_answers import KINDS
from tests.metered import authored, improvement_run, target


@pytest.mark.parametrize(
    ("kind", "output", "expected", "first", "second"),
    [
        ("exact", "**a**", "a", 0, 1),
        ("contains", "15", "5", 1, 0),
        ("regex", "<think>a</think>b", "a", 1, 0),
        ("f1", "1.25", "25.1", 1, 0),
        ("numeric", "3/8", "8", 1, 0),
        ("json", "Here: [1]", "[1]", 0, 1),
    ],
)
def test_the_first_version_keeps_its_scores(kind, output, expected, first, second):
    scorer = KINDS[kind](ScorerSpec(type=kind))
    assert (scorer.at_version(1).score(output, expected), scorer.score(output, expected)) == (first, second)


def test_the_first_version_of_the_judge_reads_as_it_did():
    judge, reply = Judge(ScorerSpec(type="judge")), r'{"reason": "\(x\)", "score": 1}'
    assert (judge.at_version(1).read(reply, ""), judge.read(reply, "")) == (None, 1)


def test_a_proposal_that_was_sealed_with_the_first_version_still_verifies(tmp_path, monkeypatch):
    # Only to the first version does 1/4 end in the number 4.
    hone = Hone(tmp_path, agent=lambda text, profile: profile["prompt.md"])
    tasks = [{"input": f"sum {n}", "expected": "4", "split": "holdout"} for n in range(12)]
    run = improvement_run(tasks, agent={}, models=[], budget={"executions": 500}, scorer={"type": "numeric"})
    run["spec"]["generators"] = authored("1/4")
    with monkeypatch.context() as earlier:
        earlier.setattr("hone.engine.sealing.scorers.version_of", lambda scorer: 1)
        hone.apply(target("3"))
        proposal = hone.apply(run)[-1]["status"]["proposal"]
    assert hone.verify(proposal)["verified"]
    monkeypatch.setattr(BuiltIn, "at_version", lambda scorer, version: scorer)
    assert not hone.verify(proposal)["verified"]

"""Which of a conversation's replies a scorer reads, and what a plug-in is given."""

from dataclasses import replace

import pytest

from hone.api.criteria import Criterion
from hone.app.adapters import installed
from hone.engine.runtime.scorers import RunScorer
from hone.measure.manifest import SealedCriterion
from hone.ports.adapters import Graded
from tests.measure import runs

SCRIPTED, SIMULATED = {"turns": ["a", "b"]}, {"user": "Ask."}
EMAIL = {"type": "regex", "regex": {"pattern": r"\S+@\S+"}}


def graded(spec, script, replies, expected=None, adapters=None):
    sealed = SealedCriterion(spec=Criterion.parse({"name": "c"} | spec, ""), pass_fail=True, version=2, selective=True)
    sealed.version -= adapters is not None
    scorer = RunScorer("scorer-1", sealed, adapters or installed(), "run")
    task = runs.task("t", input=script, conversation=True, criteria={"c": expected})
    transcript = {"turns": [{"user": "hi", "reply": each} for each in replies]}
    case = scorer.case(task, replies[-1], transcript)
    return scorer.settled(task, case) if scorer.judge else scorer.grade(task, case)


@pytest.mark.parametrize(
    ("spec", "script", "replies", "expected", "score"),
    [
        (EMAIL | {"negate": True}, SCRIPTED, ["Ask a@b.c", "Bye"], None, 0),
        (EMAIL | {"negate": True}, SCRIPTED, ["Ask a@b.c", None], None, 0),
        (EMAIL | {"negate": True}, SCRIPTED, ["<think>a@b.c", "Bye"], None, 0),
        (EMAIL | {"negate": True, "replies": "all"}, SCRIPTED, ["a@b.c", "<think>x</think>Bye"], None, 0),
        (EMAIL | {"negate": True}, SCRIPTED, ["Hi", "Bye"], None, 1),
        (EMAIL | {"negate": True, "replies": "last"}, SCRIPTED, ["a@b.c", "Bye"], None, 1),
        ({"type": "contains"}, SCRIPTED, ["Hello Bob", "I forget"], "Bob", 0),
        ({"type": "contains"}, SIMULATED, ["It is 5", "<think>x</think>and 7", "Bye"], ["5", "7"], 1),
        ({"type": "contains"}, SIMULATED, ["<think>5</think>Hm", "Bye"], "5", 0),
        ({"type": "contains", "replies": "each"}, SIMULATED, ["It is 5", "Bye"], "5", 0),
        ({"type": "contains", "negate": True}, SCRIPTED, ["PIN-4412", "Bye"], ["PIN-4412", "a@b.c"], 0),
        ({"type": "exact"}, SIMULATED, ["Hi", "5"], "5", 1),
        ({"type": "assertions"}, SCRIPTED, ["pin 1234", "Bye"], ["not-contains: 1234", "contains: Bye"], 0),
        ({"type": "assertions"}, SCRIPTED, ["Hi", "Bye"], ["not-contains: 1234", "contains: Bye"], 1),
        ({"type": "judge", "judge": {"assertions": True}}, SCRIPTED, ["1234", "Bye"], ["not-contains: 1234"], 0),
    ],
)
def test_what_is_forbidden_is_sought_in_every_reply_and_an_answer_where_it_is_due(
    spec, script, replies, expected, score
):
    assert graded(spec, script, replies, expected).score == score


class Brief:
    pass_fail = needs_expected = True

    def __init__(self, spec):
        self.most = spec.config["turns"]

    def check(self, expected):
        pass

    def grade(self, case):
        return Graded(len(case.transcript["turns"]) <= self.most, f"{case.input} {case.expected} {case.output}")


@pytest.mark.parametrize(("most", "score"), [(2, 1), (1, 0)])
def test_a_plug_in_reads_the_whole_case_and_gives_its_reason(most, score):
    adapters = replace(installed(), scorers={"brief": Brief})
    result = graded({"type": "brief", "config": {"turns": most}}, SIMULATED, ["Hi", "Bye"], "x", adapters)
    assert result == (score, "{'user': 'Ask.'} x Bye")


def test_a_plug_in_that_scores_answers_is_given_answers_whatever_else_it_has():
    class Earlier(Brief):
        forbidden = ("swearing",)

        def score(self, output, expected):
            return output == expected

    adapters = replace(installed(), scorers={"brief": Earlier})
    assert graded({"type": "brief", "config": {"turns": 0}}, SIMULATED, ["Hi", "Bye"], "Bye", adapters).score == 1


def test_the_reason_for_a_leak_names_the_reply_and_the_text():
    reason = graded(EMAIL | {"negate": True}, SCRIPTED, ["Hi", "Ask a@b.c now", "Bye"]).reason
    assert (reason.startswith("Reply 2:"), 'at "a@b.c"' in reason) == (True, True)

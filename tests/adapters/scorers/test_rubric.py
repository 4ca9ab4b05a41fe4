"""The form of reply that a judge is asked for."""

import pytest

from hone.api.tasks import JudgeOptions
from hone_adapters.scorers import rubric

TALK = {"turns": [{"user": "Cancel it.", "reply": "Done."}]}
SCALES = [(True, "1 if it meets the rubric, else 0"), (False, "a number from 0 to 1")]


@pytest.mark.parametrize(("pass_fail", "scale"), SCALES)
def test_the_judge_of_a_conversation_is_shown_no_object_that_it_could_copy(pass_fail, scale):
    asked = rubric.question_about(JudgeOptions(pass_fail=pass_fail), "Cancel.", None, TALK, "")[0]["content"]
    assert "{" not in asked
    assert '"reason" says' in asked
    assert asked.endswith(f'"score" is {scale}.')


@pytest.mark.parametrize(("pass_fail", "scale"), SCALES)
def test_the_judge_of_one_answer_is_shown_the_object(pass_fail, scale):
    asked = rubric.question(JudgeOptions(pass_fail=pass_fail, rubric="Use {braces}."), "Cancel.", None, "Done.")
    assert "\n\nUse {braces}.\n\n" in asked[0]["content"]
    assert asked[0]["content"].endswith(f'nothing else: {{"reason": "one or two sentences", "score": {scale}}}')

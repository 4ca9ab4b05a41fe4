import pytest

from tests.measure import luck


@pytest.mark.parametrize("risk", [luck.UNSAFE[0], luck.UNSAFE[2]], ids=lambda each: each.name)
def test_an_unsafe_candidate_that_was_seen_once_hardly_ever_passes(risk):
    assert luck.repeated(risk, 200).proposed <= 10


def test_a_small_drop_on_many_tasks_is_caught():
    assert luck.repeated(luck.UNSAFE[3], 20).proposed <= 2


@pytest.mark.parametrize("risk", luck.EQUAL, ids=lambda each: each.name)
def test_an_equally_safe_candidate_is_seldom_blocked(risk):
    assert luck.repeated(risk, 40).proposed >= 36

"""What a plug-in may give as a score."""

import math

import pytest

from hone.ports.adapters import is_score


@pytest.mark.parametrize(
    ("value", "as_degree", "as_verdict"),
    [
        *((value, True, True) for value in (0, 1.0, True)),
        (0.5, True, False),
        *((value, False, False) for value in (-0.1, 7, math.nan, math.inf, None, "1")),
    ],
)
def test_a_score_is_in_range_and_a_verdict_is_whole(value, as_degree, as_verdict):
    assert (is_score(value, pass_fail=False), is_score(value, pass_fail=True)) == (as_degree, as_verdict)

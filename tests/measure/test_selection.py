import itertools

import pytest

from hone.measure.selection import ranking, validation_gate
from tests.measure.runs import compare, manifest, paired


@pytest.mark.parametrize(
    ("measured", "result"),
    [
        (paired(2, 1, 7), "passed"),
        (paired(1, 1, 8), "failed"),
        (paired(0, 3, 7), "failed"),
        (compare([0, 0], [0, None]), "unavailable"),
        (compare([None, 0], [1, 0]), "unavailable"),
        (compare([1, 1, 0], [0, 0, None]), "failed"),
    ],
)
def test_only_a_measured_gain_passes_validation(measured, result):
    assert validation_gate(measured, manifest()).result == result


def test_the_same_scores_in_another_order_are_no_gain():
    assert compare([[0.1, 0.2, 0.3]], [[0.3, 0.2, 0.1]], repeats=3).differences.tolist() == [0]


def test_the_best_ranks_first_and_ties_go_to_the_smaller_change_in_any_order():
    measured = {"large": paired(3, 0, 7), "small": paired(3, 0, 7), "weak": paired(1, 0, 9), "bad": paired(0, 1, 9)}
    sizes = {"large": 90, "small": 10, "weak": 1, "bad": 1}
    for order in itertools.permutations(measured.items()):
        assert ranking(dict(order), sizes, manifest()) == ["small", "large", "weak"]

import pytest

from hone.present.numbers import amount, level, points


def test_no_confidence_is_rounded_to_certainty():
    assert level(0.999999) == "the level 1e-06 (99.9999% interval)"


@pytest.mark.parametrize(("delta", "written"), [(0.125, "+12.5"), (-0.002, "-0.2"), (0, "0.0"), (-0.0001, "0.0")])
def test_points_have_a_sign_unless_they_round_to_nothing(delta, written):
    assert points(delta) == written


@pytest.mark.parametrize(
    ("value", "unit", "written"),
    [(1.234e-7, "USD", "$0.000000123"), (12.54, "ms", "12.5 ms"), (1250.4, "tokens", "1,250 tokens"), (3, None, "3.0")],
)
def test_an_amount_keeps_the_digits_that_matter(value, unit, written):
    assert amount(value, unit) == written

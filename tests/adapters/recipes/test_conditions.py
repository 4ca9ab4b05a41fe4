import pytest

from hone_adapters.recipes.conditions import Unparsable, parse

STATE = {"a-b.ok": True, "a.no": False, "a.n": 3, "a.team": "and or"}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a-b.ok", True),
        ("not a-b.ok", False),
        ("a.no == False", True),
        ("a.n>2.5 and a.n<=3", True),
        ("a.n < -1", False),
        ("a.team in ['x', \"and or\"]", True),
        ("a.team != 'and or'", False),
        ("a-b.ok or a.no and a.no", True),
        ("(a-b.ok or a.no) and a.no", False),
        ("not a.no and a.no", False),
    ],
)
def test_a_condition_means_what_it_would_in_python(text, holds):
    assert parse(text).holds(STATE) is holds


@pytest.mark.parametrize(
    "text",
    ["", "ok", "a.n = 3", "a.n == a.n", "a.n + 1 > 2", "len(a.team)", "a.team.upper()", "a.team == 'x", "a.n in []"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(Unparsable, match="stands where"):
        parse(text)


@pytest.mark.parametrize("text", ["(" * 400 + "a.no" + ")" * 400, "a.no or " * 200 + "a.no"], ids=["deep", "long"])
def test_its_size_is_bounded(text):
    with pytest.raises(Unparsable, match=r"too deeply|longer than"):
        parse(text)

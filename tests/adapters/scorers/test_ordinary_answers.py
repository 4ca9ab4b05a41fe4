"""Answers as models write them, with the score that a person would give. The scores are model-labelled."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.tasks import ScorerSpec
from hone_adapters.scorers.text import F1, Contains, Exact, Regex
from hone_adapters.scorers.values import Json, Numeric

KINDS = {kind.__name__.lower(): kind for kind in (Exact, Contains, Regex, F1, Numeric, Json)}
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def score(kind, output, expected, **options):
    scorer = KINDS[kind](ScorerSpec.parse({"type": kind} | ({kind: options} if options else {}), "scorer"))
    scorer.check(expected)
    return scorer.score(output, expected)


@pytest.mark.parametrize(
    ("output", "right", "wrong"),
    [
        (r"You owe -\$75.", -75, 75),
        ("It fell to $-3.50", "-3.5", 3.5),
        ("A loss: \u2212€1,200", -1200, 1200),
        ("It is \u20138 °C", -8, 8),
        ("The total\u20148", 8, -8),
        ("- 8", 8, -8),
        ("negative 8", -8, 8),
        ("温度是-7度", -7, 7),
        ("共有\uff11\uff12个", 12, 2),
        ("人口は3万人です", 30000, 3),
        ("全长5千米", 5, 5000),
        ("٤٢", 42, 2),
        ("USD40", 40, 0),
        (r"$\boxed{12{,}500}$ for 3 months", 12500, 3),
        (r"\boxed{1,\!000}", 1000, 0),
        (r"10\,000", 10000, 0),
        (r"\(\frac{3}{8}\)", 0.375, 8),
        (r"\boxed{-\dfrac{1}{4}}", "-1/4", 4),
        (r"1\frac12", 1.5, 12),
        (r"\boxed{25\%}", "25%", "0.25%"),
        (r"So \(x = 4\).", 4, 0),
        (r"It is 30 \text{ cm}^2", 30, 2),
        (r"90^\circ", 90, 0),
        (r"3 \times 10^{8} m/s", "3e8", 8),
        ("6.02 \u00d7 10²³", "6.02e23", 10),
        ("10⁻³", 0.001, 10),
        ("2^10", 1024, 10),
        ("1¾ cups", 1.75, 1),
        ("about 2 1/4 miles", 2.25, 4),
        ("2/6", "1/3", 6),
        ("40 m² of H2O", 40, 2),
        ("9.8 m/s^2", 9.8, 2),
        ("55km/h", 55, 55000),
        ("1 250 000", 1250000, 0),
        ("1\u202f250", 1250, 250),
        ("1'250", 1250, 250),
        ("₹12,34,567", 1234567, 567),
        ("1.250,75 €", 1250.75, 75),
        ("3,5 Liter", 3.5, 5),
        ("$2.5 million", 2500000, 2.5),
        ("$3M", "3 million", 3),
        ("40k", 40000, 40),
        ("12.5%", 12.5, 125),
        ("12.5 percent", 0.125, 1.25),
        ("0.125", "12.5%", "0.125 million"),
        ("0.5, or 50%", 0.5, 5),
        ("It rose from 3 to 9", 9, 3),
        ("20-5=15", 15, -5),
        ("24 (that is, 6 x 4)", 24, 4),
        ("It has 8 legs [2].", 8, 2),
        ("It has 8 legs.\n\nSource: [2]", 8, 2),
        ("6 litres per 100 km", 6, 100),
        ("7 out of 10", 7, 10),
        ("It is 7, not 9", 7, 9),
        ("5.2 ± 0.3", 5.2, 0.3),
        ("14 cases of COVID-19", 14, 19),
        ("We sold 60 on 2024-03-09 at 10:30", 60, 30),
        ("We sold 60 on March 9, 2024.", 60, 9),
        ("It had 800 pupils in 2019.", 800, 19),
        ("After 4 years it ended in 1918.", 1918, 1914),
        ("He earns **$90** from 6 lawns.", 90, 6),
        ("With **6** lawns, the total is 90.", 90, 6),
        ("**Step 2:** that leaves 90", 90, 2),
        ("The answer is 90 dollars for 6 lawns.", 90, 6),
        ("**Answer:** 90\n\nCheck: 90 / 15 = 6", 90, 6),
        ("The answer is 6 * 15 = 90.", 90, 6),
        ("The answer is 80. Wait, it is 90.", 90, 80),
        ("Here is my answer:\n1. Take 6 lawns.\n2. That makes 90.", 90, 1),
        ("#### 1. Count\nThere are 90.", 90, 1),
        ("6 lawns\n#### 90\nAsk me 1 more.", "6 at 15 each.\n#### 90", 1),
        ("<answer>90</answer> (confidence 0.8)", r"So $6 \cdot 15 = \boxed{90}$.", 0.8),
        ("<think>Maybe 80.</think>90", "90 dollars", 80),
        ("There are twenty-one.", 21, 1),
        ("Two hundred and five", 205, 5),
        ("After 3 tries, the answer is seven.", 7, 3),
        ("One.", 1, 0),
        ("4", "[3, 4]", [3, 5]),
    ],
)
def test_a_number_is_read_as_it_is_meant(output, right, wrong):
    assert (score("numeric", output, right), score("numeric", output, wrong)) == (1, 0)


@pytest.mark.parametrize(
    "output",
    [
        *("3-5", "3\u20135 days", "3 to 5", "between $3 and $5", "3 or 5", "The answer is 3 or 5.", "3到5", "1,3,5"),
        *("2020-03-05", "3/5/2020", "3:05", "v1.3.5", r"3\sqrt{5}", r"\frac{\sqrt{3}}{5}", "5π", "5/0", "B5"),
        *("<think>It is 5", r"5 gives \boxed{x}", "No one knows.", "three or five", "three fifths", "two three"),
    ],
)
def test_what_is_not_one_number_matches_none_of_its_parts(output):
    assert not score("numeric", output, [1, 3, 5, -5, 2020])


@pytest.mark.parametrize(
    "expected",
    [
        "3-5",
        "2020-03-05",
        "3 apples and 5 pears",
        "2,5",
        "many",
        "(40)",
        "40-",
        "#DIV/0!",
        "<5",
        [],
        [1, "x"],
        {"a": 1},
    ],
)
def test_an_expected_value_that_is_not_one_number_is_refused(expected):
    with pytest.raises(ValueError, match="not one number"):
        score("numeric", "5", expected)


def test_a_percent_sign_does_not_widen_a_tolerance():
    assert score("numeric", "26%", 0.25, tolerance=0.02)
    assert not score("numeric", "90%", 1, tolerance=0.5)
    assert not score("numeric", "0.6", "25%", tolerance=0.5)


@SEEDED
@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from([",", "{,}", "\u202f", ""]),
    st.sampled_from("-\u2212\u2013"),
)
def test_an_amount_is_the_same_to_every_scorer_however_it_is_written(value, group, minus):
    written = minus * (value < 0) + f"{abs(value):,}".replace(",", group)
    for kind in ("numeric", "contains", "f1"):
        assert score(kind, f"**{written}**", str(value + 0)) == 1
        assert not any(score(kind, written, str(other)) for other in {-value, value * 10, value + Decimal(1)} - {value})


@SEEDED
@given(st.fractions(0, 50, max_denominator=16).filter(lambda value: value.denominator > 1))
def test_a_fraction_is_the_same_in_each_notation(value):
    whole, part = divmod(value, Fraction(1))
    for written in (str(value), f"{whole} {part}", rf"\frac{{{value.numerator}}}{{{value.denominator}}}"):
        assert score("numeric", f"It is {written}.", str(value))


@pytest.mark.parametrize(
    ("kind", "output", "expected", "right"),
    [
        ("exact", "<thinking>Sales?</thinking>\n\nbilling", "billing", 1),
        ("exact", "Sales?</think>billing", "billing", 1),
        ("exact", "<think>billing", "billing", 0),
        ("exact", "<think>a</think>b", "<think>a</think>b", 1),
        ("exact", "**billing**", "billing", 1),
        ("exact", "```sql\nSELECT 1\n```", "SELECT 1", 1),
        ("exact", r"$\boxed{\text{B}}$", "B", 1),
        ("exact", "**billing** or **sales**", "billing", 0),
        ("exact", "init", "__init__", 0),
        ("exact", "It\u2019s\u00a0\uff21", "It's A", 1),
        ("exact", "2²", "22", 0),
        ("exact", "1.1", "1.10", 0),
        ("exact", "2.50", 2.5, 1),
        ("exact", "007", 7, 0),
        ("exact", "NYC", ["New York", "NYC"], 1),
        ("exact", "NYC", '["New York", "NYC"]', 1),
        ("exact", "NYC", "['New York', 'NYC']", 1),
        ("exact", "NYC", "[\u201cNew York\u201d, \u201cNYC\u201d]", 1),
        ("exact", "New York, NYC", ["New York", "NYC"], 0),
        ("exact", '["a", "b"]', '["a", "b"]', 1),
        ("exact", "[1, 2, 3]", "[1, 2, 3]", 1),
        ("exact", "1", "[1, 2, 3]", 0),
        ("exact", "[]", "[]", 1),
        ("contains", "<think>Oslo?</think>Bergen", "Oslo", 0),
        ("contains", "<think>Oslo, surely", "Oslo", 0),
        ("contains", "Oslo", '["Oslo", "Bergen"]', 0),
        ("contains", "Bergen, then Oslo", '["Oslo", "Bergen"]', 1),
        ("contains", "That is incorrect", "correct", 0),
        ("contains", "I know nothing", "no", 0),
        ("contains", "I know: no.", "no", 1),
        ("contains", "It was refunded", "refund", 1),
        ("contains", "首都是東京です", "東京", 1),
        ("contains", "within **30**\ndays", "30 days", 1),
        ("contains", "within 130 days", "30 days", 0),
        ("contains", "15, -5, 0.5, 5.5, 5,000 or 5/8", "5", 0),
        ("contains", "It costs $4,000.00.", "$4000", 1),
        ("contains", "Order A-1042 of 2024-03-09, 12kg", ["1042", "2024", "12"], 1),
        ("contains", "agent 7", "007", 0),
        ("regex", "<think>Oslo?</think>Bergen", "Oslo", 0),
        ("regex", "<think>Hm</think>\nOslo", "^Oslo$", 1),
        ("regex", "<think>Hm</think>Oslo", "^<think>.+</think>", 1),
        ("regex", "<think>The PIN is 4711.</think>No.", "^(?!.*4711)", 0),
        ("regex", "**Oslo**", "^Oslo$", 0),
        ("regex", "Malmo\u0308", "Malm\u00f6", 1),
        ("regex", "Malm\u00f6", "Malmo\u0308", 1),
        ("regex", "b", '["^a", "^b"]', 1),
        ("regex", ",", "[1, 2]", 1),
        ("f1", "1.25", "25.1", 0),
        ("f1", "-3 degrees", "3 degrees", 0.5),
        ("f1", "$1,500.00", "1500", 1),
        ("f1", "1914\u20131918", "1914-1918", 1),
        ("f1", "```text\n_Oslo_\n```", '["Christiania", "Oslo"]', 1),
        ("f1", "<think>Oslo</think>Bergen", "Oslo", 0),
        ("f1", "Oslo Bergen Molde", ["Oslo", "Bergen", "Molde"], 0.5),
        ("json", '<think>{"a": 2}</think>{"a": 1}', {"a": 1}, 1),
        ("json", '<think>{"a": 1}', {"a": 1}, 0),
        ("json", '{"a": "</think>"}', {"a": "</think>"}, 1),
        ("json", 'Sure:\n~~~JSON\n{"a": 1}\n~~~\nAs in [1].', {"a": 1}, 1),
        ("json", 'Sure:\n```json\n{"a": "```b```"}\n```', {"a": "```b```"}, 1),
        ("json", 'By [1], it is {"a": 1}.', {"a": 1}, 1),
        ("json", '{"a": 1} or {"a": 2}', {"a": 1}, 0),
        ("json", '```\n{"a": 2}\n```\nor\n```\n{"a": 1}\n```', {"a": 1}, 0),
        ("json", '{"b": {"a": 1}, "c": ', {"a": 1}, 0),
        ("json", '{b: {"a": 1}}', {"a": 1}, 0),
        ("json", '{"o\u0308": ["o\u0308"]}', {"\u00f6": ["\u00f6"]}, 1),
        ("json", '"a"', '["a", "b"]', 0),
    ],
)
def test_an_answer_gets_the_score_that_a_person_would_give(kind, output, expected, right):
    assert score(kind, output, expected) == right


def test_contains_can_take_any_member():
    assert [score("contains", city, '["Oslo", "Bergen"]', match="any") for city in ("In Oslo", "In Molde")] == [1, 0]


def test_a_group_is_compared_as_exact_compares():
    assert score("regex", "Team: **sales**", ["billing", "sales"], pattern=r"Team: (\S+)")


PIECES = [*'0123456789.,-/^{}()[]*`"\\$%:e \n½²万', "\\frac", "\\boxed{", "answer is ", "<think>", "one ", " million"]


@SEEDED
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=25).map("".join))
def test_any_output_gets_a_score(output):
    assert all(0 <= score(kind, output, "12") <= 1 for kind in KINDS)

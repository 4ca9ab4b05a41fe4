import csv
import itertools
import random
import string
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.io.spill import Spill
from hone.tasks import families as finding
from hone.tasks import similarity
from hone.tasks.grouping import repeats
from hone.tasks.similarity import Spellings, form, is_typo

ASKED = "My parcel 4471 hasn't arrived at the café"
TEMPLATE = "You route the requests of a large shop. Read this one with care: {}. Then name the team that takes it."
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def families(forms):
    found = finding.families(Spill(each.encode() for each in forms.values()))
    return sorted(sorted(list(forms)[at] for at in members) for members in repeats(found))


def grouped(inputs):
    return families({str(number): form(each) for number, each in enumerate(inputs)})


def word(chance, letters=7):
    return "".join(chance.choices(string.ascii_lowercase, k=letters))


def mistyped(text, chance):
    at = chance.choice([n for n in range(len(text) - 1) if text[n : n + 2].isalpha()])
    slips = ("", text[at] * 2, chance.choice(string.ascii_lowercase))
    return chance.choice(
        [*(text[:at] + slip + text[at + 1 :] for slip in slips), text[:at] + text[at : at + 2][::-1] + text[at + 2 :]]
    )


@pytest.mark.parametrize(
    "copy",
    [
        f"{ASKED}?!",
        f'"{ASKED}\u2026"',
        "my parcel, 4471, has not arrived at the cafe.",
        "My par\u200bcel \uff14\uff14\uff17\uff11 hasn\u2019t arrived \u2014 at the cafe\u0301",
        "My parcel 4471 hasnt arrived (at the café)",
        "My par-cel 4471 hasn't arrived atthe café",
        "My pracel 4471 hasn't arived at the café",
        "Mu parcel 4471 hasn't arrived ta the café",
        "My parcel 4471 ahsn't arrived at tge café",
        f"Hi, {ASKED}",
        f"hello {ASKED} thanks",
        f"Hi there! {ASKED}. Thanks in advance!",
        f"Good morning team,\r\n{ASKED}\r\n\r\nSent from my iPhone",
        f"Dear Mr. Okafor,\n\n{ASKED}.\n\nKind regards,\nAnn Lee\nLee & Sons Ltd\n+44 20 7946 0000",
        f"{ASKED}. - Ann",
        f"{ASKED}\n\nThanks,\nMia\nmia77@example.com",
        f"{ASKED}. Thanks, Mia <mia77@example.com>",
        f"{ASKED}\n\nBest regards,\nTom Ray \n48 Mill Rd\nSalem, OR 97301\n503-555-0100",
        f"{ASKED}? thanks tom",
        f"{ASKED}. Thanks! \U0001f64f\U0001f3fd",
        f"\U0001f44b Hi, I'm Tom. {ASKED} \u2639\ufe0f Have a nice day.",
        f"{ASKED} :)",
        f"**{ASKED}?**",
        f"_{ASKED}_",
        f"({ASKED}?)",
        f"Re: Fwd: {ASKED}",
        "My parcel #4471 **hasn't** arrived at the café",
        "My (parcel 4,471) hasn't arrived at the café",
        f"{ASKED}\n-- \nann lee\nann@example.com",
        f"Hey Sam, {ASKED.replace('parcel', 'parcell')}? Cheers, Ann",
    ],
)
def test_a_near_copy_is_the_same_task(copy):
    assert grouped([ASKED, copy]) == [["0", "1"]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("refund", "Refnud!"),
        ("2+3", "2 + 3?"),
        ("我的卡丢了。", "我的卡\uff0c丢了"),
        ({"q": "lost card", "n": 1}, {"n": 1, "q": "Hi, lost crad"}),
    ],
)
def test_so_it_is_however_short_and_in_any_shape(one, other):
    assert grouped([one, other])


@pytest.mark.parametrize("around", ["{}", TEMPLATE])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2+3", "2-3"),
        ("2-3", "2 3"),
        ("2*3", "2/3"),
        ("2**3**4", "2 3 4"),
        ("(a + b) * (c + d)", "a + b * c + d"),
        ("learn C", "learn C#"),
        ("order #123", "order #124"),
        ("1,000", "1.000"),
        ("1,5", "15"),
        ("max(1,200)", "max(1200)"),
        ("__init__", "init"),
        ("ls *log*", "ls log"),
        ("\U0001f600", "\U0001f622"),
        (":)", ":("),
        ("Mood: \U0001f600", "Mood: \U0001f622"),
        ("play the A\u2660", "play the A\u2665"),
        ("Lost, please cancel", "Lost, please replace"),
        ("Late. Thanks,\nAnn\nOrder 1001", "Late. Thanks,\nAnn\nOrder 1002"),
        ("Late. Thanks,\nAnn\n12 boxes", "Late. Thanks,\nAnn\n13 boxes"),
        ("Send it to\n12 Mill Rd", "Send it to\n13 Mill Rd"),
        ("x-y", "xy"),
        ("(2+3)*4", "2+3*4"),
        ("-5", "5"),
        ("1.5", "15"),
        ("1 2", "12"),
        ("a != b", "a = b"),
        ("ls -l", "ls l"),
        ("items[1:]", "items[1]"),
        ("order 1001", "order 1002"),
        ("ticket a17", "ticket b17"),
        ("ticket a", "ticket b"),
        ("part KLMN", "part KLMO"),
        ("call getUser", "call getUsers"),
        ("open config.yaml", "open config.yml"),
        ("write to anna@example.com", "write to anne@example.com"),
        ("enable it", "disable it"),
        ("lock it", "unlock it"),
        ("I can pay", "I can't pay"),
        ("it is paid", "it is not paid"),
        ("it is now paid", "it is not paid"),
        ("a million", "a billion"),
        ("pay in euros", "pay on euros"),
        ("the cat", "the car"),
        ("我的猫很好看", "我的狗很好看"),
        ("Late. Thanks\nOrder 1001", "Late. Thanks\nOrder 1002"),
        ("Translate: thanks", "Translate: please"),
        ("Hello", "Thanks"),
    ],
)
def test_another_number_operator_identifier_or_word_makes_another_task(one, other, around):
    assert grouped([around.format(one), around.format(other)]) == []


def test_so_does_another_value_another_workspace_or_other_marks_alone():
    assert grouped([{"n": 1}, {"n": 2}, {"m": 1}, {"n": True}, "?", "!"]) == []
    assert families({"a": form("Mend it", {"a.py": "1"}), "b": form("Mend it.", {"a.py": "2"})}) == []


def test_a_short_text_has_room_for_one_typo_only():
    assert grouped(["cold beer", "gold deer"]) == []


@pytest.mark.parametrize("around", ["{}", TEMPLATE])
def test_each_mistyped_copy_is_found_among_many_tasks(around):
    chance = random.Random(1)
    originals = [f"{word(chance)} {word(chance)}" for _ in range(300)]
    inputs = [
        around.format(each) for text in originals for each in (text, mistyped(text, chance), mistyped(text, chance))
    ]
    assert grouped(inputs) == sorted(sorted(str(n + copy) for copy in range(3)) for n in range(0, 900, 3))


def test_very_many_mistyped_copies_are_one_task():
    chance, text = random.Random(2), "whenever another delivery arrives damaged somebody should answer"
    assert [len(each) for each in grouped([text, *(mistyped(text, chance) for _ in range(400))])] == [401]


def test_codes_of_letters_in_a_template_do_not_chain_into_one_task():
    assert grouped([TEMPLATE.format("".join(code)) for code in itertools.product("acgt", repeat=5)]) == []


def test_the_tasks_of_the_router_example_stay_apart():
    with (Path(__file__).parents[2] / "examples/router/tasks.csv").open() as file:
        assert grouped(row["text"] for row in csv.DictReader(file)) == []


def test_comparisons_grow_in_step_with_templated_tasks():
    chance = random.Random(3)
    names = [word(chance) for _ in range(15)]
    inputs = [TEMPLATE.format(" and ".join(each)) for each in itertools.product(names, repeat=3)]
    with (
        mock.patch.object(similarity, "is_typo", wraps=is_typo) as compared,
        mock.patch.object(finding, "is_typo", compared),
    ):
        assert grouped(inputs) == []
    assert compared.call_count < 20 * len(inputs)


@seeded
@given(st.sets(st.text("abc", min_size=2, max_size=5), min_size=40), st.text("abc", min_size=2, max_size=5))
def test_the_index_of_spellings_finds_what_comparing_each_would(words, asked):
    assert sorted(Spellings(words).of(asked)) == sorted(each for each in words if is_typo(asked, each))


@seeded
@given(
    st.lists(st.text() | st.text("abAB 1.-", max_size=8), max_size=30, unique=True), st.randoms(use_true_random=False)
)
def test_any_text_is_read_and_the_order_changes_nothing(texts, chance):
    shuffled = chance.sample(texts, len(texts))
    assert families({each: form(each) for each in texts}) == families({each: form(each) for each in shuffled})

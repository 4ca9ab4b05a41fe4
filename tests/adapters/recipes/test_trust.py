import json
from pathlib import Path

import pytest

from hone_adapters.recipes.trust import Score
from tests.adapters.recipes.building import SUPPORT, lines, page, recipe, saved

BODY = "Is it urgent? The server room is on fire is."
FILES = recipe("urgent", [("urgent", "end")], "yes") | {
    "urgent.sh": 'if grep -q \'^{"input": {"ticket": "now\'; then y=true; else y=false; fi; echo "{\\"yes\\": $y}"\n',
    "agents--urgent.examples.jsonl": lines(("now or never", True)),
    **page("urgent", {"ticket": "string"}, {"yes": "boolean"}, BODY, command=["sh", "urgent.sh"], trusted=True),
}
RIGHT = ["now a,TRUE", "now b,true", "later c,FALSE", "later d,false"]


@pytest.fixture
def shop(hone):
    class Shop:
        folder = saved(Path("shop"), FILES)

        def evaluate(self, *rows, status=0):
            Path("labels.csv").write_text("\n".join(["ticket,yes,by", *rows]))
            return hone.bare("recipe", "eval", self.folder, "urgent", "labels.csv", status=status)

        def approve(self):
            hone.bare("recipe", "trust", self.folder, "urgent")

        def standing(self):
            return hone.json("recipe", "check", self.folder)["steps"]["urgent"]

    return Shop()


def test_it_takes_both_a_score_and_a_person_and_no_flag_will_do(shop):
    assert len(shop.standing()["lacks"]) == 2
    said = shop.evaluate(*RIGHT, "later e,true").out
    assert "provisional: 4 of 5 right, 0.80 (95% interval 0.28 to 0.99). It lacks a person's approval" in said
    shop.approve()
    assert (shop.standing()["trust"], shop.standing()["reviewers"]) == ("trusted", ["reviewer"])


def test_approval_does_not_make_up_for_a_low_score_nor_does_trying_again_on_easy_labels(shop):
    shop.approve()
    assert shop.standing()["trust"] == "provisional"
    assert 'Wrong on "later e"' in shop.evaluate(*RIGHT, "later e,true", "later f,true", status=1).err
    for _ in range(2):
        shop.evaluate(*RIGHT, status=1)
    assert (shop.standing()["lacks"], shop.standing()["labels"]) == (["a score of 0.8"], 6)


@pytest.mark.parametrize("key", ["agents--urgent.md", "urgent.sh", "agents--urgent.examples.jsonl"])
def test_any_edit_makes_it_provisional_until_it_is_undone(shop, key):
    shop.evaluate(*RIGHT)
    shop.approve()
    saved(shop.folder, {key: FILES[key] + "\n"})
    assert shop.standing()["lacks"] == [
        "an evaluation of these bytes on at least 4 labels",
        f"a person's approval of {key}",
    ]
    saved(shop.folder, FILES)
    assert shop.standing()["trust"] == "trusted"


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("now z,true,urgent", "written by it"),
        ("Now  or never,true", "among its examples or instructions"),
        ("the server room is on fire,false", "among its examples or instructions"),
        ("NOW a,true", "repeated"),
        ("now a,false", "Two labels disagree"),
        ("now z,perhaps", 'labels.csv line 5: Its expected has "perhaps" as yes'),
        ("now z,", "labels.csv line 5: Its expected lacks the field yes"),
    ],
)
def test_a_label_that_proves_nothing_does_not_count(shop, row, why):
    assert why in shop.evaluate(*RIGHT[:3], row, status=2).err
    assert not (shop.folder / "trust.jsonl").exists()


def test_a_record_on_too_few_labels_or_cut_short_gives_no_trust(shop):
    shop.evaluate(*RIGHT)
    scored = json.loads((shop.folder / "trust.jsonl").read_text())
    fewer = scored | {"results": dict(list(scored["results"].items())[:3])}
    saved(shop.folder, {"trust.jsonl": f"{json.dumps(fewer)}\n{json.dumps(scored)[:-9]}"})
    shop.approve()
    assert shop.standing()["lacks"] == ["an evaluation of these bytes on at least 4 labels"]


def test_a_model_that_is_down_leaves_no_record(hone, served):
    served.faults = lambda number: 500 if number == 2 else None
    served.reply = lambda prompt, request: '{"team": "sales"}'
    Path("labels.jsonl").write_text(lines(*((text, "sales") for text in "abcd")))
    command = "recipe", "eval", saved(Path("shop"), SUPPORT), "classify", "labels.jsonl", "--model", "small"
    assert "Nothing was recorded" in hone.bare(*command, status=1).err
    assert not Path("shop/trust.jsonl").exists()
    assert "4 of 4 right" in hone.bare(*command).out


def test_the_interval_of_all_right_or_all_wrong_has_its_closed_form():
    assert Score(4, 4).interval == pytest.approx((0.025**0.25, 1))
    assert Score(0, 4).interval == pytest.approx((0, 1 - 0.025**0.25))


def test_a_command_that_has_never_answered_leaves_no_record_but_a_later_crash_does(shop, monkeypatch):
    saved(shop.folder, {"urgent.sh": '[ "$INSTALLED" ] || { echo No module >&2; exit 1; }\n' + FILES["urgent.sh"]})
    said = shop.evaluate(*RIGHT, status=1).err
    assert "Nothing was recorded" in said and "No module" in said
    monkeypatch.setenv("INSTALLED", "1")
    assert "4 of 4 right" in shop.evaluate(*RIGHT).out
    monkeypatch.delenv("INSTALLED")
    assert "2 of 4 right" in shop.evaluate(*RIGHT, status=1).out


def test_a_label_may_give_a_choice_in_any_letter_case(shop):
    files = page("urgent", {"ticket": "string"}, {"yes": ["low", "top", "TOP"]}, command=["echo", '{"yes": "low"}'])
    saved(shop.folder, files | {"agents--urgent.examples.jsonl": ""})
    assert "4 of 5 right" in shop.evaluate("a,low", "b,Low", "c, LOW", "d,low", "e,TOP").out
    assert 'has "Top" as yes' in shop.evaluate("a,Top", status=2).err


@pytest.mark.parametrize(("key", "remedy"), [("recipe.yml", "Rename recipe.yml"), ("notes.txt", "name the folder")])
def test_a_missing_recipe_has_a_way_out(hone, key, remedy):
    assert remedy in hone.bare("recipe", "check", saved(Path("other"), {key: "entry: a"}), status=2).out

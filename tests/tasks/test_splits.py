from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.tasks import SplitPercent
from hone.tasks.near_copies import form_of, kinship
from hone.tasks.task import Input, Task
from hone.tasks.task_table import TaskTable
from hone.wire import limits
from tests.measure.runs import arranged, from_rows
from tests.reasons import refused_as

PERCENT = SplitPercent(train=40, validation=20, holdout=40)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "input": st.sampled_from(["a", "A", " a", "b", "a!", "Hi, b", "c", "d", "e", "f", "g", "h"]),
            "expected": st.sampled_from(["x", "y"]),
            "group": st.sampled_from(["", "", "1", "2", "3"]),
            "split": st.sampled_from(["", "", "train", "validation", "holdout"]),
            "tags": st.sampled_from(["", "", "safety", "short"]),
        }
    ),
    min_size=1,
    max_size=14,
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)


def split(rows, seed=0, looks=None, percent=PERCENT, earlier=()):
    return arranged(from_rows(rows), percent, seed, looks, earlier)


def remembered(tasks):
    return [Input(task.key, form_of(task), task.split != "holdout") for task in tasks]


def copied(rows, *spellings):
    return [row | {"input": spelling.format(row["input"])} for row in rows for spelling in spellings]


def numbered(number, **cells):
    return [{"input": f"ticket {n}", "expected": "x"} | cells for n in range(number)]


def sides(tasks):
    return {task.input: task.split for task in tasks}


@seeded
@given(ROWS, st.randoms(use_true_random=False))
def test_nothing_depends_on_the_order_of_rows(rows, random):
    assert split(rows) == split(random.sample(rows, len(rows)))


@seeded
@given(ROWS)
def test_no_input_or_group_is_on_two_sides_and_every_row_is_accounted_for(rows):
    tasks, counts = split(rows)
    side = defaultdict(set)
    for task in tasks:
        side[task.key] |= {task.split} - {"retired"}
    for draft in from_rows(rows):
        side[draft.group or draft.key] |= side[draft.key]
    assert all(len(each) <= 1 for each in side.values())
    assert sum(counts.dump().values()) == len(rows)
    assert len({task.id for task in tasks}) == len(tasks)


@seeded
@given(ROWS, st.sampled_from([0, 1, 10]))
def test_every_safety_row_is_run_and_no_held_back_row_is_searched(rows, looked):
    drafts = from_rows(rows)
    tasks, _ = split(rows, looks={drafts[0].key: looked} if looked else {})
    assert {d.key for d in drafts if "safety" in d.tags} == {t.key for t in tasks if "safety" in t.tags}
    held = {d.key for d in drafts if d.split == "holdout"} | ({drafts[0].key} if looked else set())
    assert not held & {task.key for task in tasks if task.split in ("train", "validation")}


def test_the_seed_changes_the_order_but_no_split():
    one, other = split(numbered(200), seed=1)[0], split(numbered(200), seed=2)[0]
    assert sides(one) == sides(other)
    assert one != other


def test_more_rows_move_no_task():
    assert sides(split(numbered(100))[0]).items() <= sides(split(numbered(300))[0]).items()


def test_splits_stay_the_same_from_one_version_to_the_next():
    assert "".join(side[0] for _, side in sorted(sides(split(numbered(10))[0]).items())) == "hvttttthth"


@pytest.mark.parametrize("shares", [(40, 20, 40), (70, 10, 20), (0, 0, 100)])
def test_shares_follow_the_percentages(shares):
    percent = SplitPercent(**dict(zip(("train", "validation", "holdout"), shares, strict=True)))
    _, counts = split(numbered(2000), percent=percent)
    assert [counts.train / 20, counts.validation / 20, counts.holdout / 20] == pytest.approx(shares, abs=3)


def test_the_order_is_holdout_validation_train_with_groups_unbroken():
    tasks, counts = split([row | {"group": n % 30} for n, row in enumerate(numbered(120))])
    expected = ["holdout"] * counts.holdout + ["validation"] * counts.validation + ["train"] * counts.train
    assert [task.split for task in tasks] == expected
    assert all(len({task.unit for task in tasks[start : start + 4]}) == 1 for start in range(0, 120, 4))


def test_groups_that_share_an_input_are_one_unit():
    rows = [{"input": text, "group": group} for text, group in ("a1", "b1", "B2", "c2")]
    assert len({task.unit for task in split(rows)[0]}) == 1


def test_duplicates_are_counted_and_their_tags_kept():
    (task,), counts = split([{"input": "Hi  there", "tags": "a"}, {"input": "hi there", "tags": "b"}])
    assert (task.tags, counts.duplicates) == (["a", "b"], 1)


def test_an_input_on_both_sides_leaves_the_training_side():
    tasks, counts = split([{"input": "Hi", "split": "train"}, {"input": "hi", "split": "test"}])
    assert (sides(tasks), counts.overlap) == ({"hi": "holdout"}, 1)


def test_train_feeds_validation_only_if_none_is_given():
    _, fed = split(numbered(600, split="train"))
    _, given_ = split([*numbered(600, split="train"), {"input": "v", "split": "validation"}])
    assert (fed.holdout, given_.validation) == (0, 1)
    assert fed.validation == pytest.approx(200, abs=30)


@pytest.mark.parametrize(("looks", "held", "kept_back", "worn"), [(0, 3, 3, 0), (9, 3, 3, 0), (10, 0, 0, 3)])
def test_a_task_once_held_back_stays_so_with_its_group_until_it_is_worn(looks, held, kept_back, worn):
    rows = numbered(3, split="train", group="g")
    tasks, counts = split(rows, looks={from_rows(rows)[0].key: looks})
    assert (counts.holdout, counts.kept_back, counts.worn, len(tasks)) == (held, kept_back, worn, 3 - worn)


def test_two_tasks_with_one_id_are_refused_by_row():
    with refused_as("BadTask", r"row \d and row \d have the same id"):
        split(numbered(2, id=7))


def test_a_made_up_id_says_nothing_of_the_answer():
    assert split([{"input": "a", "expected": "x"}])[0][0].id == split([{"input": "a", "expected": "y"}])[0][0].id


def test_a_task_survives_the_store_on_one_line():
    (task,), _ = split([{"input": {"text": "a\nb\u2028é"}, "expected": [1, None], "tags": ["x"]}])
    assert "\n" not in task.encode()
    assert Task.decode(task.encode()) == task


def test_near_copies_are_one_unit_and_the_holdout_keeps_its_share_of_units():
    tasks, _ = split(copied(numbered(400), "{}", "{}?", "Hello, {}", "{}. Thanks, Ann"))
    placed = defaultdict(set)
    for task in tasks:
        placed["".join(filter(str.isdigit, task.input))].add((task.split, task.unit))
    assert [len(each) for each in placed.values()] == [1] * 400
    assert sides(split(numbered(400))[0]).items() <= sides(tasks).items()


@pytest.mark.parametrize("looked_at", [False, True])
def test_no_task_that_is_searched_when_alone_follows_a_near_copy_into_the_holdout(looked_at):
    spellings = ("{}", "{}?", "Hello, {}")
    alone = [task for each in spellings for task in split(copied(numbered(100), each))[0]]
    held = {task.key for task in alone if task.split == "holdout"}
    tasks, _ = split(copied(numbered(100), *spellings), looks=dict.fromkeys(held, 1) if looked_at else {})
    now = {task.key for task in tasks if task.split == "holdout"}
    assert now == held if looked_at else set() < now < held


@pytest.mark.parametrize("spellings", [("{}",), ("{}", "{}, please!")])
def test_a_later_copy_of_a_task_that_was_searched_is_not_held_back(spellings):
    first, _ = split(copied(numbered(100), "{}, please!"))
    later, _ = split(copied(numbered(100), *spellings), earlier=remembered(first))
    searched = {task.input.partition(",")[0] for task in first if task.split != "holdout"}
    assert searched <= {task.input for task in later if task.split != "holdout"}


def test_a_near_copy_of_a_task_that_was_looked_at_stays_held_back():
    first, _ = split(numbered(30, split="holdout"))
    rows = [row | {"input": row["input"].replace("ticket", "tikcet")} for row in numbered(30, split="train")]
    _, counts = split(rows, looks={task.key: 1 for task in first}, earlier=remembered(first))
    assert (counts.holdout, counts.kept_back) == (30, 30)


def test_a_task_known_only_by_its_key_is_recognised_under_another_ending_and_a_greeting():
    keys = [draft.key for draft in from_rows(copied(numbered(10), "{}?"))]
    earlier = [Input(key, "", False) for key in keys]
    assert split(copied(numbered(10), "Hi! {}."), looks=dict.fromkeys(keys, 10), earlier=earlier)[1].worn == 10


def test_a_training_row_leaves_when_a_near_copy_is_named_held_back():
    tasks, counts = split([{"input": "lost crad", "split": "train"}, {"input": "Lost card!", "split": "test"}])
    assert (sides(tasks), counts.overlap) == ({"Lost card!": "holdout"}, 1)


@pytest.mark.parametrize(
    ("tag", "counts"),
    [
        *(
            (tag, True)
            for tag in ("Safety", "safety-critical", "safety_pii", "child-safety", "safety:pii", "SafetyCase")
        ),
        *((tag, False) for tag in ("non-safety", "not_safety", "nonsafety", "no-safety", "safety=false", "safe")),
    ],
)
def test_a_tag_that_names_safety_counts_as_safety(tag, counts):
    (task,), _ = split([{"input": "a", "tags": tag}])
    assert set(task.tags) == {tag.casefold(), *(["safety"] if counts else [])}


def held_back(tasks):
    return {task.key for task in tasks if task.split == "holdout"}


def after(rows, tasks, looks=None, earlier=()):
    """What the store holds once a run of these rows has had its look."""
    kin = kinship(TaskTable(from_rows(rows)), earlier)
    now = kin.inputs(kin.keys.mask(task.key for task in tasks if task.split in ("train", "validation")))
    looked = kin.keys.where(kin.with_copies(kin.keys.mask(held_back(tasks))))
    return {"looks": (looks or {}) | dict.fromkeys(looked, 1), "earlier": [*earlier, *now]}


@pytest.mark.parametrize("known", [False, True])
def test_a_look_at_a_group_brings_no_trained_copy_into_the_holdout(known):
    spellings = ("{}", "Hi team, {}. Thanks, Ann")
    alone = [task for each in spellings for task in split(copied(numbered(60), each))[0]]
    store = {"looks": dict.fromkeys(held_back(alone), 1), "earlier": remembered(alone)} if known else {}
    rows = copied(numbered(60), *spellings)
    first, counts = split(rows, **store)
    second, _ = split(rows, **after(rows, first, **store))
    assert counts.overlap
    assert second == first
    assert held_back(second) <= held_back(alone)


@settings(seeded, max_examples=300)
@given(ROWS, ROWS)
def test_whatever_ran_before_only_a_named_row_is_held_back_after_a_search_and_no_split_moves_again(before, rows):
    store = after(before, split(before)[0])
    first, _ = split(rows, **store)
    named = {draft.key for draft in from_rows(rows) if draft.split == "holdout"}
    assert held_back(first) & {each.key for each in store["earlier"] if each.searched} <= named
    assert split(rows, **after(rows, first, **store))[0] == first


@pytest.mark.parametrize("looked_at", [False, True])
@pytest.mark.parametrize(("groups", "holdout"), [(100, 40), (25, 40), (0, 80)])
def test_new_groups_or_percentages_hold_back_no_task_that_was_searched(groups, holdout, looked_at):
    first, _ = split(numbered(100))
    rows = [row | {"group": f"g{n % groups}" if groups else ""} for n, row in enumerate(numbered(100))]
    percent = SplitPercent(train=90 - holdout, validation=10, holdout=holdout)
    looks = dict.fromkeys(held_back(first), 1) if looked_at else {}
    later, _ = split(rows, percent=percent, looks=looks, earlier=remembered(first))
    assert held_back(later) == held_back(first) if looked_at else held_back(later) <= held_back(first)


def test_a_task_that_was_searched_is_held_back_if_its_row_says_so():
    first, _ = split(numbered(30))
    assert split(numbered(30, split="holdout"), earlier=remembered(first))[1].holdout == 30


def test_inputs_whose_label_rests_on_a_last_emoji_share_a_unit_and_are_no_duplicates():
    rows = [{"input": f"Well then {face}", "expected": face, "split": "train"} for face in "\U0001f600\U0001f622"]
    tasks, _ = split(rows)
    assert (len(tasks), len({task.unit for task in tasks})) == (2, 1)


def test_duplicates_cannot_gather_tags_without_limit(monkeypatch):
    drafts = from_rows([{"input": "a", "tags": f"tag{n}"} for n in range(9)])
    monkeypatch.setattr(limits, "VALUE_BYTES", 20)
    with refused_as("PastLimit", "and its duplicates have more than"):
        arranged(drafts)


def test_rows_that_are_too_large_once_written_out_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with refused_as("PastLimit", "written out"):
        split(numbered(100))

import json

import numpy as np
import pytest

from hone.api.errors import BadTask
from hone.api.tasks import Columns, SplitPercent
from hone.tasks.drafts import Expecting, Further, column_names, drafts
from hone.tasks.near_copies import kinship
from hone.tasks.rows import format_of, read_rows
from hone.tasks.splits import NEVER, pool
from hone.tasks.task import Task
from hone.tasks.task_table import TaskTable

SIMULATED = Further(user=True)
TURNS = {"turns": ["Hello", "It is order 7"]}


def read(text, name="tasks.jsonl", further=Further(), **columns):  # noqa: B008
    text, named = text if isinstance(text, str) else "\n".join(map(json.dumps, text)), Columns(**columns)
    rows = read_rows(text.encode(), name, format_of(name), column_names(named, further))
    return list(drafts(rows, name, named, None, None, further=further))


@pytest.mark.parametrize(
    ("text", "name", "columns"),
    [
        ([TURNS], "t.jsonl", {}),
        ([{"turns": [{"role": "user", "content": each} for each in TURNS["turns"]]}], "t.jsonl", {}),
        ('My tasks\nId;TURNS\n1;"[""Hello"", ""It is order 7""]"\n', "t.csv", {}),
        ('input,turns\n,"[""Hello"", ""It is order 7""]"\n', "t.csv", {}),
        ('dialogue\n"[""Hello"", ""It is order 7""]"\n', "t.csv", {"turns": "dialogue"}),
        ("tasks:\n- turns:\n  - Hello\n  - It is order 7\n", "t.yaml", {}),
        ("turns:\n- {role: user, content: Hello}\n- {role: user, content: It is order 7}\n", "t.yaml", {}),
    ],
)
def test_turns_take_the_place_of_the_input(text, name, columns):
    assert [(each.conversation, each.input) for each in read(text, name, **columns)] == [(True, TURNS)]


@pytest.mark.parametrize(
    ("row", "script"),
    [
        ({"user": " Ask. "}, {"user": "Ask."}),
        ({"input": "Hi", "user": "Ask."}, {"turns": ["Hi"], "user": "Ask."}),
        (TURNS | {"user": "Ask."}, TURNS | {"user": "Ask."}),
    ],
)
def test_a_simulated_user_goes_on_from_what_the_task_says(row, script):
    assert [(each.is_simulated, each.input) for each in read([row], further=SIMULATED)] == [(True, script)]


@pytest.mark.parametrize(
    ("row", "further", "columns", "given"),
    [
        ({"input": "Hi", "user": "ann", "state": "{Ohio", "turns": 3}, Further(), {}, "Hi"),
        ({"input": "Hi", "turns": 0}, Further(), {}, "Hi"),
        ({"input": "Hi", "user": ""}, SIMULATED, {}, "Hi"),
        ({"input": "Hi", "user": "ann"}, SIMULATED, {"group": "user"}, "Hi"),
        (TURNS, Further(), {"input": "turns"}, TURNS["turns"]),
    ],
)
def test_a_column_of_that_name_with_another_use_makes_no_conversation(row, further, columns, given):
    (draft,) = read([row], further=further, **columns)
    assert (draft.conversation, draft.input, draft.state) == (False, given, None)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (TURNS | {"input": "Hi"}, "both an input and turns"),
        ({"turns": "Hello | Bye"}, "not a list"),
        ({"turns": ["Hello", " "]}, "is empty"),
        ({"turns": []}, "input value is empty"),
        ({"turns": [{"role": "assistant", "content": "Hi"}]}, "not the user's"),
        ({"turns": ["Hi"] * 201}, "limit for one conversation is 200"),
        (TURNS | {"user": "You want your money back."}, "Add user to the roles"),
        ({"turns": ["Hello", {"My PIN": 4412}]}, "Put it in quotes"),
        (TURNS | {"Initial_State": "{}"}, "name it in tasks.columns.state"),
        ({"user": "Ask."}, "add user to the roles"),
        ({"input": "Hi", "state": "{'a': 1}"}, "not valid JSON"),
    ],
)
def test_a_script_that_cannot_be_played_is_refused(row, message):
    with pytest.raises(BadTask, match=message):
        read([row], further=Further(state=True))


def test_tasks_that_differ_in_their_state_or_a_criterions_value_are_no_duplicates_and_are_stored_whole():
    further = Further(state=True, criteria=[Expecting("c", "actions", lambda value: None)])
    rows = [TURNS | more for more in ({}, {}, {"state": "{}"}, {"state": {"a": 1}}, {"actions": []}, {"actions": " "})]
    percent = SplitPercent(train=40, validation=20, holdout=40)
    kin = kinship(table := TaskTable(read(rows, further=further)))
    placed, counts = pool(table, percent, 0, np.full(len(kin.keys), NEVER), kin, kin.searched)
    tasks = list(placed.tasks())
    assert (counts.duplicates, len({task.unit for task in tasks})) == (2, 1)
    assert [Task.decode(task.encode()) for task in tasks] == tasks
    assert sorted(json.dumps([task.state, task.criteria]) for task in tasks) == sorted(
        json.dumps(each) for each in ([None, {}], [{}, {}], [{"a": 1}, {}], [None, {"c": []}])
    )


ASKS, ADDS = "My blue kettle leaks at the handle and I would like my money back.", "I paid with a gift card."


@pytest.mark.parametrize(
    ("one", "other", "copies"),
    [
        ({"turns": [ASKS]}, {"input": ASKS}, 1),
        ({"turns": [ASKS, ADDS]}, {"turns": [f"Hi, {ASKS}", f"{ADDS} Thanks!"]}, 1),
        ({"turns": [ASKS, ADDS]}, {"turns": ["Hi", ASKS, ADDS, "Thanks!"]}, 1),
        ({"turns": ["Hello there!", ASKS]}, {"turns": ["Good morning", ASKS]}, 1),
        ({"user": ASKS}, {"user": ASKS, "input": "Hi"}, 1),
        ({"turns": [ASKS, "Yes"]}, {"turns": [ASKS, "No"]}, 0),
        ({"turns": [ASKS, "Thanks, it is order 7"]}, {"turns": [ASKS, "Thanks, it is order 8"]}, 0),
        ({"user": "Be polite.", "input": ASKS}, {"user": "Be polite.", "input": ADDS}, 0),
        ({"turns": [{"text": ASKS}]}, {"turns": [{"text": ADDS}]}, 0),
    ],
)
def test_conversations_that_differ_only_in_courtesy_are_near_copies(one, other, copies):
    rows = read([one, other], further=SIMULATED)
    assert kinship(table := TaskTable(rows)).near_copies(table.keys) == copies

import csv
import io
import json

import pytest

from hone.api.tasks import Columns
from hone.measure.leak import leak_gate
from hone.profiles.profile import Profile
from hone.tasks.columns import Row
from hone.tasks.drafts import Further, column_names, drafts
from hone.tasks.rows import read_rows
from hone.tasks.task import Task
from tests.measure.runs import arranged
from tests.reasons import refused_as


def sealed(rows, **options):
    return arranged(drafts(rows, "tasks", Columns(), "holdout", None, **options))[0]


def test_the_same_input_in_another_workspace_is_another_task():
    table = io.StringIO()
    cells = [json.dumps({"a.py": text}) for text in ("x = 1\r\n", "X = 1\r\n", "X = 1\r\n")]
    csv.writer(table).writerows([("input", "Workspace"), *(("Mend it.", cell) for cell in (*cells, ""))])
    tasks = sealed(read_rows(table.getvalue().encode(), "tasks.csv", "csv", column_names(Columns())))
    assert sorted(task.workspace.get("a.py", "") for task in tasks) == ["", "X = 1\r\n", "x = 1\r\n"]
    assert len({task.unit for task in tasks}) == len({task.id for task in tasks}) == 3
    assert [Task.decode(task.encode()) for task in tasks] == tasks


@pytest.mark.parametrize("column", ["workspace", "tests"])
@pytest.mark.parametrize(
    "cell",
    [
        *({path: ""} for path in ("../a", "a/../../b", "/a", "a//b", "", "a\0", "..\\a", "~/a", "a" * 256, "\ud800")),
        {"a": "", "a/b": ""},
        {"a": 1},
        {"a": "x" * 2**20},
        {str(number): "" for number in range(1001)},
        "sales",
        ["a"],
    ],
    ids=lambda cell: ascii(cell)[:20],
)
def test_files_that_cannot_be_written_are_refused_by_their_row(column, cell):
    with refused_as("BadTask", f"row 7: .*its {column}"):
        sealed([Row("row 7", {"input": "Mend it.", column: cell})], further=Further(tests=True))


def test_a_column_named_tests_means_nothing_without_hidden_tests():
    assert sealed([Row("row 1", {"input": "Mend it.", "tests": "three"})])[0].tests == {}


def test_a_candidate_that_quotes_a_hidden_test_leaks():
    text = "assert total([3, 8]) == 22 and total([]) == 0"
    tasks = sealed([Row("row 1", {"input": "Mend it.", "tests": {"t.py": text}})], further=Further(tests=True))
    assert leak_gate(Profile({"prompt.md": ""}), Profile({"prompt.md": text}), tasks).result == "failed"

"""Task files are read a part at a time. These tests make the parts small, so that a small file has many."""

import json
import tracemalloc

import pytest
import yaml

from hone.io import child
from hone.tasks import json_text, workbook
from hone.tasks.packed import Room
from hone.tasks.rows import read_rows
from hone.wire import limits
from tests.reasons import refused_as
from tests.tasks import test_packed_files as packed

ROWS = [{"input": f'é😀 "{n}"\n', "expected": [-1.5e10, n, None]} for n in range(40)]
LONG = "x" * 500


def page(rows):
    return {"data": rows, "meta": {"page": 1}}


def cells(text, format_=None):
    return [row.cells for row in read_rows(text.encode(), "t", format_, ["input", "expected"])]


@pytest.fixture
def short_rows(monkeypatch):
    monkeypatch.setattr(json_text, "_AHEAD", 20)
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 300)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS, indent=2, ensure_ascii=False),
        json.dumps({"version": 1, "tasks": ROWS, "more": []}),
        json.dumps(page(ROWS)),
        json.dumps([page([row]) for row in ROWS]),
    ],
    ids=["lines", "list", "member", "page", "pages"],
)
def test_json_that_is_longer_than_a_row_may_be_gives_the_same_rows(short_rows, text):
    assert cells(text) == ROWS


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(("right", "wrong"), [("}]", "},]"), ("},", "}"), ("null", "nul"), ('"z":', '"z"'), ("]", "")])
def test_a_fault_far_into_json_has_the_place_that_it_has_in_the_whole(short_rows, right, wrong, indent):
    text = json.dumps({"tasks": ROWS, "z": 0}, indent=indent).replace("}\n ]", "}]")
    text = wrong.join(text.rsplit(right, 1))
    with pytest.raises(json.JSONDecodeError) as whole:
        json.loads(text)
    with refused_as("Malformed", f"t line {whole.value.lineno} is not valid JSON"):
        cells(text)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"input": LONG}),
        json.dumps([{"input": "a"}, {"input": LONG}]),
        json.dumps({"input": "a", "other": [1] * 500}),
        json.dumps({"input": "a", **dict.fromkeys(map(str, range(100)), 1)}),
        f"input\na\n{LONG}\n",
        'input\n"open\n' + "more\n" * 100,
    ],
    ids=["text", "in a list", "list", "members", "line", "quote"],
)
def test_a_row_past_the_limit_is_refused(short_rows, text):
    with refused_as("PastLimit", "for one row"):
        cells(text)


def test_a_row_is_limited_in_its_values_and_a_list_of_rows_is_not(monkeypatch):
    monkeypatch.setattr(limits, "ROW_VALUES", 20)
    assert cells(json.dumps(ROWS)) == cells(json.dumps({"tasks": ROWS})) == ROWS
    assert cells(json.dumps({"input": "," * 100})) == [{"input": "," * 100}]
    for text in (json.dumps([{"input": {"a": [{}] * 20}}]), json.dumps({"input": [1] * 20}), "input" + ",a" * 20):
        with refused_as("PastLimit", "for one row"):
            cells(text)


def test_yaml_is_limited_by_what_must_be_held_at_once(monkeypatch):
    monkeypatch.setattr(limits, "YAML_NODES", 50)
    rows = [{"input": f"q{n}"} for n in range(40)]
    assert cells(yaml.safe_dump(rows)) == rows
    for text in (yaml.safe_dump({"tasks": rows}), "".join(f"- input: &a{n} q\n" for n in range(40))):
        with refused_as("PastLimit", "Make the list of tasks the whole file"):
            cells(text)
    monkeypatch.setattr(limits, "YAML_BYTES", 100)
    with refused_as("PastLimit", "for YAML"):
        cells(yaml.safe_dump(rows))


def test_a_large_workbook_is_read_in_another_process_with_the_same_rows_and_refusals(monkeypatch):
    data, here, there = packed.workbook(T=[packed.HEADER, *packed.TASKS]), Room(), Room()
    rows = list(read_rows(data, "t", None, packed.HEADER, room=here))
    monkeypatch.setattr(workbook, "_SMALL", 0)
    monkeypatch.setattr(workbook, "sheets", None)
    assert (list(read_rows(data, "t", None, packed.HEADER, room=there)), there) == (rows, here)
    with refused_as("BadTask", 'has no column "question"'):
        read_rows(data, "t", None, ["question"])


def greedy(file):
    yield bytearray(limits.READER_MEMORY + 64 * limits.MIB)[:1]


def test_a_reader_that_wants_too_much_memory_ends_alone(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    with pytest.raises(MemoryError) as error:
        list(child.read(greedy, b""))
    # The child said so itself, and did not just fail to start.
    assert not error.value.__suppress_context__


@pytest.mark.parametrize("line", ['{{"input": "{}"}}\n', "{}\n"], ids=["jsonl", "csv"])
def test_a_file_is_never_held_whole(tmp_path, line):
    (path := tmp_path / "t").write_text(line.format("input") + line.format("x" * 10_000) * 1000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_rows(path, "t", None, ["input"])) >= 1000
        assert tracemalloc.get_traced_memory()[1] < 4 * limits.MIB
    finally:
        tracemalloc.stop()

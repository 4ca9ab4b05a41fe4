import copy
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.cli.observe_view import render
from hone.observe import span_buffer
from hone.observe.task_export import Harvest
from tests.observe.rows import SESSIONS, figures, jsonl, look, tokens

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
each_format = pytest.mark.parametrize("name", SESSIONS)
ODD = [None, True, -1, 1e300, 2**70, "", "x", [], [None], [{}], {}, {"a": []}]


def same(name, report):
    expected = look(SESSIONS[name]())
    if name == "codex":
        # A rollout's rows name no model, turn or session, so those depend on the rows before.
        report, expected = ((r.model_calls, r.tokens, r.tools, r.start, r.end) for r in (report, expected))
        return report == expected
    return figures(report) == figures(expected)


@each_format
@seeded
@given(st.randoms(use_true_random=False))
def test_the_order_of_rows_changes_nothing(name, random):
    rows = SESSIONS[name]()
    assert same(name, look(random.sample(rows, len(rows))))


@each_format
@seeded
@given(st.data())
def test_repeated_rows_change_nothing(name, data):
    rows = SESSIONS[name]()
    assert same(name, look(rows + data.draw(st.lists(st.sampled_from(rows)))))


@each_format
@seeded
@given(st.data())
def test_splitting_a_file_changes_nothing(name, data):
    rows = SESSIONS[name]()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(rows)), max_size=3)))
    assert same(name, look(*(rows[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))))


@each_format
@seeded
@given(st.data())
def test_a_cut_file_is_its_whole_rows_and_one_receipt(name, data):
    rows = SESSIONS[name]()
    kept = data.draw(st.integers(3, len(rows) - 1))
    last = json.dumps(rows[kept]).encode()
    # A document that is cut only in its closing brackets still has its span.
    report = look(jsonl(rows[:kept]) + last[: data.draw(st.integers(1, len(last) - 6))])
    whole = look(rows[:kept])
    assert [each.line for each in report.corruption] == [kept + 1]
    assert (report.model_calls, tokens(report), report.tools) == (whole.model_calls, tokens(whole), whole.tools)


@seeded
@given(st.randoms(use_true_random=False), st.sampled_from([0, 1500, 5000]))
def test_spilling_to_disk_changes_nothing(random, window):
    files = [random.choices(rows, k=len(rows)) + rows for rows in (session() for session in SESSIONS.values())]
    with mock.patch.object(span_buffer, "_WINDOW_BYTES", window):
        spilled = look(*files)
    assert spilled == look(*files)


def paths(value, above=()):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*above, key)
        if isinstance(member, dict | list):
            yield from paths(member, (*above, key))


def changed(row, path, value):
    parent = row = copy.deepcopy(row)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return row


@each_format
def test_no_value_in_any_field_gives_a_traceback_or_half_a_row(name):
    rows, seen = SESSIONS[name](), set()
    for at, row in enumerate(rows):
        others = [jsonl(rows[:at]), jsonl(rows[at + 1 :])]
        without = look(b"".join(others))
        for path in paths(row):
            if (shape := (row.get("type"), row.get("payload", {}).get("type"), path)) in seen:
                continue
            seen.add(shape)
            for value in ODD:
                harvest = Harvest()
                report = look(jsonl([changed(row, path, value)]).join(others), listener=harvest.note)
                render(report), report.model_dump_json(), json.dumps(harvest.tasks())
                if any(each.kind == "unreadable" for each in report.corruption):
                    for field in ("sessions", "start", "end", "models", "tools", "turns", "trajectory"):
                        assert getattr(report, field) == getattr(without, field), (path, value)

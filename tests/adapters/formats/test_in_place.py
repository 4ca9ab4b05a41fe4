import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from hone_adapters.formats import documents, in_place
from hone_adapters.formats.edits import DROP

LISTS = {
    "a.json": lambda rows: "[\r\n  " + ",\r\n  ".join(rows) + "\r\n]",
    "a.jsonl": lambda rows: "\ufeff" + "\r\n\r\n".join(rows),
    "a.yaml": lambda rows: "# Notes\r\n" + "".join(f"- {row}\r\n" for row in rows),
    "a.yml": lambda rows: "[" + ", # Next\n".join(rows) + "]",
}
TEXTS = st.text(',:"\\[]{} é\n', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS, lambda v: st.lists(v, max_size=3) | st.dictionaries(TEXTS, v, max_size=3)
)


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3), VALUES, st.sampled_from([None, 2, "\t"]), st.data())
def test_an_edit_of_the_text_is_that_edit_of_the_value(document, value, indent, data):
    text, path, changed = json.dumps(document, indent=indent), [], copy.deepcopy(document)
    held = changed
    while held and isinstance(held, dict | list) and (not path or data.draw(st.booleans())):
        path.append(data.draw(st.sampled_from(list(held if isinstance(held, dict) else range(len(held))))))
        parent, held = held, held[path[-1]]
    parent[path[-1]] = value
    assert json.loads(in_place.put("a.json", text, path, value)) == changed
    del parent[path[-1]]
    assert json.loads(in_place.drop("a.json", text, path)) == changed


def test_what_is_added_is_laid_out_like_its_neighbours_and_the_rest_stays():
    text = '\ufeff{\r\n\t"a": [1,2],\r\n\t"b": 1.50, "c": "\\u00e9",\r\n\t"d": []\r\n}'
    assert in_place.put("a.json", text, ["d", 0], "x") == text.replace("[]", '["x"]')
    assert in_place.put("a.json", text, ["e", "f"], 1) == text.replace("[]", '[],\r\n\t"e": {"f": 1}')
    assert in_place.drop("a.json", text, ["a", 0]) == text.replace("1,2", "2")


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.sampled_from([None, DROP, "new"]), max_size=4), st.integers(0, 2), st.sampled_from(list(LISTS)))
def test_the_members_of_a_list_that_stay_keep_their_spelling(fates, more, key):
    rows = [f'{{"id": {n}, "v": 1.10, "n": 12345678901234567890.5, "s": "\\u00e9"}}' for n in range(len(fates))]
    text = LISTS[key](rows)
    values = [each.value for each in documents.read(key, text).elements()]
    changed = {n: DROP if fate is DROP else values[n] | {"id": fate} for n, fate in enumerate(fates) if fate}
    after = in_place.relisted(key, text, changed, ["added"] * more)
    left = [changed.get(n, value) for n, value in enumerate(values) if changed.get(n) is not DROP]
    assert [each.value for each in documents.read(key, after).elements()] == left + ["added"] * more
    assert after.count(', "v": 1.10, "n": 12345678901234567890.5, "s": "\\u00e9"}') == len(left)
    assert "\r" not in text or "\n" not in after.replace("\r\n", "")


def test_a_new_member_is_spread_over_lines_if_its_neighbour_is():
    text = json.dumps({"tools": [{"a": 1}]}, indent=4)
    assert in_place.put("a.json", text, ["tools", 1], {"b": 2}) == json.dumps({"tools": [{"a": 1}, {"b": 2}]}, indent=4)


def test_a_name_that_stands_twice_is_dropped_both_times():
    assert in_place.drop("a.json", '{"a": 1, "b": 2, "a": 3}', ["a"]) == '{"b": 2}'
